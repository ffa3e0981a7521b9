// SPDX-License-Identifier: GPL-2.0
/* What is attached, whoever owns it. */
#include "device/device.h"
#include "source/source.h"

static void describe(const struct plan *plan, struct tapline_plan_status *status)
{
	memset(status, 0, sizeof(*status));
	status->serial = plan->serial;
	status->id = plan->program.header.id;
	status->source = plan->spec->source;
	status->state = plan->state;
	status->error = plan->error;
	status->owner_kind = plan->owner->kind;
	status->owner_pid = pid_vnr(plan->owner->pid);
	status->route = plan->last_route;
	if (plan->state == TAPLINE_STATE_ARMED) {
		status->route = plan->program.site->route;
		status->fallback_reason = exit_fallback(plan);
		status->site_plans = plan->program.site->plan_count;
	}
	status->is_compiled = !!plan->program.native;
	plan_read_counters(plan, &status->counters);
	strscpy(status->sink, plan->sink->name, sizeof(status->sink));
	strscpy(status->owner_name, plan->owner->name, sizeof(status->owner_name));
}

static int lock_for(const struct tapline_status *request)
{
	if (request->flags & TAPLINE_STATUS_NOWAIT)
		return mutex_trylock(&control_lock) ? 0 : -EAGAIN;
	return mutex_lock_killable(&control_lock);
}

int status_list(struct session *session, void *argument)
{
	struct tapline_status *request = argument;
	struct tapline_plan_status __user *entries = u64_to_user_ptr(request->entries);
	struct tapline_plan_status status;
	const struct plan *plan;
	u32 count = 0;
	int error;

	if (request->flags & ~(TAPLINE_STATUS_OWN | TAPLINE_STATUS_NOWAIT))
		return -EINVAL;
	error = lock_for(request);
	if (error)
		return error;
	list_for_each_entry(plan, &all_plans, node) {
		if (count == request->count || error)
			break;
		if (plan->serial <= request->after ||
		    (request->flags & TAPLINE_STATUS_OWN && plan->owner != &session->owner))
			continue;
		describe(plan, &status);
		if (copy_to_user(&entries[count++], &status, sizeof(status)))
			error = -EFAULT;
		cond_resched();
	}
	mutex_unlock(&control_lock);
	request->count = count;
	return error;
}

static int copy_plan(const struct plan *plan, struct tapline_fetch_plan *request)
{
	u32 room = request->plan_size;

	request->plan_size = tapline_plan_size(plan->spec);
	if (request->plan_size > room)
		return -ENOSPC;
	return copy_to_user(u64_to_user_ptr(request->plan), plan->spec, request->plan_size) ?
		       -EFAULT :
		       0;
}

int status_fetch_plan(struct session *session, void *argument)
{
	struct tapline_fetch_plan *request = argument;
	const struct plan *plan;
	int error = mutex_lock_killable(&control_lock);

	if (error)
		return error;
	error = -ENOENT;
	list_for_each_entry(plan, &all_plans, node) {
		if (plan->serial == request->serial) {
			error = copy_plan(plan, request);
			break;
		}
	}
	mutex_unlock(&control_lock);
	return error;
}
