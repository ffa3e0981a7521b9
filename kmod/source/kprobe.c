// SPDX-License-Identifier: GPL-2.0
/* Any instruction, through a kprobe. The frame is the struct pt_regs. */
#include <linux/kprobes.h>
#include <linux/module.h>

#include "compat/compat.h"
#include "control/kallsyms.h"
#include "run/value.h"
#include "source/source.h"

struct kprobe_site {
	struct site site;
	struct kprobe kprobe;
	bool at_entry;
};

/* The variant of a site whose plans take stack traces. */
#define UNWINDABLE 1

static struct kprobe_site *kprobe_site_of(struct site *site)
{
	return container_of(site, struct kprobe_site, site);
}

/* Context: any, with preemption off. */
static int kprobe_hit(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct kprobe_site *self = container_of(kprobe, struct kprobe_site, kprobe);
	bool entered = site_needs_idle_guard() && site_enter_idle();

	site_fire(&self->site, (const u64 *)regs, 0);
	site_leave_idle(entered);
	return 0;
}

/* Having one keeps a trap from being optimised into a jump, which no unwinder can follow. */
static void kprobe_stepped(struct kprobe *kprobe, struct pt_regs *regs, unsigned long flags)
{
}

static void kprobe_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG && op->index < ARG_REGISTERS)
		op->index = arch_arg_word(op->index);
	else if (op->code == TAPLINE_OP_STACK)
		op->index = REGISTER_WORD(sp);
	else if (op->code != TAPLINE_OP_REGISTER)
		return;
	op->code = OP_FRAME;
}

static bool kprobe_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	struct pt_regs *regs = (struct pt_regs *)hit->frame;

	if (op->code == TAPLINE_OP_ARG)
		return function_read_stack_arg(hit->frame[REGISTER_WORD(sp)], op->index, value);
	if (!kprobe_site_of(hit->program->site)->at_entry)
		return false;
	*value = caller_on_entry(arch_return_address(regs), regs->sp, frame_pointer(regs));
	return caller_is_true(*value);
}

static int kprobe_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	unsigned long address = (unsigned long)kprobe_site_of(hit->program->site)->kprobe.addr;
	int start = function_stack_start(hit, address, entries, count);

	if (!kprobe_site_of(hit->program->site)->at_entry)
		return start;
	return stack_insert_caller(entries, start, (struct pt_regs *)hit->frame);
}

static int kprobe_unwind(const struct hit *hit, unsigned long *entries, unsigned int most,
			 bool *cut)
{
	const struct kprobe_site *self = kprobe_site_of(hit->program->site);
	struct pt_regs *regs = (struct pt_regs *)hit->frame;
	const struct stack_origin origin = {
		.address = (unsigned long)self->kprobe.addr,
		.return_slot = regs->sp,
		.frame_pointer = frame_pointer(regs),
		.regs = self->at_entry ? NULL : regs,
	};

	return stack_unwind(hit, &origin, kprobe_stack_start, entries, most, cut);
}

static void kprobe_locate_hit(const struct hit *hit, unsigned long addresses[2])
{
	/* The kernel may have put it past a landing pad. */
	addresses[0] = (unsigned long)kprobe_site_of(hit->program->site)->kprobe.addr;
}

static struct pt_regs *kprobe_sample_registers(const struct hit *hit, struct pt_regs *regs,
					       unsigned long address, unsigned long spare[2])
{
	return (struct pt_regs *)hit->frame;
}

int kprobe_error(int error)
{
	return error == -EINVAL || error == -ENOENT ? -ENXIO : error;
}

static int kprobe_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	if (!IS_ENABLED(CONFIG_KPROBES))
		return -EOPNOTSUPP;
	key->address = plan->program.addresses[0];
	if (IS_ENABLED(CONFIG_ARM64) && !IS_ALIGNED(key->address, sizeof(u32)))
		return -EILSEQ;
	for (unsigned int i = 0; i < plan->program.field_count; i++)
		if (plan->program.fields[i].kind == TAPLINE_VALUE_STACK)
			key->variant = UNWINDABLE;
	return within_module(key->address, THIS_MODULE) ? -ENXIO : 0;
}

static int is_function_start(unsigned long address)
{
	struct symbol_extent extent;
	int error = symbol_extent_of(address, &extent);

	if (error)
		return error == -ENOENT ? false : error;
	/* A .cold part is jumped to, with its function's frame on the stack. */
	return !extent.offset && !extent.is_cold;
}

static int kprobe_hook(struct site *site, const struct plan *first)
{
	struct kprobe_site *self = kprobe_site_of(site);
	int at_entry = is_function_start(site->key.address);
	int error = at_entry < 0 ? at_entry : kprobe_switch_hold(site);

	if (error)
		return error;
	site->route = TAPLINE_ROUTE_KPROBE;
	self->at_entry = at_entry;
	self->kprobe.addr = (kprobe_opcode_t *)site->key.address;
	self->kprobe.pre_handler = kprobe_hit;
	if (site->key.variant == UNWINDABLE && !at_entry)
		self->kprobe.post_handler = kprobe_stepped;
	return kprobe_error(register_kprobe(&self->kprobe));
}

static void kprobe_unhook(struct site *site)
{
	kprobe_remove(&kprobe_site_of(site)->kprobe);
}

static u64 kprobe_missed(struct site *site)
{
	return READ_ONCE(kprobe_site_of(site)->kprobe.nmissed);
}

const struct source kprobe_source = {
	.frame_ops = {
		.lower = kprobe_lower,
		.fetch = kprobe_fetch,
		.unwind = kprobe_unwind,
		.locate = kprobe_locate_hit,
		.sample_registers = kprobe_sample_registers,
	},
	.site_size = sizeof(struct kprobe_site),
	.needs_ftrace_on = IS_ENABLED(CONFIG_KPROBES_ON_FTRACE),
	.locate = kprobe_locate,
	.hook = kprobe_hook,
	.unhook = kprobe_unhook,
	.commit = kprobe_removal_commit,
	.missed = kprobe_missed,
};
