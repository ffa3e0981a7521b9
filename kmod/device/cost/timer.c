// SPDX-License-Identifier: GPL-2.0
/* Times a plan's real hits, from the call of its handler to the return. */
#include "device/cost/cost.h"
#include "device/device.h"
#include "source/source.h"

struct hit_timer {
	struct ticks ticks;
	enum tapline_route route;
};

struct plan_timer {
	tap_handler *fire;
	u64 baseline; /* the ticks of timing a handler that does nothing */
	struct hit_timer __percpu *cpus;
};

/* Context: see tap_handler. An interrupt is held off, as its time is not the probe's. */
static void fire_timed(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct program *program = program_of(tap);
	const struct plan_timer *timer = program->timer;
	struct hit_timer *cpu = raw_cpu_ptr(timer->cpus);
	unsigned long flags;
	u64 start;

	/* The reader's own calls are no part of the load that is being measured. */
	if (current->signal == program->own_process && in_task()) {
		timer->fire(tap, frame, caller);
		return;
	}
	raw_local_irq_save(flags);
	start = arch_counter_ordered();
	timer->fire(tap, frame, caller);
	ticks_add(&cpu->ticks, arch_counter_ordered() - start - timer->baseline);
	cpu->route = program->site->route;
	raw_local_irq_restore(flags);
}

static void do_nothing(void)
{
}

/* Once for each load of the module. Two callers may race, and either's answer will do. */
static s64 measure_baseline(void)
{
	static s64 baseline = -1;
	struct ticks *ticks;

	if (READ_ONCE(baseline) >= 0)
		return READ_ONCE(baseline);
	ticks = kzalloc(sizeof(*ticks), GFP_KERNEL);
	if (!ticks)
		return -ENOMEM;
	ticks_sample(ticks, do_nothing, 0);
	WRITE_ONCE(baseline, ticks_median(ticks));
	kfree(ticks);
	return READ_ONCE(baseline);
}

int timer_attach(struct program *program)
{
	s64 baseline = arch_counter_hz() ? measure_baseline() : -EOPNOTSUPP;

	if (baseline < 0)
		return baseline;
	program->timer = kzalloc(sizeof(*program->timer), GFP_KERNEL);
	if (!program->timer)
		return -ENOMEM;
	program->timer->cpus = alloc_percpu(struct hit_timer);
	if (!program->timer->cpus)
		return -ENOMEM;
	program->timer->baseline = baseline;
	program->timer->fire = program->tap.fire;
	program->tap.fire = fire_timed;
	return 0;
}

/* Also after timer_attach() has failed, or without it. */
void timer_detach(struct program *program)
{
	if (program->timer)
		free_percpu(program->timer->cpus);
	kfree(program->timer);
}

static void add_up(const struct plan_timer *timer, struct hit_timer *sum)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct hit_timer *part = per_cpu_ptr(timer->cpus, cpu);

		sum->route = READ_ONCE(part->route) ?: sum->route;
		sum->ticks.worst = max(sum->ticks.worst, READ_ONCE(part->ticks.worst));
		for (unsigned int i = 0; i < TICK_BUCKETS; i++)
			sum->ticks.buckets[i] += READ_ONCE(part->ticks.buckets[i]);
	}
}

int cost_time_plan(struct session *session, void *argument)
{
	struct hit_timer *sum = kzalloc(sizeof(*sum), GFP_KERNEL);
	struct tapline_time_plan *request = argument;
	const struct plan *plan;
	int error = -ENOENT;

	if (!sum)
		return -ENOMEM;
	mutex_lock(&control_lock);
	list_for_each_entry(plan, &session->owner.plans, owner_node) {
		if (plan->program.header.id != request->id || !plan->program.timer)
			continue;
		add_up(plan->program.timer, sum);
		ticks_summarize(&sum->ticks, &request->timing);
		request->route = sum->route;
		error = 0;
		break;
	}
	mutex_unlock(&control_lock);
	kfree(sum);
	return error;
}
