// SPDX-License-Identifier: LGPL-2.1-or-later
/* Samples, from perf's clock on each CPU. The context starts with the registers. */
#include "engine/bpf/source/source.h"
#include "util/units.h"

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	struct hook *hook = plan_add_hook(plan, HOOK_TIMER, emit_hit);
	uint64_t hz = tapline_plan_places(plan->spec)->offset;

	if (!hz || hz > TAPLINE_MAX_HZ)
		return -EINVAL;
	plan->route = TAPLINE_ROUTE_TIMER;
	hook->address = NS_PER_SECOND / hz;
	hook->id = self->engine.cpu_count;
	hook->cpus = &self->scope.cpus;
	return 0;
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault)
{
	ebpf_kprobe_source.fetch(e, op, operand, fault);
}

static void skip_stack(struct emitter *e, unsigned int empty)
{
	emit_register(e, "ip", "pc");
	ins_jump_if_k(&e->as, BPF_JSGE, R0, 0, empty);
}

const struct ebpf_source ebpf_profile_source = {
	.choose = choose,
	.fetch = fetch,
	.skip_stack = skip_stack,
	.unwind = emit_frames,
};
