// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * System calls, through their events. For a whole call, a second program keeps the arguments at the
 * entry, and the frame is a struct tapline_call_record.
 */
#include "engine/bpf/source/source.h"
#include "util/text.h"

#define IN_CALL(member) ((int)offsetof(struct tapline_call_record, member))
#define ARGUMENT_WORDS 6
#define ARGUMENTS FRAME(IN_CALL(args) / WORD)
#define EXIT_PREFIX "sys_exit_"

static bool is_whole(const struct ebpf_plan *plan)
{
	return plan->spec->flags & TAPLINE_PLAN_WHOLE_CALL;
}

static void emit_entry(struct emitter *e)
{
	size_t count = e->plan->probe->site.prototype->argument_count;

	emit_opening(e);
	emit_clear_words(e, spot_past(ARGUMENTS, (int64_t)count * WORD), ARGUMENT_WORDS - count);
	emit_copy_words(e, ARGUMENTS, (struct spot){ CONTEXT, SYSTEM_CALL_ARGUMENTS_AT }, count);
	ins_call(&e->as, BPF_FUNC_get_current_task);
	emit_call_match(e);
	emit_call_start(e, ARGUMENTS, ARGUMENT_WORDS);
}

static int add_entry(struct ebpf *self, struct ebpf_plan *plan)
{
	const char *call = after_prefix(plan->probe->site.event->name, EXIT_PREFIX);
	AUTO_FREE char *name = text_format("sys_enter_%s", call);
	struct events events = { 0 };
	int result;

	/* It leaves no number behind, so the kernel finds no event for its exit. */
	if (!strcmp(call, "rt_sigreturn"))
		return -ESRMNT;
	result = name ? target_find_events(self->features.target, SYSTEM_CALL_EVENTS, name, &events,
					   NULL) :
			-ENOMEM;
	if (!result)
		plan_add_hook(plan, HOOK_EVENT, emit_entry)->id = events.items->id;
	free(events.items);
	return result ?: plan_need_calls(self, plan, ARGUMENT_WORDS);
}

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	plan->route = TAPLINE_ROUTE_PERF;
	plan_add_hook(plan, HOOK_EVENT, emit_hit)->id = plan->spec->event_id;
	return is_whole(plan) ? add_entry(self, plan) : 0;
}

static void begin(struct emitter *e)
{
	struct assembler *as = &e->as;

	if (!is_whole(e->plan))
		return;
	ins_call(as, BPF_FUNC_get_current_task);
	emit_call_match(e);
	emit_span_end(e, e->plan->calls, CALL_MATCH, ARGUMENTS, ARGUMENT_WORDS, e->ignored);
	ins_store(as, FP, SLOT_FRAME + IN_CALL(start_stamp), R0);
	emit_time_since(e);
	ins_store(as, FP, SLOT_FRAME + IN_CALL(duration), R0);
	ins_load(as, R0, CONTEXT, IN_CALL(result));
	ins_store(as, FP, SLOT_FRAME + IN_CALL(result), R0);
	ins_store_k(as, FP, SLOT_FRAME + IN_CALL(reserved), 0);
	ins_load_sized(as, sizeof(uint32_t), R0, CONTEXT, IN_CALL(number));
	ins_store_sized(as, sizeof(uint32_t), FP, SLOT_FRAME + IN_CALL(number), R0);
	ins_set(as, R0, true);
	ins_store_sized(as, sizeof(uint32_t), FP, SLOT_FRAME + IN_CALL(is_native), R0);
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault)
{
	if (is_whole(e->plan))
		*operand = operand_at(FRAME(0), sizeof(struct tapline_call_record));
	else
		event_fetch(e, op, operand, fault);
}

/* These events ignore the calls of 32-bit programs. */
static bool stand_in(struct emitter *e, int64_t offset, size_t size, unsigned int fault)
{
	if (offset != IN_CALL(is_native))
		return event_stand_in(e, offset, size, fault);
	ins_set(&e->as, R0, true);
	return true;
}

/* The kernel gives the program the registers of user space, which lead to no frame of its own. */
static void unwind(struct emitter *e, unsigned int most __attribute__((unused)), unsigned int fault)
{
	ins_jump(&e->as, fault);
}

const struct ebpf_source ebpf_system_call_source = {
	.choose = choose,
	.begin = begin,
	.fetch = fetch,
	.stand_in = stand_in,
	.unwind = unwind,
};
