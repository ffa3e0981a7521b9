// SPDX-License-Identifier: GPL-2.0
/*
 * Points functions at the trampoline, with ftrace's direct calls. Registering is slow, so the sites
 * of a batch share an ops, as a group. The kernel cannot change a direct ops's functions, so a
 * group that loses some is replaced by a new one, and a plain ops bridges the gap between the two.
 */
#include "control/control.h"
#include "retry.h"
#include "source/exit/exit.h"

struct direct_group {
	struct ftrace_ops ops;
	struct list_head sites;
	struct list_head node;
	unsigned long trampoline;
	bool is_broken; /* it has lost a site, or one of them needs the other trampoline */
};

static LIST_HEAD(groups);
/* The kernel may still be reading the ops of these. */
static LIST_HEAD(dead_groups);
static LIST_HEAD(waiting_sites);
static struct ftrace_ops bridge;

static unsigned long hook_of(const struct exit_site *self)
{
	return self->body.address - MCOUNT_INSN_SIZE;
}

static unsigned long trampoline_of(const struct exit_site *self)
{
	if (self->is_plain && !rcu_access_pointer(self->rider))
		return (unsigned long)tapline_trampoline;
	return (unsigned long)tapline_trampoline_general;
}

bool direct_hook(struct exit_site *self)
{
	if (!pin_take() || !calls_add_site(self))
		return false;
	self->site.route = TAPLINE_ROUTE_TRAMPOLINE;
	list_add_tail(&self->group_node, &waiting_sites);
	return true;
}

void direct_unhook(struct exit_site *self)
{
	calls_remove_site(self);
	list_del_init(&self->group_node);
	if (self->group)
		self->group->is_broken = true;
}

static struct exit_site *carrier_at(unsigned long hook)
{
	return calls_find_site(hook + MCOUNT_INSN_SIZE);
}

/* Whether nothing but the end of its run, or of its function, can detach it. */
static bool stays_with_function(const struct plan *plan)
{
	const struct tapline_place *places = tapline_plan_places(plan->spec);

	for (unsigned int i = 1; i < plan->spec->place_count; i++)
		if (*plan_string(plan, places[i].module) &&
		    strcmp(plan_string(plan, places[i].module), plan_string(plan, places->module)))
			return false;
	return plan->owner->kind == TAPLINE_OWNER_PROCESS;
}

/*
 * An entry could not move between two hooks without a call that both or neither would report. So
 * it rides only with an exit of its own run, which it will not outlast.
 */
bool direct_can_carry(const struct plan *entry, unsigned long hook)
{
	const struct exit_site *self = carrier_at(hook);
	const struct plan *plan;

	if (!self)
		return false;
	list_for_each_entry(plan, &self->site.plans, program.site_node)
		if (plan->owner == entry->owner && stays_with_function(plan))
			return true;
	return false;
}

static void set_rider(struct exit_site *self, struct site *rider)
{
	rcu_assign_pointer(self->rider, rider);
	if (self->group && self->group->trampoline != trampoline_of(self))
		self->group->is_broken = true;
}

void direct_add_rider(struct site *rider)
{
	set_rider(carrier_at(rider->key.address), rider);
}

bool direct_carries(const struct site *rider)
{
	const struct exit_site *self = carrier_at(rider->key.address);

	return self && rcu_access_pointer(self->rider) == rider;
}

void direct_remove_rider(struct site *rider)
{
	if (direct_carries(rider))
		set_rider(carrier_at(rider->key.address), NULL);
}

static unsigned int count_sites(const struct list_head *sites)
{
	const struct list_head *node;
	unsigned int count = 0;

	list_for_each(node, sites)
		count++;
	return count;
}

/* To the first @count of the sites, which must not be 0: an empty filter means every function. */
static int set_filter(struct ftrace_ops *ops, const struct list_head *sites, unsigned int count)
{
	unsigned long *hooks = kvmalloc_array(count, sizeof(*hooks), GFP_KERNEL | __GFP_NOFAIL);
	const struct exit_site *self = list_first_entry(sites, struct exit_site, group_node);
	int error;

	/* Before 6.10 it can fail all the same, for a task that is being killed. */
	if (!hooks)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++, self = list_next_entry(self, group_node))
		hooks[i] = hook_of(self);
	error = retry_on_enomem(ftrace_set_filter_ips(ops, hooks, count, 0, 1));
	kvfree(hooks);
	return error;
}

/* Context: any. It does what a direct ops does on a function that has other ops too. */
static void cross_bridge(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			 struct ftrace_regs *regs)
{
	compat_set_direct_caller(regs, (unsigned long)tapline_trampoline_general);
}

/* How many calls a gap hides cannot be known, but it must not pass unnoticed. */
static void note_gap(struct exit_site *self)
{
	struct site *rider = rcu_dereference_raw(self->rider);

	atomic64_inc(&self->missed);
	if (rider)
		entry_note_gap(rider);
}

static bool open_bridge(const struct list_head *sites, const struct ftrace_ops *direct)
{
	struct exit_site *self;

	bridge.func = cross_bridge;
	bridge.flags = direct->flags & FTRACE_OPS_FL_SAVE_REGS;
	/* The private entry code that x86-64 would make for it leaves direct calls out. */
	if (IS_ENABLED(CONFIG_X86_64))
		bridge.trampoline = direct->trampoline;
	if (!set_filter(&bridge, sites, count_sites(sites)) && !register_ftrace_function(&bridge))
		return true;
	list_for_each_entry(self, sites, group_node)
		note_gap(self);
	return false;
}

/* Their other sites wait for a new group. Returns whether the bridge is serving those. */
static bool dissolve_broken_groups(void)
{
	struct direct_group *group, *next, *any = NULL;
	LIST_HEAD(survivors);
	bool bridged;

	list_for_each_entry(group, &groups, node) {
		if (!group->is_broken)
			continue;
		list_splice_init(&group->sites, &survivors);
		any = group;
	}
	bridged = !list_empty(&survivors) && open_bridge(&survivors, &any->ops);
	list_splice(&survivors, &waiting_sites);
	list_for_each_entry_safe(group, next, &groups, node) {
		if (!group->is_broken)
			continue;
		compat_unregister_direct(&group->ops, group->trampoline);
		list_move(&group->node, &dead_groups);
	}
	return bridged;
}

static void move_waiting_sites(unsigned int count, struct list_head *to, struct direct_group *group)
{
	while (count--) {
		struct exit_site *self = list_first_entry(&waiting_sites, struct exit_site,
							  group_node);

		/* It was being served, and its calls in flight will return unseen. */
		if (self->group && !group)
			note_gap(self);
		self->group = group;
		list_move_tail(&self->group_node, to);
	}
}

/* Of the first @count waiting sites. -EBUSY means that one of their functions is taken. */
static int form_group(unsigned int count)
{
	struct direct_group *group = kzalloc(sizeof(*group), GFP_KERNEL | __GFP_NOFAIL);
	int error;

	INIT_LIST_HEAD(&group->sites);
	group->trampoline =
		trampoline_of(list_first_entry(&waiting_sites, struct exit_site, group_node));
	error = set_filter(&group->ops, &waiting_sites, count) ?:
			retry_on_enomem(compat_register_direct(&group->ops, group->trampoline));
	list_add(&group->node, error ? &dead_groups : &groups);
	if (!error)
		move_waiting_sites(count, &group->sites, group);
	return error;
}

/* Returns how many waiting sites need that trampoline, and puts them first. */
static unsigned int gather_sites(const char *trampoline)
{
	struct exit_site *self, *next;
	LIST_HEAD(gathered);
	unsigned int count;

	list_for_each_entry_safe(self, next, &waiting_sites, group_node)
		if (trampoline_of(self) == (unsigned long)trampoline)
			list_move_tail(&self->group_node, &gathered);
	count = count_sites(&gathered);
	list_splice(&gathered, &waiting_sites);
	return count;
}

/* The kernel does not say which function is taken, so halve a group until it is accepted. */
static int form_groups(unsigned int left, struct list_head *refused)
{
	unsigned int count = left;
	int failure = 0;

	while (left) {
		int error = form_group(count);

		if (error == -EBUSY && count > 1) {
			count /= 2;
			continue;
		}
		if (error)
			move_waiting_sites(count, refused, NULL);
		if (error && error != -EBUSY)
			failure = error;
		left -= count;
		count = left;
	}
	return failure;
}

static int fall_back(struct list_head *refused)
{
	struct exit_site *self, *next;
	int error = 0;

	list_for_each_entry_safe(self, next, refused, group_node) {
		calls_remove_site(self);
		list_del_init(&self->group_node);
		self->fallback_reason = TAPLINE_FALLBACK_BUSY;
		error = kretprobe_hook(self) ?: error;
	}
	return error;
}

static void free_dead_groups(void)
{
	struct direct_group *group, *next;

	if (list_empty(&dead_groups))
		return;
	/* Even an ops that was refused may have been on the kernel's list for a moment. */
	wait_for_hits();
	list_for_each_entry_safe(group, next, &dead_groups, node) {
		ftrace_free_filter(&group->ops);
		kfree(group);
	}
	INIT_LIST_HEAD(&dead_groups);
}

int direct_commit(void)
{
	bool bridged = dissolve_broken_groups();
	LIST_HEAD(refused);
	int error = form_groups(gather_sites(tapline_trampoline), &refused);

	error = form_groups(count_sites(&waiting_sites), &refused) ?: error;
	if (bridged)
		unregister_ftrace_function(&bridge);
	function_clear_ops(&bridge);
	error = fall_back(&refused) ?: error;
	/* Its wait also ends the hits of riders whose exit is gone. */
	free_dead_groups();
	if (list_empty(&groups))
		pin_release();
	return error;
}
