// SPDX-License-Identifier: GPL-2.0
/* Plans' states: as their owners arm and disarm them, and as modules come and go. */
#include <linux/security.h>

#include "control/control.h"
#include "source/source.h"

static void set_state(struct plan *plan, enum tapline_plan_state state, int error)
{
	plan->state = state;
	plan->error = error;
}

static int attach(struct plan *plan, struct module *coming)
{
	struct site_key key;
	int error;

	/* The plan may be older than the lockdown. */
	if (security_locked_down(LOCKDOWN_KPROBES))
		return -EACCES;
	error = plan_locate(plan, coming, &key) ?: site_attach(plan, &key);
	if (!error)
		set_state(plan, TAPLINE_STATE_ARMED, 0);
	return error;
}

static void detach(struct plan *plan, enum tapline_plan_state state, int error)
{
	if (plan->state == TAPLINE_STATE_ARMED)
		site_detach(plan);
	set_state(plan, state, error);
}

static int arm_plan(struct plan *plan)
{
	int error = attach(plan, NULL);

	if (error == -ENODEV && plan->spec->flags & TAPLINE_PLAN_WAIT)
		set_state(plan, TAPLINE_STATE_PENDING, 0);
	else if (error && plan->spec->flags & TAPLINE_PLAN_OPTIONAL)
		set_state(plan, TAPLINE_STATE_FAILED, error);
	else
		return error;
	return 0;
}

/*
 * Plans are hooked and unhooked in rounds. Those of the first patch the kernel's text one by one,
 * which is slow. The others wait for one commit, and an entry follows the exit that it may ride with.
 */
enum round {
	ROUND_SLOW,
	ROUND_EXITS,
	ROUND_ENTRIES,
	ROUNDS
};

static enum round round_of(const struct plan *plan)
{
	if (plan->source == &entry_source)
		return ROUND_ENTRIES;
	return plan->source == &exit_source && exit_is_batched(plan) ? ROUND_EXITS : ROUND_SLOW;
}

/* Only a process has many plans, and its session's lock keeps their list as it is meanwhile. */
static void let_others_in(const struct owner *owner, enum round round)
{
	bool unlocks = round == ROUND_SLOW && owner->kind == TAPLINE_OWNER_PROCESS;

	if (unlocks)
		mutex_unlock(&control_lock);
	cond_resched();
	if (unlocks)
		mutex_lock(&control_lock);
}

static void detach_in_round(struct owner *owner, enum round round, const struct plan *only,
			    bool only_arming)
{
	struct plan *plan;

	list_for_each_entry(plan, &owner->plans, owner_node) {
		bool was_armed = plan->state == TAPLINE_STATE_ARMED;

		if (round_of(plan) != round || (only && plan != only) ||
		    (only_arming && !plan->is_arming))
			continue;
		detach(plan, TAPLINE_STATE_IDLE, 0);
		plan->is_arming = false;
		if (was_armed)
			let_others_in(owner, round);
	}
}

static void detach_plans(struct owner *owner, const struct plan *only, bool only_arming)
{
	detach_in_round(owner, ROUND_ENTRIES, only, only_arming);
	detach_in_round(owner, ROUND_EXITS, only, only_arming);
	sites_commit();
	detach_in_round(owner, ROUND_SLOW, only, only_arming);
	sites_commit();
}

static bool awaits_arming(const struct plan *plan, const struct plan *only)
{
	return (!only || plan == only) && plan->state == TAPLINE_STATE_IDLE;
}

static int arm_round(struct owner *owner, enum round round, struct arming *arming)
{
	struct plan *plan;

	list_for_each_entry(plan, &owner->plans, owner_node) {
		int error;

		if (round_of(plan) != round || !awaits_arming(plan, arming->only))
			continue;
		/* One plan is quick, and its caller may be a module or tracefs, with no retry. */
		if (!arming->only && signal_pending(current))
			return -EINTR;
		if (round == ROUND_SLOW && arming->pause_time && arming->has_advanced &&
		    ktime_get_ns() > arming->pause_time)
			return -EINPROGRESS;
		plan->is_arming = true;
		arming->has_advanced = true;
		error = arm_plan(plan);
		if (error)
			arming->culprit = plan;
		/* Whoever gets the lock next must not be left a commit that can fail. */
		if (!error && round == ROUND_SLOW)
			error = sites_commit();
		if (error)
			return error;
		let_others_in(owner, round);
	}
	return 0;
}

int owner_arm_some(struct owner *owner, struct arming *arming)
{
	struct plan *plan;
	int error = 0;

	mutex_lock(&control_lock);
	for (enum round round = 0; round < ROUNDS && !error; round++)
		error = arm_round(owner, round, arming);
	error = error ?: sites_commit();
	if (error && error != -EINPROGRESS)
		detach_plans(owner, NULL, true);
	list_for_each_entry(plan, &owner->plans, owner_node) {
		arming->left += awaits_arming(plan, arming->only);
		plan->is_arming &= error == -EINPROGRESS;
	}
	mutex_unlock(&control_lock);
	return error;
}

int owner_arm(struct owner *owner, struct plan *only)
{
	return owner_arm_some(owner, &(struct arming){ .only = only });
}

void owner_disarm(struct owner *owner, struct plan *only)
{
	mutex_lock(&control_lock);
	detach_plans(owner, only, false);
	mutex_unlock(&control_lock);
}

/* One notice for each state that some of the owner's plans in the batch are now in. */
static void notify_owner(struct owner *owner, const struct module *module, bool init_only)
{
	for (u32 state = TAPLINE_STATE_ARMED; state <= TAPLINE_STATE_FAILED; state++) {
		struct tapline_module_notice notice = { .state = state, .init_only = init_only };
		struct plan *plan;

		list_for_each_entry(plan, &owner->plans, owner_node) {
			if (!plan->in_batch || plan->state != state || notice.count++)
				continue;
			notice.id = plan->program.header.id;
			notice.error = plan->error;
		}
		if (!notice.count)
			continue;
		notice.monotonic = ktime_get_mono_fast_ns();
		strscpy(notice.module, module->name, sizeof(notice.module));
		owner->notify(owner, &notice);
	}
}

static void end_batch(const struct module *module, bool init_only)
{
	struct owner *owner;
	struct plan *plan;

	list_for_each_entry(owner, &all_owners, node)
		if (owner->notify)
			notify_owner(owner, module, init_only);
	list_for_each_entry(plan, &all_plans, node)
		plan->in_batch = false;
}

static bool awaits_module(const struct plan *plan)
{
	return plan->state == TAPLINE_STATE_PENDING ||
	       (plan->state == TAPLINE_STATE_GONE && !(plan->spec->flags & TAPLINE_PLAN_ONE_LOAD));
}

static void attach_to_module(struct plan *plan, struct module *module)
{
	int error = attach(plan, module);

	/* With -ENODEV, it needs some other module too. */
	plan->in_batch = error != -ENODEV;
	if (error && plan->in_batch)
		set_state(plan, error == -ESTALE ? TAPLINE_STATE_STALE : TAPLINE_STATE_FAILED,
			  error);
}

static void follow_module(struct module *module)
{
	struct plan *plan;
	int error;

	for (enum round round = 0; round < ROUNDS; round++)
		list_for_each_entry(plan, &all_plans, node)
			if (round_of(plan) == round && awaits_module(plan) &&
			    plan_needs_module(plan, module))
				attach_to_module(plan, module);
	error = sites_commit();
	if (error) {
		list_for_each_entry(plan, &all_plans, node)
			if (plan->in_batch && plan->state == TAPLINE_STATE_ARMED)
				detach(plan, TAPLINE_STATE_FAILED, error);
		sites_commit();
	}
	end_batch(module, false);
}

static void leave_module(const struct module *module, bool init_only)
{
	struct plan *plan;

	list_for_each_entry(plan, &all_plans, node) {
		bool armed = plan->state == TAPLINE_STATE_ARMED;

		if (plan->state == TAPLINE_STATE_IDLE || plan->state == TAPLINE_STATE_PENDING ||
		    !plan_needs_module(plan, module))
			continue;
		if (init_only && !(armed && plan_needs_init_of(plan, module)))
			continue;
		plan->in_batch = armed;
		detach(plan, TAPLINE_STATE_GONE, 0);
	}
	sites_commit();
	end_batch(module, init_only);
}

static int module_arrives(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_GOING)
		return NOTIFY_DONE;
	/* LIVE serves plans armed just after COMING, when the module could not be found by name. */
	mutex_lock(&control_lock);
	follow_module(module);
	if (state == MODULE_STATE_LIVE)
		leave_module(module, true);
	mutex_unlock(&control_lock);
	return NOTIFY_DONE;
}

static int module_departs(struct notifier_block *block, unsigned long state, void *module)
{
	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	mutex_lock(&control_lock);
	leave_module(module, false);
	mutex_unlock(&control_lock);
	return NOTIFY_DONE;
}

/* Jump labels, static calls, tracepoints and kprobes must know the module whenever we hook it. */
static struct notifier_block arrival = { .notifier_call = module_arrives, .priority = INT_MIN };
static struct notifier_block departure = { .notifier_call = module_departs, .priority = INT_MAX };

int arm_init(void)
{
	int error = register_module_notifier(&departure);

	if (error)
		return error;
	error = register_module_notifier(&arrival);
	if (error)
		unregister_module_notifier(&departure);
	return error;
}

void arm_exit(void)
{
	unregister_module_notifier(&arrival);
	unregister_module_notifier(&departure);
}
