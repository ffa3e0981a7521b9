// SPDX-License-Identifier: LGPL-2.1-or-later
/* p, and any function that a trampoline cannot serve. The context is the registers. */
#include "engine/bpf/source/source.h"
#include "util/text.h"

/* Without addresses, the kernel has to find the symbol, and so its name has to be the only one. */
static int name_kprobe(const struct ebpf *self, struct ebpf_plan *plan, struct hook *hook)
{
	const struct tapline_probe *probe = plan->probe;
	const struct symbol_table *table = features_symbols(&self->features, probe->module ?: "");

	if (!table || symbol_find(table, probe->symbol, 1))
		return -EADDRNOTAVAIL;
	if (!plan->kprobe_name)
		plan->kprobe_name = text_format("%s%s%s", probe->module ?: "",
						probe->module ? ":" : "", probe->symbol);
	hook->name = plan->kprobe_name;
	hook->address = probe->site.offset;
	return hook->name ? 0 : -ENOMEM;
}

int plan_add_kprobe(struct ebpf *self, struct ebpf_plan *plan, enum hook_kind kind,
		    void (*emit)(struct emitter *e))
{
	struct hook *hook = plan_add_hook(plan, kind, emit);

	if (plan->batch) {
		plan->route = TAPLINE_ROUTE_FTRACE;
		hook->sharing = plan->batch == &self->exits ? HOOK_SHARED_BOTH_ENDS : HOOK_SHARED;
	}
	hook->address = plan->addresses[0];
	return hook->address ? 0 : name_kprobe(self, plan, hook);
}

void emit_register(struct emitter *e, const char *x86_64_name, const char *arm64_name)
{
	int word = abi_find_register(e->features->arch, is_x86_64(e) ? x86_64_name : arm64_name);

	ins_load(&e->as, R0, CONTEXT, (int64_t)word * WORD);
}

void emit_argument(struct emitter *e, unsigned int word, unsigned int fault)
{
	static const char *const x86_64_names[] = { "di", "si", "dx", "cx", "r8", "r9" };
	int64_t on_stack = (int64_t)word - abi_register_words(e->features->arch);

	if (on_stack >= 0) {
		emit_register(e, "sp", "sp");
		/* On x86-64, the return address comes first. */
		emit_read(e, WORD, (on_stack + is_x86_64(e)) * WORD, SPACE_KERNEL, fault);
	} else if (word < ARRAY_SIZE(x86_64_names) && is_x86_64(e)) {
		emit_register(e, x86_64_names[word], NULL);
	} else {
		ins_load(&e->as, R0, CONTEXT, (int64_t)word * WORD);
	}
}

void emit_return_address(struct emitter *e, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int diverted = ins_label(as), done = ins_label(as);

	emit_register(e, "sp", "lr");
	if (is_x86_64(e))
		emit_read(e, WORD, 0, SPACE_KERNEL, fault);
	emit_check_caller(e, e->features->unwinds_by_frames ? fault : diverted);
	ins_bind(as, done);

	/* Only the unwinder knows the address that another tracer has put aside. */
	ins_begin_rare(as, diverted);
	ins_move(as, R1, CONTEXT);
	ins_sum(as, R2, FP, SLOT_READ);
	ins_set(as, R3, WORD);
	ins_set(as, R4, 1);
	ins_call(as, BPF_FUNC_get_stack);
	ins_jump_if_k(as, BPF_JNE, R0, WORD, fault);
	ins_load(as, R0, FP, SLOT_READ);
	emit_check_caller(e, fault);
	ins_jump(as, done);
	ins_end_rare(as);
}

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	plan->route = TAPLINE_ROUTE_KPROBE;
	return plan_add_kprobe(self, plan, HOOK_KPROBE, emit_hit);
}

static void fetch(struct emitter *e, const struct tapline_op *op,
		  struct operand *operand __attribute__((unused)), unsigned int fault)
{
	if (op->code == TAPLINE_OP_ARG)
		emit_argument(e, op->index, fault);
	else if (op->code == TAPLINE_OP_REGISTER)
		ins_load(&e->as, R0, CONTEXT, (int64_t)op->index * WORD);
	else if (op->code == TAPLINE_OP_STACK)
		emit_register(e, "sp", "sp");
	else if (!site_is_at_entry(&e->plan->probe->site))
		ins_jump(&e->as, fault);
	else
		emit_return_address(e, fault);
}

/* The first frame is a little past the probe, and a function that is just entered has no record. */
static void unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	struct assembler *as = &e->as;
	int first = IN_LANE(frames) + WORD;

	emit_frames(e, most, fault);
	if (e->features->unwinds_by_frames && site_is_at_entry(&e->plan->probe->site)) {
		emit_return_address(e, fault);
		ins_store(as, LANE, first, R0);
		ins_store_k(as, LANE, IN_LANE(start), 0);
		first -= WORD;
	}
	if (!e->plan->addresses[0])
		ins_fail(as, -EADDRNOTAVAIL);
	ins_store_k(as, LANE, first, e->plan->addresses[0]);
}

const struct ebpf_source ebpf_kprobe_source = {
	.choose = choose,
	.fetch = fetch,
	.unwind = unwind,
};
