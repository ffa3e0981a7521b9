// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A function's exit, on fexit or else on a kretprobe. A second program at the entry keeps what the
 * exit cannot know: when the call began and, for a kretprobe, its arguments. An address that the
 * kernel holds for the call tells one call from any other that is in flight.
 */
#include "engine/bpf/source/source.h"

/* The words of the frame. Those from the caller on come from the entry. */
enum {
	FRAME_STAMP,
	FRAME_DURATION,
	FRAME_CALLER,
	FRAME_IS_DOUBTFUL = FRAME_CALLER, /* on a trampoline, which has none */
	FRAME_ARGUMENTS,
};

/* Before it, a kretprobe's registers led to its own trampoline, and not to the caller. */
#define RETURN_IS_FIXED LINUX(5, 16)

static bool keeps_caller(const struct ebpf_plan *plan, const struct features *features)
{
	return features->version < RETURN_IS_FIXED && plan_has_op(plan->spec, TAPLINE_OP_CALLER);
}

static bool may_be_skipped(const struct ebpf_plan *plan, const struct features *features)
{
	return plan->route == TAPLINE_ROUTE_TRAMPOLINE &&
	       !hook_can_nest(HOOK_FEXIT, features->version);
}

/*
 * The kernel skips each of a trampoline's two programs only while that one is running. So a call
 * whose exit is skipped leaves its entry behind, and a later one whose entry is skipped could take
 * that. Each program therefore shows that it is running, and leaves in R0 whether the other is.
 */
static void emit_announce(struct emitter *e, bool is_exit)
{
	const size_t words = offsetof(struct plan_page, cpus[0].is_running) -
			     offsetof(struct plan_page, cpus);

	emit_plan_word(e, words);
	ins_store_k(&e->as, R2, (int64_t)is_exit * WORD, true);
	ins_load(&e->as, R0, R2, (int64_t)!is_exit * WORD);
	e->running_word = words + (size_t)is_exit * WORD;
	e->ignored = ins_label(&e->as);
}

static size_t carried_words(const struct ebpf_plan *plan, const struct features *features)
{
	const struct tapline_op *ops = tapline_plan_ops(plan->spec);
	size_t words = keeps_caller(plan, features) ||
		       (may_be_skipped(plan, features) &&
			plan_has_op(plan->spec, TAPLINE_OP_DURATION));

	for (size_t i = 0; plan->route != TAPLINE_ROUTE_TRAMPOLINE && i < plan->spec->op_count; i++)
		if (ops[i].code == TAPLINE_OP_ARG && words < ops[i].index + 2U)
			words = ops[i].index + 2U;
	return words;
}

static void emit_match(struct emitter *e)
{
	struct assembler *as = &e->as;

	if (e->plan->route == TAPLINE_ROUTE_TRAMPOLINE) {
		ins_move(as, R0, CONTEXT);
		ins_forget_type(as, R0);
	} else if (e->plan->batch) {
		/* The kernel keeps a word for each call, and gives its address at both ends. */
		ins_move(as, R1, CONTEXT);
		ins_call_kfunc(as, e->features->session_cookie);
		ins_forget_type(as, R0);
	} else {
		emit_register(e, "sp", "sp");
		/* The return has taken its address off the stack. */
		if (e->hook->kind == HOOK_KRETPROBE && is_x86_64(e))
			ins_op_k(as, BPF_SUB, R0, WORD);
	}
	emit_call_match(e);
}

static void emit_entry(struct emitter *e)
{
	size_t words = carried_words(e->plan, e->features);
	struct assembler *as = &e->as;
	unsigned int no_caller = ins_label(as), fault = ins_label(as);

	emit_opening(e);
	emit_inside_check(e, e->ignored);
	emit_clear_words(e, FRAME(FRAME_CALLER), words > 0);
	if (may_be_skipped(e->plan, e->features)) {
		emit_announce(e, false);
		ins_store(as, FP, FRAME(FRAME_IS_DOUBTFUL).offset, R0);
	}
	if (keeps_caller(e->plan, e->features)) {
		emit_return_address(e, no_caller);
		ins_store(as, FP, FRAME(FRAME_CALLER).offset, R0);
	}
	ins_bind(as, no_caller);
	for (unsigned int i = 0; i + 1 < words; i++) {
		emit_argument(e, i, fault);
		ins_store(as, FP, FRAME(FRAME_ARGUMENTS + i).offset, R0);
	}
	emit_match(e);
	emit_call_start(e, FRAME(FRAME_CALLER), words);

	ins_begin_rare(as, fault);
	emit_loss(e, TAPLINE_LOSS_MISSED);
	ins_jump(as, e->ignored);
	ins_end_rare(as);
}

/* A kprobe that is added after a kretprobe runs before it, and so sees the true return address. */
static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	bool is_wrapped = plan_add_trampoline(self, plan, HOOK_FEXIT, emit_hit);
	int result = 0;
	size_t words;

	if (!is_wrapped) {
		plan->route = TAPLINE_ROUTE_KRETPROBE;
		result = plan_add_kprobe(self, plan, HOOK_KRETPROBE, emit_hit);
	}
	words = carried_words(plan, &self->features);
	if (result || (!words && !plan_has_op(plan->spec, TAPLINE_OP_DURATION)))
		return result;
	if (is_wrapped)
		plan_add_trampoline(self, plan, HOOK_FENTRY, emit_entry);
	else
		result = plan_add_kprobe(self, plan, HOOK_KPROBE, emit_entry);
	return result ?: plan_need_calls(self, plan, words);
}

/* It keeps R0. */
static void emit_drop_if_doubtful(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int doubtful = ins_label(as);

	ins_load(as, R1, FP, FRAME(FRAME_IS_DOUBTFUL).offset);
	ins_load(as, R2, FP, SLOT_OUTCOME);
	ins_op(as, BPF_OR, R1, R2);
	ins_jump_if_k(as, BPF_JNE, R1, 0, doubtful);
	ins_begin_rare(as, doubtful);
	emit_loss(e, TAPLINE_LOSS_MISSED);
	ins_jump(as, e->ignored);
	ins_end_rare(as);
}

static void begin(struct emitter *e)
{
	if (!e->plan->calls)
		return;
	if (may_be_skipped(e->plan, e->features)) {
		emit_announce(e, true);
		ins_store(&e->as, FP, SLOT_OUTCOME, R0);
	}
	emit_match(e);
	emit_span_end(e, e->plan->calls, CALL_MATCH, FRAME(FRAME_CALLER),
		      carried_words(e->plan, e->features), e->ignored);
	if (may_be_skipped(e->plan, e->features))
		emit_drop_if_doubtful(e);
	if (!plan_has_op(e->plan->spec, TAPLINE_OP_DURATION))
		return;
	ins_store(&e->as, FP, FRAME(FRAME_STAMP).offset, R0);
	emit_time_since(e);
	ins_store(&e->as, FP, FRAME(FRAME_DURATION).offset, R0);
}

static void emit_caller(struct emitter *e, unsigned int fault)
{
	if (keeps_caller(e->plan, e->features)) {
		ins_load(&e->as, R0, FP, FRAME(FRAME_CALLER).offset);
		ins_jump_if_k(&e->as, BPF_JEQ, R0, 0, fault);
	} else {
		emit_register(e, "ip", "pc");
		emit_check_caller(e, fault);
	}
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault)
{
	struct assembler *as = &e->as;

	if (op->code == TAPLINE_OP_DURATION)
		ins_load(as, R0, FP, FRAME(op->index ? FRAME_STAMP : FRAME_DURATION).offset);
	else if (e->hook->kind == HOOK_FEXIT)
		emit_trampoline_word(
			e, op->code == TAPLINE_OP_ARG ? op->index : e->plan->argument_count, fault);
	else if (op->code == TAPLINE_OP_ARG)
		ins_load(as, R0, FP, FRAME(FRAME_ARGUMENTS + op->index).offset);
	else if (op->code == TAPLINE_OP_RETVAL)
		emit_register(e, op->index ? "dx" : "ax", op->index ? "x1" : "x0");
	else if (op->code == TAPLINE_OP_CALLER)
		emit_caller(e, fault);
	else
		ebpf_kprobe_source.fetch(e, op, operand, fault);
}

static void unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	if (e->features->version < RETURN_IS_FIXED)
		ins_fail(&e->as, -ENOSR);
	emit_frames(e, most, fault);
}

const struct ebpf_source ebpf_exit_source = {
	.choose = choose,
	.begin = begin,
	.fetch = fetch,
	.unwind = unwind,
};
