// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/hashtable.h>
#include <linux/rculist.h>

#include "control/control.h"
#include "source/source.h"

static DEFINE_HASHTABLE(sites, 10);
static LIST_HEAD(retired_sites);

/* What sites_commit() has to do. */
static const struct source *changed_sources[TAPLINE_SOURCE_COUNT];
static bool must_wait_for_hits;
static bool must_wait_for_tracepoints;

/* Hits that RCU cannot see. */
static DEFINE_PER_CPU(unsigned int, idle_hits);

/* Context: the idle task, or an interrupt of it. */
bool site_enter_idle(void)
{
	if (rcu_is_watching())
		return false;
	this_cpu_inc(idle_hits);
	/* Either wait_for_hits() sees the count, or this hit sees the lists as they are now. */
	smp_mb();
	return true;
}

void site_leave_idle(bool entered)
{
	if (!entered)
		return;
	/* Orders the hit before the count that lets wait_for_hits() go on. */
	smp_mb();
	this_cpu_dec(idle_hits);
}

void wait_for_hits(void)
{
	int cpu;

	synchronize_rcu();
	/* A CPU that is coming or going runs traced code that RCU ignores. Let it get there. */
	cpus_read_lock();
	cpus_read_unlock();
	for_each_possible_cpu(cpu)
		/* Pairs with the barriers in site_enter_idle() and site_leave_idle(). */
		while (smp_load_acquire(per_cpu_ptr(&idle_hits, cpu)))
			usleep_range(20, 100);
}

static void fire_each_plan(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct site *site = container_of(tap, struct site, fan_out);
	const struct program *program;

	list_for_each_entry_lockless(program, &site->plans, site_node)
		program->tap.fire(&program->tap, frame, caller);
}

static void pass_registers_to_each_plan(const struct tap *tap, u64 word1, u64 word2, u64 word3,
					u64 word4)
{
	const struct site *site = container_of(tap, struct site, fan_out);
	const struct program *program;

	list_for_each_entry_lockless(program, &site->plans, site_node)
		program->tap.fire_registers(&program->tap, word1, word2, word3, word4);
}

/* Whichever of the two a hit finds, a plan that stays gets it exactly once. */
static void choose_tap(struct site *site)
{
	const struct plan *only = NULL;

	if (site->plan_count == 1)
		only = list_first_entry(&site->plans, struct plan, program.site_node);
	if (site->key.source->plans_changed)
		site->key.source->plans_changed(site, only);
	rcu_assign_pointer(site->tap, only ? &only->program.tap : &site->fan_out);
}

/* A site that lost its hook and could not get another has no route, and takes no more plans. */
static struct site *find_site(const struct site_key *key)
{
	struct site *site;

	hash_for_each_possible(sites, site, node, key->address)
		if (site->route != TAPLINE_ROUTE_NONE && !memcmp(&site->key, key, sizeof(*key)))
			return site;
	return NULL;
}

static int hook_site(struct site *site, const struct plan *first)
{
	const struct source *source = site->key.source;
	int error = source->needs_ftrace_on ? ftrace_switch_hold() : 0;

	if (error)
		return error;
	error = source->hook(site, first);
	if (error && source->needs_ftrace_on)
		ftrace_switch_release();
	return error;
}

static struct site *create_site(const struct site_key *key, const struct plan *first)
{
	struct site *site = kzalloc(key->source->site_size, GFP_KERNEL);
	int error;

	if (!site)
		return ERR_PTR(-ENOMEM);
	site->key = *key;
	site->fan_out = (struct tap){ fire_each_plan, pass_registers_to_each_plan };
	INIT_LIST_HEAD(&site->plans);
	choose_tap(site);
	error = hook_site(site, first);
	if (error) {
		kprobe_switch_release(site);
		kfree(site);
		return ERR_PTR(error);
	}
	hash_add(sites, &site->node, key->address);
	changed_sources[first->spec->source] = key->source;
	return site;
}

static u64 missed_by(struct site *site)
{
	/* Nothing counts the hits while kprobes are off, so each such time counts as one. */
	return kprobe_switch_outages(site) +
	       (site->key.source->missed ? site->key.source->missed(site) : 0);
}

int site_attach(struct plan *plan, const struct site_key *key)
{
	struct site *site;

	lockdep_assert_held(&control_lock);
	site = find_site(key);
	if (site && site->needs_kprobes && kprobe_switch_test())
		return -ENETDOWN;
	site = site ?: create_site(key, plan);
	if (IS_ERR(site))
		return PTR_ERR(site);
	plan->program.site = site;
	plan->missed_before = missed_by(site);
	list_add_tail_rcu(&plan->program.site_node, &site->plans);
	site->plan_count++;
	choose_tap(site);
	return 0;
}

/* plan->program.site stays as it is, for the hits that are still running. */
void site_detach(struct plan *plan)
{
	struct site *site = plan->program.site;

	lockdep_assert_held(&control_lock);
	plan->missed = site_missed(plan);
	plan->last_route = site->route;
	list_del_rcu(&plan->program.site_node);
	site->plan_count--;
	choose_tap(site);
	must_wait_for_hits = true;
	if (site->plan_count)
		return;
	site->key.source->unhook(site);
	if (site->key.source->needs_ftrace_on)
		ftrace_switch_release();
	kprobe_switch_release(site);
	hash_del(&site->node);
	list_add(&site->retired_node, &retired_sites);
	changed_sources[plan->spec->source] = site->key.source;
	must_wait_for_tracepoints |= site->key.source->hooks_by_name;
}

int sites_commit(void)
{
	struct site *site, *next;
	int error = 0;

	lockdep_assert_held(&control_lock);
	for (int i = 0; i < TAPLINE_SOURCE_COUNT; i++) {
		const struct source *source = changed_sources[i];

		if (source && source->commit)
			error = source->commit() ?: error;
		changed_sources[i] = NULL;
	}
	kprobe_switch_commit();
	ftrace_switch_commit();
	/* Newer kernels enter a probe preemptibly, and so outside what synchronize_rcu() awaits. */
	if (must_wait_for_tracepoints)
		tracepoint_synchronize_unregister();
	if (must_wait_for_hits)
		wait_for_hits();
	must_wait_for_hits = false;
	must_wait_for_tracepoints = false;
	list_for_each_entry_safe(site, next, &retired_sites, retired_node)
		kfree(site);
	INIT_LIST_HEAD(&retired_sites);
	return error;
}

u64 site_missed(const struct plan *plan)
{
	if (plan->state != TAPLINE_STATE_ARMED)
		return plan->missed;
	return plan->missed + missed_by(plan->program.site) - plan->missed_before;
}

void site_count_missed(const struct site *site)
{
	const struct program *program;

	preempt_disable_notrace();
	list_for_each_entry_lockless(program, &site->plans, site_node) {
		if (program_wants_current(program))
			program_count(program, lost[TAPLINE_LOSS_MISSED]);
		else
			program_count(program, filtered);
	}
	preempt_enable_notrace();
}
