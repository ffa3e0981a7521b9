// SPDX-License-Identifier: LGPL-2.1-or-later
/* The table of sources, and what several of them need. */
#include "engine/bpf/source/source.h"

#include <sys/sysinfo.h>

#define SPARE_CALLS 4096
#define SHORT_CALL_WORDS 7

const struct ebpf_source *source_of(const struct tapline_plan *spec)
{
	static const struct ebpf_source *const sources[TAPLINE_SOURCE_COUNT] = {
		[TAPLINE_SOURCE_TRACEPOINT] = &ebpf_tracepoint_source,
		[TAPLINE_SOURCE_ENTRY] = &ebpf_entry_source,
		[TAPLINE_SOURCE_EXIT] = &ebpf_exit_source,
		[TAPLINE_SOURCE_KPROBE] = &ebpf_kprobe_source,
		[TAPLINE_SOURCE_EVENT] = &ebpf_event_source,
		[TAPLINE_SOURCE_WAIT] = &ebpf_wait_source,
		[TAPLINE_SOURCE_UPROBE] = &ebpf_uprobe_source,
		[TAPLINE_SOURCE_URETPROBE] = &ebpf_uretprobe_source,
		[TAPLINE_SOURCE_PROFILE] = &ebpf_profile_source,
		[TAPLINE_SOURCE_MARKER] = &ebpf_marker_source,
	};

	if (spec->flags & TAPLINE_PLAN_SYSTEM_CALL)
		return &ebpf_system_call_source;
	return spec->source < ARRAY_SIZE(sources) ? sources[spec->source] : NULL;
}

struct hook *plan_add_hook(struct ebpf_plan *plan, enum hook_kind kind,
			   void (*emit)(struct emitter *e))
{
	struct hook *hook = &plan->hooks[plan->hook_count++];

	*hook = hook_of(kind, emit);
	return hook;
}

bool plan_has_op(const struct tapline_plan *spec, enum tapline_opcode code)
{
	for (size_t i = 0; i < spec->op_count; i++)
		if (tapline_plan_ops(spec)[i].code == code)
			return true;
	return false;
}

bool plan_has_stack(const struct tapline_plan *spec)
{
	for (size_t i = 0; i < spec->field_count; i++)
		if (tapline_plan_fields(spec)[i].kind == TAPLINE_VALUE_STACK &&
		    !(tapline_plan_fields(spec)[i].flags & TAPLINE_VALUE_USER))
			return true;
	return false;
}

int plan_need_calls(struct ebpf *self, struct ebpf_plan *plan, size_t words)
{
	bool is_long = words > SHORT_CALL_WORDS;
	struct span_maps *calls = &self->calls[is_long];
	struct sysinfo system = { 0 };

	plan->calls = calls;
	if (calls->sets.count)
		return 0;
	sysinfo(&system);
	return span_maps_create(calls, SPARE_CALLS + 2U * system.procs, 2,
				is_long ? FRAME_WORDS : SHORT_CALL_WORDS);
}

void emit_call_match(struct emitter *e)
{
	ins_store(&e->as, FP, SLOT_MATCH, R0);
	ins_store_k(&e->as, FP, SLOT_MATCH + WORD, e->plan->id);
}

void emit_call_start(struct emitter *e, struct spot carried, size_t words)
{
	emit_span_start(e, e->plan->calls, CALL_MATCH, carried, words);
	ins_jump_if_k(&e->as, BPF_JNE, R0, SPAN_HAS_DISPLACED, e->ignored);
	emit_loss(e, TAPLINE_LOSS_MISSED);
}
