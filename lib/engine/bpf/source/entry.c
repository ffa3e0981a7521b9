// SPDX-License-Identifier: LGPL-2.1-or-later
/* f: a function's entry, on fentry or else on a kprobe. */
#include "engine/bpf/source/source.h"

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	return plan_add_trampoline(self, plan, HOOK_FENTRY, emit_hit) ?
		       0 :
		       ebpf_kprobe_source.choose(self, plan);
}

static void fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		  unsigned int fault)
{
	if (e->hook->kind == HOOK_FENTRY)
		emit_trampoline_word(e, op->index, fault);
	else
		ebpf_kprobe_source.fetch(e, op, operand, fault);
}

static void unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	ebpf_kprobe_source.unwind(e, most, fault);
}

const struct ebpf_source ebpf_entry_source = {
	.choose = choose,
	.fetch = fetch,
	.unwind = unwind,
};
