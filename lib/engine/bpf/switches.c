// SPDX-License-Identifier: LGPL-2.1-or-later
/* With kprobes or ftrace switched off, the kernel accepts their hooks and never calls them. */
#include "engine/bpf/connection.h"
#include "kernel/find/diagnose.h"
#include "util/clock_ns.h"

#define LOOK_EVERY_NS 100000000

enum {
	NEEDS_KPROBES = 1,
	NEEDS_FTRACE = 2,
};

static unsigned int switches_of(const struct ebpf *self, const struct hook *hook)
{
	if (hook->kind == HOOK_FENTRY || hook->kind == HOOK_FEXIT || hook->sharing != HOOK_ALONE)
		return NEEDS_FTRACE;
	if (hook->kind != HOOK_KPROBE && hook->kind != HOOK_KRETPROBE)
		return 0;
	/* There, a kprobe at the start of a function goes through ftrace. */
	return self->features.arch == ARCH_X86_64 ? NEEDS_KPROBES | NEEDS_FTRACE : NEEDS_KPROBES;
}

int ebpf_check_switches(const struct ebpf *self, uint32_t *failed_id)
{
	unsigned int off = (kprobes_are_switched_off() ? NEEDS_KPROBES : 0) |
			   (ftrace_is_switched_off() ? NEEDS_FTRACE : 0);

	for (size_t i = 0; off && i < self->plan_count; i++) {
		const struct ebpf_plan *plan = &self->plans[i];

		for (size_t h = 0; h < plan->hook_count; h++) {
			unsigned int lacking = off & switches_of(self, &plan->hooks[h]);

			if (!lacking)
				continue;
			*failed_id = plan->id;
			return lacking & NEEDS_KPROBES ? -ENETDOWN : -ESHUTDOWN;
		}
	}
	return 0;
}

const char *ebpf_watch_switches(struct ebpf *self)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	int result, before = self->switch_state;

	if (!shared_of(self)->is_open || now < self->next_look_at_switches)
		return NULL;
	self->next_look_at_switches = now + LOOK_EVERY_NS;
	result = self->switch_state = ebpf_check_switches(self, &(uint32_t){ 0 });
	if (!result || result == before)
		return NULL;
	return result == -ENETDOWN ?
		       "kprobes have been switched off in debugfs, so their hits are neither seen nor counted until they are on again" :
		       "kernel.ftrace_enabled has been set to 0, so the hits of functions are neither seen nor counted until it is 1 again";
}
