// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * An instruction of a program, or its function's return. The context is the task's registers. For a
 * return, a second program at the entry keeps what will be gone by then.
 */
#include "engine/bpf/source/source.h"
#include "kernel/find/user_sites.h"

/* The kernel's MAX_URETPROBE_DEPTH */
#define MOST_RETURNS 64

/* The words of a return's frame. Those from the function on come from the entry. */
enum {
	FRAME_STAMP, /* 0 if the entry was not seen */
	FRAME_DURATION,
	FRAME_FUNCTION,
	FRAME_ARGUMENTS,
};

/* perf can leave other processes out only by a thread, whose exit would silently end the probe. */
static void add_hook(struct ebpf_plan *plan, enum hook_kind kind, void (*emit)(struct emitter *e))
{
	struct hook *hook = plan_add_hook(plan, kind, emit);

	hook->name = tapline_plan_data(plan->spec) + plan->spec->user.path;
	hook->address = tapline_plan_places(plan->spec)->offset;
	hook->id = plan->spec->user.semaphore;
}

static int begin_choice(struct ebpf *self, struct ebpf_plan *plan)
{
	plan->route = TAPLINE_ROUTE_UPROBE;
	if (features_member(&self->features, "task_struct", "utask") < 0)
		return -ENOPKG;
	return user_file_is_replaced(plan->probe->site.user->file) ? -ENOEXEC : 0;
}

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	add_hook(plan, HOOK_UPROBE, emit_hit);
	return begin_choice(self, plan);
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault)
{
	int64_t on_stack = (int64_t)op->index - abi_register_words(e->features->arch);

	if (op->code == TAPLINE_OP_PLACE) {
		emit_register(e, "ip", "pc");
	} else if (op->code == TAPLINE_OP_ARG && on_stack >= 0) {
		emit_register(e, "sp", "sp");
		emit_read(e, WORD, (on_stack + is_x86_64(e)) * WORD, SPACE_USER, fault);
	} else if (op->code != TAPLINE_OP_CALLER) {
		ebpf_kprobe_source.fetch(e, op, operand, fault);
	} else if (e->plan->spec->user.is_function_start) {
		emit_user_caller(e, fault);
	} else {
		ins_jump(&e->as, fault);
	}
}

const struct ebpf_source ebpf_uprobe_source = {
	.choose = choose,
	.fetch = fetch,
};

static bool is_kept_argument(const struct ebpf_plan *plan, const struct tapline_op *op)
{
	return op->code == TAPLINE_OP_ARG && op->index < abi_register_words(plan->probe->arch);
}

/* 0 if the return needs nothing from the entry. */
static size_t carried_words(const struct ebpf_plan *plan)
{
	const struct tapline_op *ops = tapline_plan_ops(plan->spec);
	size_t arguments = 0;
	bool is_needed = false;

	for (const struct tapline_op *op = ops; op < ops + plan->spec->op_count; op++) {
		if (is_kept_argument(plan, op) && op->index >= arguments)
			arguments = op->index + 1U;
		is_needed |= op->code == TAPLINE_OP_DURATION ||
			     (op->code == TAPLINE_OP_PLACE && !op->index);
	}
	return is_needed || arguments ? 1 + arguments : 0;
}

/* Threads of different processes can have the same stack pointer. */
static void emit_match(struct emitter *e)
{
	struct assembler *as = &e->as;

	emit_register(e, "sp", "sp");
	if (e->hook->kind == HOOK_URETPROBE && is_x86_64(e))
		ins_op_k(as, BPF_SUB, R0, WORD);
	ins_store(as, FP, SLOT_MATCH, R0);
	ins_call(as, BPF_FUNC_get_current_pid_tgid);
	ins_op_k(as, BPF_LSH, R0, 32);
	ins_op_k(as, BPF_OR, R0, e->plan->id);
	ins_store(as, FP, SLOT_MATCH + WORD, R0);
}

static void emit_entry(struct emitter *e)
{
	size_t words = carried_words(e->plan);
	struct assembler *as = &e->as;
	unsigned int too_deep = ins_label(as);

	emit_opening(e);
	emit_task(e, true);
	emit_task_member(e, "utask", WORD, 0);
	emit_read(e, sizeof(uint32_t), member_at(e, "uprobe_task", "depth"), SPACE_KERNEL,
		  e->ignored);
	ins_jump_if_k(as, BPF_JGE, R0, MOST_RETURNS, too_deep);
	ins_begin_rare(as, too_deep);
	emit_missed_call(e);
	ins_end_rare(as);
	if (!words)
		return;
	emit_register(e, "ip", "pc");
	ins_store(as, FP, FRAME(FRAME_FUNCTION).offset, R0);
	for (unsigned int i = 0; i + 1 < words; i++) {
		emit_argument(e, i, e->ignored);
		ins_store(as, FP, FRAME(FRAME_ARGUMENTS + i).offset, R0);
	}
	emit_match(e);
	emit_span_start(e, e->plan->calls, CALL_MATCH, FRAME(FRAME_FUNCTION), words);
}

static int choose_return(struct ebpf *self, struct ebpf_plan *plan)
{
	size_t words = carried_words(plan);

	add_hook(plan, HOOK_URETPROBE, emit_hit);
	add_hook(plan, HOOK_UPROBE, emit_entry);
	return begin_choice(self, plan) ?: words ? plan_need_calls(self, plan, words) : 0;
}

static void begin_return(struct emitter *e)
{
	size_t words = carried_words(e->plan);
	struct assembler *as = &e->as;
	unsigned int unseen = ins_label(as);

	if (!words)
		return;
	emit_clear_words(e, FRAME(FRAME_STAMP), FRAME_FUNCTION + words);
	emit_match(e);
	emit_span_end(e, e->plan->calls, CALL_MATCH, FRAME(FRAME_FUNCTION), words, unseen);
	ins_store(as, FP, FRAME(FRAME_STAMP).offset, R0);
	if (plan_has_op(e->plan->spec, TAPLINE_OP_DURATION)) {
		emit_time_since(e);
		ins_store(as, FP, FRAME(FRAME_DURATION).offset, R0);
	}
	ins_bind(as, unseen);
}

static void emit_from_entry(struct emitter *e, int word, unsigned int fault)
{
	ins_load(&e->as, R0, FP, FRAME(FRAME_STAMP).offset);
	ins_jump_if_k(&e->as, BPF_JEQ, R0, 0, fault);
	ins_load(&e->as, R0, FP, FRAME(word).offset);
}

static void fetch_return(struct emitter *e, const struct tapline_op *op, struct operand *operand,
			 unsigned int fault)
{
	if (op->code == TAPLINE_OP_DURATION)
		emit_from_entry(e, op->index ? FRAME_STAMP : FRAME_DURATION, fault);
	else if (is_kept_argument(e->plan, op))
		emit_from_entry(e, FRAME_ARGUMENTS + op->index, fault);
	else if (op->code == TAPLINE_OP_ARG)
		ins_jump(&e->as, fault);
	else if (op->code == TAPLINE_OP_PLACE)
		emit_from_entry(e, FRAME_FUNCTION, fault);
	else if (op->code == TAPLINE_OP_RETVAL)
		emit_register(e, op->index ? "dx" : "ax", op->index ? "x1" : "x0");
	else if (op->code == TAPLINE_OP_CALLER)
		emit_register(e, "ip", "pc");
	else
		ebpf_kprobe_source.fetch(e, op, operand, fault);
}

const struct ebpf_source ebpf_uretprobe_source = {
	.choose = choose_return,
	.begin = begin_return,
	.fetch = fetch_return,
};
