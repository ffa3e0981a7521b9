// SPDX-License-Identifier: GPL-2.0
/* Samples, from a timer on each CPU. The frame is the struct pt_regs of what it interrupted. */
#include <linux/cpu.h>
#include <linux/sched/isolation.h>
#include <linux/tick.h>
#include <asm/irq_regs.h>

#include "compat/timers.h"
#include "control/control.h"
#include "run/value.h"
#include "source/source.h"

/* Also on PREEMPT_RT, it must run in the interrupt. */
#define TIMER_MODE HRTIMER_MODE_REL_PINNED_HARD

struct sample_timer {
	struct hrtimer timer;
	struct profile_site *site;
	unsigned int cpu;
};

struct profile_site {
	struct site site;
	struct sample_timer __percpu *timers;
	ktime_t period;
	struct hlist_node hotplug;
};

static int hotplug_state;

/* Context: the timer's interrupt. */
static enum hrtimer_restart take_sample(struct hrtimer *timer)
{
	const struct sample_timer *self = container_of(timer, struct sample_timer, timer);
	struct pt_regs *regs = get_irq_regs();

	/* The kernel moves the timers of a CPU that goes down while the site is being unhooked. */
	if (self->cpu != smp_processor_id())
		return HRTIMER_NORESTART;
	if (regs)
		site_fire(&self->site->site, (const u64 *)regs, 0);
	hrtimer_forward_now(timer, self->site->period);
	return HRTIMER_RESTART;
}

static bool is_sampled(const struct profile_site *self, unsigned int cpu)
{
	bool is_housekeeper;

	if (self->site.key.scope)
		return cpumask_test_cpu(cpu, self->site.key.scope->cpus);
	/* Since Linux 7.0, a change to an isolated cpuset frees the mask. */
	rcu_read_lock();
	is_housekeeper = housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN);
	rcu_read_unlock();
	return is_housekeeper && !tick_nohz_full_cpu(cpu);
}

/* On the timer's own CPU. It may be running already. */
static void start_timer(void *site)
{
	struct profile_site *self = site;

	hrtimer_start(&this_cpu_ptr(self->timers)->timer, self->period, TIMER_MODE);
}

/* These two run on that CPU, and never beside the adding or removing of an instance. */
static int cpu_came_online(unsigned int cpu, struct hlist_node *node)
{
	struct profile_site *self = container_of(node, struct profile_site, hotplug);

	return is_sampled(self, cpu) ? smp_call_function_single(cpu, start_timer, self, true) : 0;
}

static int cpu_goes_offline(unsigned int cpu, struct hlist_node *node)
{
	struct profile_site *self = container_of(node, struct profile_site, hotplug);

	hrtimer_cancel(&per_cpu_ptr(self->timers, cpu)->timer);
	return 0;
}

int profile_source_init(void)
{
	hotplug_state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "tapline/profile:online",
						cpu_came_online, cpu_goes_offline);
	return min(hotplug_state, 0);
}

void profile_source_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

static void profile_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_REGISTER)
		op->code = OP_FRAME;
}

static int profile_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	unsigned long address = instruction_pointer((struct pt_regs *)hit->frame);

	return stack_find(entries, count, address, address + 1);
}

static int profile_unwind(const struct hit *hit, unsigned long *entries, unsigned int most,
			  bool *cut)
{
	struct pt_regs *regs = (struct pt_regs *)hit->frame;
	const struct stack_origin origin = { .address = instruction_pointer(regs), .regs = regs };

	if (user_mode(regs))
		return 0;
	return stack_unwind(hit, &origin, profile_stack_start, entries, most, cut);
}

static int profile_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	key->address = plan->program.addresses[0];
	key->scope = plan->owner->scope.cpus ? &plan->owner->scope : NULL;
	return key->address && key->address <= TAPLINE_MAX_HZ ? 0 : -EINVAL;
}

/* The kernel's own way to call each CPU would wake a thread on the isolated ones too. */
static int profile_hook(struct site *site, const struct plan *first)
{
	struct profile_site *self = container_of(site, struct profile_site, site);
	int cpu, error;

	site->route = TAPLINE_ROUTE_TIMER;
	self->period = NSEC_PER_SEC / site->key.address;
	self->timers = alloc_percpu(struct sample_timer);
	if (!self->timers)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct sample_timer *timer = per_cpu_ptr(self->timers, cpu);

		compat_hrtimer_setup(&timer->timer, take_sample, TIMER_MODE);
		timer->site = self;
		timer->cpu = cpu;
	}
	error = cpuhp_state_add_instance_nocalls(hotplug_state, &self->hotplug);
	if (error) {
		free_percpu(self->timers);
		return error;
	}
	cpus_read_lock();
	for_each_online_cpu(cpu)
		cpu_came_online(cpu, &self->hotplug);
	cpus_read_unlock();
	return 0;
}

/* Once the instance is gone, nothing starts a timer, and cancelling one waits for its function. */
static void profile_unhook(struct site *site)
{
	struct profile_site *self = container_of(site, struct profile_site, site);
	int cpu;

	cpuhp_state_remove_instance_nocalls(hotplug_state, &self->hotplug);
	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu_ptr(self->timers, cpu)->timer);
	free_percpu(self->timers);
}

const struct source profile_source = {
	.frame_ops = { .lower = profile_lower, .unwind = profile_unwind },
	.site_size = sizeof(struct profile_site),
	.locate = profile_locate,
	.hook = profile_hook,
	.unhook = profile_unhook,
};
