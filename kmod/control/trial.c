// SPDX-License-Identifier: GPL-2.0
/* A dry run: finds the refusals that only arming would bring, and changes no traced code. */
#include <linux/kprobes.h>

#include "abi/exit.h"
#include "control/control.h"
#include "source/source.h"

/* Only registering decodes the function and consults the blacklist. A disabled one stays unarmed. */
static int try_kprobe(unsigned long address)
{
	struct kprobe kprobe = { .addr = (kprobe_opcode_t *)address,
				 .flags = KPROBE_FLAG_DISABLED };
	int error = register_kprobe(&kprobe);

	if (error)
		return kprobe_error(error);
	kprobe_remove(&kprobe);
	return kprobe_removal_commit();
}

static int try_plan(struct plan *plan, bool *holds_switch)
{
	u32 source = plan->spec->source;
	bool takes_kprobe = source == TAPLINE_SOURCE_KPROBE ||
			    (source == TAPLINE_SOURCE_EXIT && tapline_plan_fallback(plan->spec));
	struct site_key key;
	int error = plan_locate(plan, NULL, &key);

	if (error)
		return error == -ENODEV && plan->spec->flags & TAPLINE_PLAN_WAIT ? 0 : error;
	if (!*holds_switch && (key.source->needs_ftrace_on || source == TAPLINE_SOURCE_ENTRY)) {
		error = ftrace_switch_hold();
		*holds_switch = !error;
	}
	/* Arming leaves an optional plan out rather than fail, and there can be thousands. */
	if (error || !takes_kprobe || plan->spec->flags & TAPLINE_PLAN_OPTIONAL)
		return error;
	return try_kprobe(key.address);
}

int owner_try(struct owner *owner, struct plan **culprit)
{
	bool holds_switch = false;
	struct plan *plan;
	int error = 0;

	*culprit = NULL;
	list_for_each_entry(plan, &owner->plans, owner_node) {
		mutex_lock(&control_lock);
		if (plan->state == TAPLINE_STATE_IDLE)
			error = fatal_signal_pending(current) ? -EINTR :
								try_plan(plan, &holds_switch);
		mutex_unlock(&control_lock);
		if (error) {
			*culprit = plan;
			break;
		}
		cond_resched();
	}
	mutex_lock(&control_lock);
	if (holds_switch)
		ftrace_switch_release();
	ftrace_switch_commit();
	mutex_unlock(&control_lock);
	return error;
}
