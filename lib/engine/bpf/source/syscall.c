// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * System calls, through their events or a table. For a whole call, a second program keeps the arguments at the
 * entry, and the frame is a struct tapline_call_record.
 */
#include "engine/bpf/source/source.h"
#include "util/errno_names.h"
#include "util/text.h"

#define IN_CALL(member) ((int)offsetof(struct tapline_call_record, member))
#define ARGUMENT_WORDS 6
#define ARGUMENTS FRAME(IN_CALL(args) / WORD)
/* Where a copy of the first words of the registers goes. They have all arguments. */
#define REGISTERS FRAME(sizeof(struct tapline_call_record) / WORD)
#define REGISTER_WORDS 15

static bool is_whole(const struct ebpf_plan *plan)
{
	return plan->spec->flags & TAPLINE_PLAN_WHOLE_CALL;
}

static bool is_exit(const struct ebpf_plan *plan)
{
	return after_prefix(plan->probe->site.event->name, SYS_EXIT_PREFIX);
}

/* In a table, the context is sys_enter's or sys_exit's: the registers, and the number or result. */
static void emit_arguments(struct emitter *e, struct spot to, size_t count)
{
	static const char *const x86_64_names[ARGUMENT_WORDS] = { "di",	 "si", "dx",
								  "r10", "r8", "r9" };
	struct assembler *as = &e->as;

	if (!e->hook->table) {
		emit_copy_words(e, to, (struct spot){ CONTEXT, SYSTEM_CALL_ARGUMENTS_AT }, count);
		return;
	}
	/* One read of the registers is quicker than one for each, and they are always there. */
	ins_sum(as, R1, FP, REGISTERS.offset);
	ins_set(as, R2, REGISTER_WORDS * sizeof(uint64_t));
	ins_load(as, R3, CONTEXT, 0);
	ins_call(as, BPF_FUNC_probe_read_kernel);
	for (size_t i = 0; i < count && i < ARGUMENT_WORDS; i++) {
		int64_t word = is_x86_64(e) ? abi_find_register(ARCH_X86_64, x86_64_names[i]) :
					      (int64_t)i;

		emit_copy_words(e, spot_past(to, (int64_t)i * WORD),
				spot_past(REGISTERS, word * WORD), 1);
	}
}

static void emit_entry(struct emitter *e)
{
	size_t count = e->plan->probe->site.prototype->argument_count;

	emit_opening(e);
	emit_clear_words(e, spot_past(ARGUMENTS, (int64_t)count * WORD), ARGUMENT_WORDS - count);
	emit_arguments(e, ARGUMENTS, count);
	ins_call(&e->as, BPF_FUNC_get_current_task);
	emit_call_match(e);
	emit_call_start(e, ARGUMENTS, ARGUMENT_WORDS);
}

static int add_event(struct ebpf *self, struct ebpf_plan *plan, const char *call, bool at_exit)
{
	AUTO_FREE char *name = text_format("%s%s", at_exit ? SYS_EXIT_PREFIX : SYS_ENTER_PREFIX,
					   call);
	struct events events = { 0 };
	int result = name ? target_find_events(self->features.target, SYSTEM_CALL_EVENTS, name,
					       &events, NULL) :
			    -ENOMEM;

	if (!result)
		plan_add_hook(plan, HOOK_EVENT, at_exit ? emit_hit : emit_entry)->id =
			events.items->id;
	free(events.items);
	return result;
}

static void add_to_table(struct ebpf_plan *plan, struct call_table *table, uint32_t number,
			 void (*emit)(struct emitter *e))
{
	struct hook *hook = plan_add_hook(plan, HOOK_TRACEPOINT, emit);

	hook->table = table;
	hook->id = number;
}

/* On x86-64, an execveat() that succeeds returns under the number of execve(). */
static int add_execve_exit(struct ebpf *self, struct ebpf_plan *plan)
{
	struct call_table *tables[2];
	uint32_t number;

	if (!find_call_tables(self, plan, "execve", &number, tables))
		return add_event(self, plan, "execve", true);
	add_to_table(plan, tables[1], number, emit_hit);
	return 0;
}

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	const char *call = plan->probe->site.event->name +
			   (is_exit(plan) ? strlen(SYS_EXIT_PREFIX) : strlen(SYS_ENTER_PREFIX));
	int result = is_whole(plan) ? plan_need_calls(self, plan, ARGUMENT_WORDS) : 0;
	struct call_table *tables[2];
	uint32_t number;

	/* It leaves no number behind, so nothing tells whose exit that is. */
	if (result || (is_whole(plan) && !strcmp(call, "rt_sigreturn")))
		return result ?: -ESRMNT;
	if (find_call_tables(self, plan, call, &number, tables)) {
		plan->route = TAPLINE_ROUTE_TRACEPOINT;
		add_to_table(plan, tables[is_exit(plan)], number, emit_hit);
		if (is_whole(plan))
			add_to_table(plan, tables[0], number, emit_entry);
	} else {
		plan->route = TAPLINE_ROUTE_PERF;
		plan_add_hook(plan, HOOK_EVENT, emit_hit)->id = plan->spec->event_id;
		result = is_whole(plan) ? add_event(self, plan, call, false) : 0;
	}
	if (!result && is_whole(plan) && self->features.arch == ARCH_X86_64 &&
	    !strcmp(call, "execveat"))
		result = add_execve_exit(self, plan);
	return result;
}

static void emit_result(struct emitter *e)
{
	ins_load(&e->as, R0, CONTEXT, e->hook->table ? WORD : IN_CALL(result));
}

/* seccomp runs before the entry's tracepoint, so a call that it refuses has only an exit. */
static void emit_count_refusal(struct emitter *e)
{
	struct assembler *as = &e->as;

	/* A third hook is on another call's exit. */
	if (e->hook != e->plan->hooks ||
	    features_member(e->features, "task_struct", "seccomp.mode") < 0)
		return;
	emit_result(e);
	ins_jump_if_k(as, BPF_JLT, R0, -MAX_ERRNO, e->ignored);
	emit_task(e, false);
	emit_task_member(e, "seccomp.mode", sizeof(uint32_t), 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, e->ignored);
	emit_scope(e, e->ignored);
	emit_loss(e, TAPLINE_LOSS_MISSED);
}

static void emit_end_of_call(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int no_entry = ins_label(as);

	ins_begin_rare(as, no_entry);
	emit_count_refusal(e);
	ins_jump(as, e->ignored);
	ins_end_rare(as);

	ins_call(as, BPF_FUNC_get_current_task);
	emit_call_match(e);
	emit_span_end(e, e->plan->calls, CALL_MATCH, ARGUMENTS, ARGUMENT_WORDS, no_entry);
	ins_store(as, FP, SLOT_FRAME + IN_CALL(start_stamp), R0);
	emit_time_since(e);
	ins_store(as, FP, SLOT_FRAME + IN_CALL(duration), R0);
}

static bool has_frame(const struct emitter *e)
{
	return is_whole(e->plan) || e->hook->table;
}

static void begin(struct emitter *e)
{
	struct assembler *as = &e->as;

	if (!has_frame(e))
		return;
	if (is_whole(e->plan))
		emit_end_of_call(e);
	if (is_exit(e->plan)) {
		emit_result(e);
		ins_store(as, FP, SLOT_FRAME + IN_CALL(result), R0);
	} else if (plan_has_op(e->plan->spec, TAPLINE_OP_EVENT)) {
		emit_arguments(e, FRAME(SYSTEM_CALL_ARGUMENTS_AT / WORD), ARGUMENT_WORDS);
	}
	if (e->hook->table)
		ins_set(as, R0, e->hook->id);
	else
		ins_load_sized(as, sizeof(uint32_t), R0, CONTEXT, IN_CALL(number));
	/* The calls of 32-bit programs never get here. */
	ins_op_k(as, BPF_OR, R0, (uint64_t) true << 32);
	ins_store(as, FP, SLOT_FRAME + IN_CALL(number), R0);
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault)
{
	int64_t size = is_exit(e->plan) ? IN_CALL(duration) :
					  SYSTEM_CALL_ARGUMENTS_AT + ARGUMENT_WORDS * WORD;

	if (has_frame(e))
		*operand = operand_at(FRAME(0),
				      is_whole(e->plan) ?
					      (int64_t)sizeof(struct tapline_call_record) :
					      size);
	else
		event_fetch(e, op, operand, fault);
}

static bool stand_in(struct emitter *e, int64_t offset, size_t size, unsigned int fault)
{
	if (offset != IN_CALL(is_native))
		return event_stand_in(e, offset, size, fault);
	ins_set(&e->as, R0, true);
	return true;
}

/* An event's program gets the registers of user space, which lead to no frame of the kernel's. */
static void unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	if (e->hook->table)
		tracepoint_unwind(e, most, fault);
	else
		ins_jump(&e->as, fault);
}

const struct ebpf_source ebpf_system_call_source = {
	.choose = choose,
	.begin = begin,
	.fetch = fetch,
	.stand_in = stand_in,
	.unwind = unwind,
};
