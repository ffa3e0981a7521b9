// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * wakeup and offcpu. The scheduler's tracepoints start a span for the task, and the hit comes once
 * that task runs. The frame is a struct tapline_wait_record, and all but its duration is carried.
 */
#include "engine/bpf/source/source.h"
#include "kernel/types/raw.h"

#define IN_WAIT(member) (SLOT_FRAME + (int)offsetof(struct tapline_wait_record, member))
#define CARRIED FRAME(1)
#define CARRIED_WORDS (sizeof(struct tapline_wait_record) / WORD - 1)

/* The arguments of sched_switch. Linux 5.18 added the last. */
enum {
	SWITCH_PREEMPT,
	SWITCH_PREVIOUS,
	SWITCH_NEXT,
	SWITCH_STATE,
};

#define TASK_DEAD 0x80
#define TASK_IDLE 0x402
/* TASK_RTLOCK_WAIT and TASK_FROZEN, which the kernel shows as D. */
#define TASK_SHOWN_AS_BLOCKED 0x9000
/* For each bit of a state, from the lowest. */
#define STATE_LETTERS "SDTtXZP"

static void emit_woken(struct emitter *e)
{
	static const char interrupt[2 * WORD] = "(interrupt)";
	struct assembler *as = &e->as;
	unsigned int in_task = ins_label(as), start = ins_label(as);

	emit_opening(e);
	emit_task(e, true);
	emit_context(e, in_task);
	ins_jump_if_k(as, BPF_JEQ, R0, TAPLINE_CONTEXT_TASK, in_task);
	ins_store_k(as, FP, IN_WAIT(waker), 0);
	for (int at = 0; at < 2 * WORD; at += WORD) {
		uint64_t word;

		memcpy(&word, interrupt + at, WORD);
		ins_store_k(as, FP, IN_WAIT(waker_comm) + at, word);
	}
	ins_jump(as, start);

	ins_bind(as, in_task);
	emit_own_id(e, false);
	ins_store(as, FP, IN_WAIT(waker), R0);
	for (int at = 0; at < 2 * WORD; at += WORD) {
		emit_task_member(e, "comm", WORD, at);
		ins_store(as, FP, IN_WAIT(waker_comm) + at, R0);
	}
	ins_bind(as, start);
	ins_load(as, R0, CONTEXT, 0);
	emit_call_match(e);
	emit_call_start(e, CARRIED, CARRIED_WORDS);
}

static void emit_ignore_idle(struct emitter *e)
{
	emit_task(e, true);
	emit_task_member(e, "pid", sizeof(uint32_t), 0);
	ins_jump_if_k(&e->as, BPF_JEQ, R0, 0, e->ignored);
	ins_move(&e->as, R0, TASK);
	ins_forget_type(&e->as, R0);
	emit_call_match(e);
}

/* Leaves the state of the task that is leaving in R9, and goes to @runnable if it stays so. */
static void emit_leaving_state(struct emitter *e, unsigned int runnable)
{
	struct type callback =
		type_inner(features_type(e->features, "btf_trace_sched_switch", BTF_KIND_TYPEDEF));
	bool is_renamed = features_member(e->features, "task_struct", "__state") >= 0;
	struct assembler *as = &e->as;

	emit_opening(e);
	emit_ignore_idle(e);
	ins_load(as, R0, CONTEXT, (int64_t)SWITCH_PREEMPT * WORD);
	ins_jump_if_k(as, BPF_JNE, R0, 0, runnable);
	emit_task_member(e, is_renamed ? "__state" : "state", sizeof(uint32_t), 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, runnable);
	ins_move(as, R9, R0);
	/* The callback has its own data first. */
	if (btf_vlen(raw_type(type_strip(callback))) > 1 + SWITCH_STATE)
		ins_load(as, R9, CONTEXT, (int64_t)SWITCH_STATE * WORD);
}

/* A task can be woken before it has slept, and then runs on. That span must not meet a later end. */
static void emit_woken_task_leaves(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int drop = ins_label(as);

	emit_leaving_state(e, drop);
	ins_jump_if_k(as, BPF_JSET, R9, TASK_DEAD, drop);
	ins_jump(as, e->ignored);
	ins_bind(as, drop);
	/* Its own waking takes no lock, so with a remote one at the same moment it can have two. */
	for (int i = 0; i < 2; i++)
		emit_span_end(e, e->plan->calls, CALL_MATCH, CARRIED, 0, e->ignored);
}

static void emit_task_leaves(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int runnable = ins_label(as), start = ins_label(as);

	emit_leaving_state(e, runnable);
	ins_jump_if_k(as, BPF_JSET, R9, TASK_DEAD, e->ignored);
	emit_task_member(e, "exit_state", sizeof(uint32_t), 0);
	ins_op(as, BPF_OR, R9, R0);
	ins_set(as, R0, 'D');
	ins_jump_if_k(as, BPF_JSET, R9, TASK_SHOWN_AS_BLOCKED, start);
	ins_set(as, R0, 'I');
	ins_move(as, R1, R9);
	ins_op_k(as, BPF_AND, R1, TASK_IDLE);
	ins_jump_if_k(as, BPF_JEQ, R1, TASK_IDLE, start);
	for (size_t bit = strlen(STATE_LETTERS); bit--;) {
		ins_set(as, R0, STATE_LETTERS[bit]);
		ins_jump_if_k(as, BPF_JSET, R9, 1U << bit, start);
	}
	ins_bind(as, runnable);
	ins_set(as, R0, 'R');
	ins_bind(as, start);
	emit_clear_words(e, CARRIED, CARRIED_WORDS);
	ins_store_sized(as, 1, FP, IN_WAIT(state), R0);
	emit_call_start(e, CARRIED, CARRIED_WORDS);
}

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	int result = plan_need_calls(self, plan, CARRIED_WORDS);

	if (plan->spec->flags & TAPLINE_PLAN_OFF_CPU) {
		plan_add_hook(plan, HOOK_TRACEPOINT, emit_task_leaves)->name = "sched_switch";
	} else {
		plan_add_hook(plan, HOOK_TRACEPOINT, emit_woken_task_leaves)->name = "sched_switch";
		plan_add_hook(plan, HOOK_TRACEPOINT, emit_woken)->name = "sched_wakeup_new";
		plan_add_hook(plan, HOOK_TRACEPOINT, emit_woken)->name = "sched_waking";
	}
	plan->route = TAPLINE_ROUTE_TRACEPOINT;
	if (!(plan->spec->flags & TAPLINE_PLAN_BY_TRACEPOINT))
		return result ?: plan_add_kprobe(self, plan, HOOK_KPROBE, emit_hit);
	plan_add_hook(plan, HOOK_TRACEPOINT, emit_hit)->name = "sched_exit_tp";
	return result;
}

static void begin(struct emitter *e)
{
	struct assembler *as = &e->as;

	/* Its argument says whether there was a switch. */
	if (e->hook->kind == HOOK_TRACEPOINT) {
		ins_load(as, R0, CONTEXT, 0);
		ins_jump_if_k(as, BPF_JEQ, R0, 0, e->ignored);
	}
	emit_ignore_idle(e);
	emit_span_end(e, e->plan->calls, CALL_MATCH, CARRIED, CARRIED_WORDS, e->ignored);
	emit_time_since(e);
	ins_store(as, FP, IN_WAIT(duration), R0);
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault __attribute__((unused)))
{
	if (op->code == TAPLINE_OP_DURATION)
		ins_load(&e->as, R0, FP, IN_WAIT(duration));
	else
		*operand = operand_at(FRAME(0), sizeof(struct tapline_wait_record));
}

/* It begins with the caller of the function that is hooked. */
static void unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	struct assembler *as = &e->as;

	if (e->hook->kind == HOOK_TRACEPOINT) {
		tracepoint_unwind(e, most, fault);
		return;
	}
	ebpf_kprobe_source.unwind(e, most, fault);
	ins_load(as, R0, LANE, IN_LANE(start));
	ins_op_k(as, BPF_ADD, R0, WORD);
	ins_store(as, LANE, IN_LANE(start), R0);
}

const struct ebpf_source ebpf_wait_source = {
	.choose = choose,
	.begin = begin,
	.fetch = fetch,
	.unwind = unwind,
};
