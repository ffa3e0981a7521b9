// SPDX-License-Identifier: GPL-2.0
/* Function exit, through a kretprobe. The frame is filled in at entry, and kept in its slot. */
#include <linux/kprobes.h>

#include "clock.h"
#include "plan/value.h"
#include "source/source.h"

enum {
	FRAME_RETVAL,
	FRAME_DURATION = FRAME_RETVAL + 2, /* the time of entry, until the exit */
	FRAME_REGS,
	FRAME_ARGS,
};

/* Calls that sleep hold their slots, so this is far more than one for each CPU. */
#define DEFAULT_SLOTS (256 + 2 * num_possible_cpus())

struct exit_site {
	struct site site;
	struct kretprobe kretprobe;
	unsigned int arg_words;
	atomic64_t unreadable_calls;
};

static struct exit_site *exit_site_of(struct site *site)
{
	return container_of(site, struct exit_site, site);
}

/* NULL once the kretprobe is being unregistered. */
static struct exit_site *exit_site_of_call(struct kretprobe_instance *call)
{
	struct kretprobe *kretprobe = get_kretprobe(call);

	return kretprobe ? container_of(kretprobe, struct exit_site, kretprobe) : NULL;
}

/* Context: any, with preemption off. Returns whether to leave the call alone. */
static int call_entered(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct exit_site *self = exit_site_of_call(call);
	u64 *frame = (u64 *)call->data;

	if (!self)
		return 1;
	for (unsigned int i = 0; i < ARG_REGISTERS; i++)
		frame[FRAME_ARGS + i] = ((const u64 *)regs)[arch_arg_word(i)];
	for (unsigned int i = ARG_REGISTERS; i < self->arg_words; i++) {
		if (!function_read_stack_arg(regs->sp, i, &frame[FRAME_ARGS + i])) {
			atomic64_inc(&self->unreadable_calls);
			return 1;
		}
	}
	frame[FRAME_DURATION] = clock_now();
	return 0;
}

/* Context: any, with preemption off. */
static int call_returned(struct kretprobe_instance *call, struct pt_regs *regs)
{
	const struct exit_site *self = exit_site_of_call(call);
	u64 *frame = (u64 *)call->data;
	bool entered;

	if (!self)
		return 0;
	frame[FRAME_DURATION] = clock_ns_since(frame[FRAME_DURATION]);
	frame[FRAME_RETVAL] = arch_return_word(regs, 0);
	frame[FRAME_RETVAL + 1] = arch_return_word(regs, 1);
	frame[FRAME_REGS] = (unsigned long)regs;
	entered = site_needs_idle_guard() && site_enter_idle();
	site_fire(&self->site, frame, instruction_pointer(regs));
	site_leave_idle(entered);
	return 0;
}

static void exit_lower(const struct plan *plan, struct tapline_op *op)
{
	switch (op->code) {
	case TAPLINE_OP_CALLER:
		op->code = OP_HOOK_CALLER;
		return;
	case TAPLINE_OP_ARG:
		op->index += FRAME_ARGS;
		break;
	case TAPLINE_OP_RETVAL:
		op->index += FRAME_RETVAL;
		break;
	case TAPLINE_OP_DURATION:
		op->index = FRAME_DURATION;
		break;
	default:
		return;
	}
	op->code = OP_FRAME;
}

static bool exit_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	const u64 *regs = (const u64 *)hit->frame[FRAME_REGS];

	*value = regs[op->code == TAPLINE_OP_STACK ? REGISTER_WORD(sp) : op->index];
	return true;
}

static int exit_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	return stack_find(entries, count, hit->caller, hit->caller + 1);
}

static unsigned int words_to_keep(const struct plan *plan)
{
	return max_t(unsigned int, plan->spec->arg_words, ARG_REGISTERS);
}

static int exit_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	unsigned long hook;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return -EOPNOTSUPP;
	key->address = plan->addresses[0];
	key->variant = (unsigned long)plan->spec->max_active << 8 | words_to_keep(plan);
	/* What is marked notrace is not safe to return from elsewhere either. */
	return function_find_hook(key->address, &hook);
}

static int exit_hook(struct site *site, const struct plan *first)
{
	struct exit_site *self = exit_site_of(site);

	site->route = TAPLINE_ROUTE_KRETPROBE;
	self->arg_words = words_to_keep(first);
	self->kretprobe.kp.addr = (kprobe_opcode_t *)site->key.address;
	self->kretprobe.entry_handler = call_entered;
	self->kretprobe.handler = call_returned;
	self->kretprobe.data_size = (FRAME_ARGS + self->arg_words) * sizeof(u64);
	self->kretprobe.maxactive = first->spec->max_active ?: DEFAULT_SLOTS;
	return kprobe_error(register_kretprobe(&self->kretprobe));
}

/* Each unregistering waits for a grace period, so do many at a time. */
static struct kretprobe *leaving[128];
static int leaving_count;

static int exit_commit(void)
{
	unregister_kretprobes(leaving, leaving_count);
	leaving_count = 0;
	return 0;
}

static void exit_unhook(struct site *site)
{
	if (leaving_count == ARRAY_SIZE(leaving))
		exit_commit();
	leaving[leaving_count++] = &exit_site_of(site)->kretprobe;
}

static u64 exit_missed(struct site *site)
{
	const struct exit_site *self = exit_site_of(site);

	return (unsigned int)READ_ONCE(self->kretprobe.nmissed) +
	       READ_ONCE(self->kretprobe.kp.nmissed) + atomic64_read(&self->unreadable_calls);
}

const struct source exit_source = {
	.frame_ops = { exit_lower, exit_fetch, exit_stack_start },
	.site_size = sizeof(struct exit_site),
	.locate = exit_locate,
	.hook = exit_hook,
	.unhook = exit_unhook,
	.commit = exit_commit,
	.missed = exit_missed,
};
