// SPDX-License-Identifier: GPL-2.0
/* The lives of owners and their plans. */
#include <linux/security.h>

#include "run/clock.h"
#include "control/control.h"
#include "device/cost/cost.h"
#include "run/check.h"
#include "source/source.h"

DEFINE_MUTEX(control_lock);
LIST_HEAD(all_plans);
LIST_HEAD(all_owners);

static const struct source *const sources[TAPLINE_SOURCE_COUNT] = {
	[TAPLINE_SOURCE_TRACEPOINT] = &tracepoint_source,
	[TAPLINE_SOURCE_ENTRY] = &entry_source,
	[TAPLINE_SOURCE_EXIT] = &exit_source,
	[TAPLINE_SOURCE_KPROBE] = &kprobe_source,
	[TAPLINE_SOURCE_EVENT] = &event_source,
	[TAPLINE_SOURCE_WAIT] = &wait_source,
	[TAPLINE_SOURCE_UPROBE] = &uprobe_source,
	[TAPLINE_SOURCE_URETPROBE] = &uretprobe_source,
	[TAPLINE_SOURCE_PROFILE] = &profile_source,
	[TAPLINE_SOURCE_MARKER] = &marker_source,
};

static const struct source *usual_source(const struct tapline_plan *spec)
{
	if (spec->source == TAPLINE_SOURCE_EVENT && spec->flags & TAPLINE_PLAN_SYSTEM_CALL)
		return &syscall_source;
	return sources[spec->source];
}

void owner_register(struct owner *owner)
{
	INIT_LIST_HEAD(&owner->plans);
	mutex_lock(&control_lock);
	if (list_empty(&all_owners))
		clock_choose();
	list_add_tail(&owner->node, &all_owners);
	mutex_unlock(&control_lock);
}

void owner_unregister(struct owner *owner)
{
	owner_disarm(owner, NULL);
	while (!list_empty(&owner->plans)) {
		plan_destroy(list_first_entry(&owner->plans, struct plan, owner_node));
		cond_resched();
	}
	mutex_lock(&control_lock);
	list_del(&owner->node);
	mutex_unlock(&control_lock);
	scope_clear(&owner->scope);
}

static int enlist(struct plan *plan)
{
	static u64 last_serial;
	struct site_key key;
	int error;

	lockdep_assert_held(&control_lock);
	if (plan->owner->plan_count >= TAPLINE_MAX_PLANS)
		return -ENOSPC;
	error = plan_locate(plan, NULL, &key);
	if (error && !(error == -ENODEV && plan->spec->flags & TAPLINE_PLAN_WAIT))
		return error;
	plan->serial = ++last_serial;
	plan->owner->plan_count++;
	list_add_tail(&plan->owner_node, &plan->owner->plans);
	list_add_tail(&plan->node, &all_plans);
	return 0;
}

static int check_request(const struct plan_request *request)
{
	/* Any plan can read any kernel memory, as a kprobe event can. */
	if (security_locked_down(LOCKDOWN_KPROBES))
		return -EACCES;
	if (request->id == TAPLINE_RECORD_TASK)
		return -EINVAL;
	return plan_check(request->spec, request->spec_size);
}

struct plan *plan_create(struct owner *owner, const struct plan_request *request)
{
	struct plan *plan = NULL;
	int error = check_request(request);

	if (error)
		goto free_spec;
	plan = kzalloc(sizeof(*plan), GFP_KERNEL);
	if (!plan) {
		error = -ENOMEM;
		goto free_spec;
	}
	plan->spec = request->spec;
	plan->program.header.id = request->id;
	plan->owner = owner;
	plan->program.scope = &owner->scope;
	plan->sink = request->sink;
	plan->by_name = request->by_name;
	plan->in_any_module = plan->spec->flags & TAPLINE_PLAN_ANY_MODULE;
	plan->source = request->source ?: usual_source(plan->spec);
	plan->program.frame_ops = &plan->source->frame_ops;
	plan->program.write = plan->sink->write;

	error = program_init(&plan->program, plan->spec);
	if (!error && plan->source->prepare)
		error = plan->source->prepare(plan);
	if (error)
		goto free_program;
	error = plan->sink->open(&plan->program, request->config);
	if (error)
		goto unprepare;
	/* A sink with no write() has no hits. */
	if (plan->sink->write)
		error = program_compile(&plan->program, plan->sink->generate, !owner->is_timed);
	if (!error && plan->sink->compiled)
		plan->sink->compiled(&plan->program);
	if (!error && owner->is_timed)
		error = timer_attach(&plan->program);

	mutex_lock(&control_lock);
	error = error ?: enlist(plan);
	mutex_unlock(&control_lock);
	if (!error)
		return plan;

	timer_detach(&plan->program);
	if (plan->sink->close)
		plan->sink->close(&plan->program);
unprepare:
	if (plan->source->unprepare)
		plan->source->unprepare(plan);
free_program:
	program_free(&plan->program);
	kfree(plan);
free_spec:
	kvfree(request->spec);
	return ERR_PTR(error);
}

void plan_destroy(struct plan *plan)
{
	mutex_lock(&control_lock);
	list_del(&plan->node);
	list_del(&plan->owner_node);
	plan->owner->plan_count--;
	mutex_unlock(&control_lock);

	timer_detach(&plan->program);
	if (plan->sink->close)
		plan->sink->close(&plan->program);
	if (plan->source->unprepare)
		plan->source->unprepare(plan);
	program_free(&plan->program);
	kvfree(plan->spec);
	kfree(plan);
}

void plan_read_counters(const struct plan *plan, struct tapline_plan_counters *total)
{
	*total = (struct tapline_plan_counters){ .lost[TAPLINE_LOSS_MISSED] = site_missed(plan) };
	program_add_counters(&plan->program, total);
}

u64 owner_lost(const struct owner *owner)
{
	struct tapline_plan_counters counters;
	const struct plan *plan;
	u64 lost = 0;

	mutex_lock(&control_lock);
	list_for_each_entry(plan, &owner->plans, owner_node) {
		plan_read_counters(plan, &counters);
		for (int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
			lost += counters.lost[cause];
	}
	mutex_unlock(&control_lock);
	return lost;
}
