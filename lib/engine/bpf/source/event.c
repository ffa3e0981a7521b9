// SPDX-License-Identifier: LGPL-2.1-or-later
/* e and SYSTEM:EVENT: the context is the record, but for its common fields. */
#include "engine/bpf/source/source.h"

#define COMMON_TYPE_AT 0
#define COMMON_PID_AT 4

static int choose(struct ebpf *self __attribute__((unused)), struct ebpf_plan *plan)
{
	plan->route = TAPLINE_ROUTE_PERF;
	plan_add_hook(plan, HOOK_EVENT, emit_hit)->id = plan->spec->event_id;
	return plan->spec->flags & TAPLINE_PLAN_SYNTHETIC ? -ENOMSG : 0;
}

/* The kernel will not attach a program that loads from past the last field. */
static int64_t record_size(const struct event *event)
{
	const struct event_field *last = event->field_count ?
						 &event->fields[event->field_count - 1] :
						 NULL;

	return last && !last->is_common ? last->offset + last->size : WORD;
}

void event_fetch(struct emitter *e, const struct tapline_op *op __attribute__((unused)),
		 struct operand *operand, unsigned int fault __attribute__((unused)))
{
	*operand = operand_at((struct spot){ CONTEXT, 0 }, record_size(e->plan->probe->site.event));
	operand->first = WORD;
}

/* The kernel has put a pointer of its own in the first word. */
bool event_stand_in(struct emitter *e, int64_t offset, size_t size, unsigned int fault)
{
	if (offset < 0 || offset >= WORD)
		return false;
	if (offset == COMMON_TYPE_AT && size == sizeof(uint16_t)) {
		ins_set(&e->as, R0, e->plan->spec->event_id);
	} else if (offset == COMMON_PID_AT) {
		emit_task(e, false);
		emit_task_member(e, "pid", size, 0);
	} else {
		ins_jump(&e->as, fault);
	}
	return true;
}

/* Older kernels give the first frame twice. */
static void unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int once = ins_label(as);

	emit_frames(e, most, fault);
	ins_load(as, R0, LANE, IN_LANE(frames) + WORD);
	ins_load(as, R1, LANE, IN_LANE(frames) + 2 * WORD);
	ins_jump_if(as, BPF_JNE, R0, R1, once);
	ins_store_k(as, LANE, IN_LANE(start), 2 * WORD);
	ins_bind(as, once);
	emit_skip_tracing_frames(e, fault);
}

const struct ebpf_source ebpf_event_source = {
	.choose = choose,
	.fetch = event_fetch,
	.stand_in = event_stand_in,
	.unwind = unwind,
};
