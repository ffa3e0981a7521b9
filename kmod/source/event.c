// SPDX-License-Identifier: GPL-2.0
/*
 * A TRACE_EVENT's filled-in record, which only perf will hand to a module: as a sample of a counter
 * on each CPU. The counters pin the event's module. The frame is the record itself.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <linux/trace_events.h>
#include <linux/workqueue.h>

#include "compat/direct.h"
#include "run/value.h"
#include "source/source.h"

struct sampler_cpu {
	struct perf_event *counter;
	/* Another user's eBPF program can swallow a hit, so a plain probe counts them as well. */
	u64 fired;
	u64 delivered;
	bool has_early_sample; /* from before that probe was surely there, and so not counted */
};

/*
 * The counters of one event. Making and freeing them takes event_mutex, which the control lock may
 * be taken under, so they run while it has a plan that is not paused, and not with its site.
 */
struct sampler {
	struct site __rcu *site;
	struct sampler_cpu __percpu *cpus;
	u32 event_id;
	u64 gaps; /* how often a CPU has gone without its counter */
	struct trace_event_call *call; /* held, so that the id keeps its meaning during a pause */
	bool is_ours;
	bool has_plain_probe;
	unsigned int users;
	unsigned int running_users;
	struct list_head node;
	struct rcu_head rcu;
};

struct event_site {
	struct site site;
	struct sampler *sampler;
	struct iterator iterator;
	struct stub_probe stub_probe;
	u64 missed;
	u64 earlier_ebpf; /* how often has_met_ebpf was set as the plans changed */
	bool has_met_ebpf;
	bool needs_ftrace_on;
};

static DEFINE_MUTEX(samplers_lock);
static LIST_HEAD(samplers);
static struct cpumask returned_cpus;
static int hotplug_state;

/* Our own events come from inside another hit, whose calls would otherwise count as filtered. */
static noinline void fire_from_hit(const struct site *site, const u64 *frame)
{
	struct hit_state *state = raw_cpu_ptr(&hit_state);
	unsigned int level = state->depth - 1;
	unsigned int context = state->context[level];

	WRITE_ONCE(state->context[level], 0);
	site_fire(site, frame, 0);
	WRITE_ONCE(state->context[level], context);
}

/* Context: any, with preemption off. */
static void event_sampled(struct perf_event *counter, struct perf_sample_data *sample,
			  struct pt_regs *regs)
{
	struct sampler *sampler = counter->overflow_handler_context;
	const struct site *site = rcu_dereference_raw(sampler->site);

	if (!site)
		return;
	/* Samples that came before the plain probe was there would hide as many misses. */
	if (likely(READ_ONCE(sampler->has_plain_probe)) || raw_cpu_read(sampler->cpus->fired))
		this_cpu_inc(sampler->cpus->delivered);
	else
		raw_cpu_write(sampler->cpus->has_early_sample, true);
	if (unlikely(sampler->is_ours) && raw_cpu_read(hit_state.depth))
		fire_from_hit(site, sample->raw->frag.data);
	else
		site_fire(site, sample->raw->frag.data, compat_perf_caller_record(regs));
}

/* Context: any. Runs after perf's probe, so a hit that is under way never looks missed. */
static void event_fired(void *data)
{
	struct sampler_cpu __percpu *cpus = ((const struct sampler *)data)->cpus;

	if (PROBES_ARE_PREEMPTIBLE)
		preempt_disable_notrace();
	/* The last of the early samples may have been this very hit's. */
	if (unlikely(!raw_cpu_read(cpus->delivered)) && raw_cpu_read(cpus->has_early_sample))
		raw_cpu_write(cpus->delivered, 1);
	/* Pairs with the smp_rmb() in event_missed(). */
	smp_wmb();
	this_cpu_inc(cpus->fired);
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_enable_notrace();
}

static void event_fired_through_stub(const struct stub_probe *probe, const u64 *frame,
				     unsigned long caller)
{
	event_fired(container_of(probe, struct event_site, stub_probe)->sampler);
}

/* A counter holds it at this time, which stands in for the kernel's unexported checks. */
static void hold_event(struct sampler *sampler, struct trace_event_call *call)
{
	sampler->call = call;
	sampler->is_ours = within_module((unsigned long)call->class->reg, THIS_MODULE);
	if (call->flags & TRACE_EVENT_FL_DYNAMIC)
		atomic_inc(&call->refcnt);
	else
		__module_get(call->module);
}

static void release_event(struct trace_event_call *call)
{
	if (call->flags & TRACE_EVENT_FL_DYNAMIC)
		atomic_dec(&call->refcnt);
	else
		module_put(call->module);
}

static int open_counter(struct sampler *sampler, int cpu)
{
	/* Without PERF_SAMPLE_PERIOD, an event that carries a count would call that many times. */
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attributes),
		.config = sampler->event_id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD,
		.pinned = 1,
	};
	struct sampler_cpu *slot = per_cpu_ptr(sampler->cpus, cpu);
	struct perf_event *counter;

	/* It was opened after its CPU came back. A second would repeat each hit. */
	if (slot->counter && READ_ONCE(slot->counter->state) == PERF_EVENT_STATE_ACTIVE)
		return 0;
	counter = perf_event_create_kernel_counter(&attributes, cpu, NULL, event_sampled, sampler);
	/* -ENODEV is a CPU that has gone offline. */
	if (IS_ERR(counter))
		return PTR_ERR(counter) == -ENODEV ? 0 : PTR_ERR(counter);
	if (slot->counter)
		perf_event_release_kernel(slot->counter);
	slot->counter = counter;
	if (!sampler->call)
		hold_event(sampler, counter->tp_event);
	return 0;
}

static void close_counters(struct sampler *sampler)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct sampler_cpu *slot = per_cpu_ptr(sampler->cpus, cpu);

		if (slot->counter)
			perf_event_release_kernel(slot->counter);
		slot->counter = NULL;
	}
}

/* From perf's errors to those of abi/ioctl.h. */
static int counter_error(int error)
{
	switch (error) {
	case -EPERM: /* such as irq_work_exit, which each sample would cause anew */
		return -ENOMSG;
	case -EINTR: /* no signal: a uprobe event serves either ftrace or perf */
		return -ETXTBSY;
	case -EINVAL:
		return -ENOENT;
	default:
		return error;
	}
}

/* perf can open a counter on one of the kernel's event probes, but is never given a sample. */
static bool is_event_probe(const struct sampler *sampler)
{
	return sampler->call->flags & TRACE_EVENT_FL_EPROBE && !sampler->is_ours;
}

static int open_counters(struct sampler *sampler)
{
	int cpu;

	for_each_online_cpu(cpu) {
		int error = open_counter(sampler, cpu);

		if (!error && !(sampler->call && is_event_probe(sampler)))
			continue;
		close_counters(sampler);
		return error ? counter_error(error) : -ENOSTR;
	}
	return sampler->call ? 0 : -ENOENT;
}

static int start_sampler(struct sampler *sampler)
{
	int error = sampler->running_users ? 0 : open_counters(sampler);

	sampler->running_users += !error;
	return error;
}

static void stop_sampler(struct sampler *sampler)
{
	if (!--sampler->running_users)
		close_counters(sampler);
}

static void free_sampler(struct rcu_head *rcu)
{
	struct sampler *sampler = container_of(rcu, struct sampler, rcu);

	free_percpu(sampler->cpus);
	kfree(sampler);
}

static void put_sampler(struct sampler *sampler)
{
	if (--sampler->users)
		return;
	list_del(&sampler->node);
	if (sampler->call)
		release_event(sampler->call);
	/* A sample may still be running on some kernels, if others use the event too. */
	call_rcu(&sampler->rcu, free_sampler);
}

static struct sampler *create_sampler(u32 event_id)
{
	struct sampler *sampler = kzalloc(sizeof(*sampler), GFP_KERNEL);

	if (sampler)
		sampler->cpus = alloc_percpu(struct sampler_cpu);
	if (!sampler || !sampler->cpus) {
		kfree(sampler);
		return NULL;
	}
	sampler->event_id = event_id;
	list_add(&sampler->node, &samplers);
	return sampler;
}

static struct sampler *find_sampler(u32 event_id)
{
	struct sampler *sampler;

	list_for_each_entry(sampler, &samplers, node)
		if (sampler->event_id == event_id)
			return sampler;
	return NULL;
}

/* Older kernels have no probe of perf's for a synthetic event, and some warn if perf tries. */
static int check_synthetic(const struct plan *plan)
{
	const char *name = plan_string(plan, tapline_plan_places(plan->spec)->symbol);
	struct trace_event_file *file = trace_get_event_file(NULL, "synthetic", name);
	bool has_probe;

	if (IS_ERR(file))
		return -ENOENT;
	has_probe = !(file->event_call->flags & TRACE_EVENT_FL_TRACEPOINT) ||
		    file->event_call->class->perf_probe;
	trace_put_event_file(file);
	return has_probe ? 0 : -ENOSR;
}

static int event_prepare(struct plan *plan)
{
	int error = plan->spec->flags & TAPLINE_PLAN_SYNTHETIC ? check_synthetic(plan) : 0;
	struct sampler *sampler;

	if (error)
		return error;
	error = -ENOMEM;
	mutex_lock(&samplers_lock);
	sampler = find_sampler(plan->spec->event_id) ?: create_sampler(plan->spec->event_id);
	if (sampler) {
		sampler->users++;
		error = start_sampler(sampler);
		if (error)
			put_sampler(sampler);
		else
			plan->source_data = sampler;
	}
	mutex_unlock(&samplers_lock);
	return error;
}

/* If the counters will not start, the plan stays paused until the next call. */
static void event_pause(struct plan *plan, bool paused)
{
	struct sampler *sampler = plan->source_data;

	mutex_lock(&samplers_lock);
	if (paused && !plan->is_paused)
		stop_sampler(sampler);
	if (!paused && plan->is_paused && start_sampler(sampler)) {
		WRITE_ONCE(sampler->gaps, sampler->gaps + 1);
		paused = true;
	}
	plan->is_paused = paused;
	mutex_unlock(&samplers_lock);
}

static void event_unprepare(struct plan *plan)
{
	event_pause(plan, true);
	mutex_lock(&samplers_lock);
	put_sampler(plan->source_data);
	mutex_unlock(&samplers_lock);
}

bool event_source_is_ours(const struct plan *plan)
{
	return plan->source == &event_source &&
	       ((const struct sampler *)plan->source_data)->is_ours;
}

/* Until this has run, or if it fails, that CPU's hits count as missed. */
static void reopen_counters(struct work_struct *work)
{
	struct sampler *sampler;
	int cpu;

	mutex_lock(&samplers_lock);
	for_each_possible_cpu(cpu)
		if (cpumask_test_and_clear_cpu(cpu, &returned_cpus))
			list_for_each_entry(sampler, &samplers, node) {
				if (!sampler->running_users)
					continue;
				WRITE_ONCE(sampler->gaps, sampler->gaps + 1);
				open_counter(sampler, cpu);
			}
	mutex_unlock(&samplers_lock);
}

static DECLARE_WORK(reopen_work, reopen_counters);

/* event_mutex cannot be taken while a CPU is being plugged, so leave it to a worker. */
static int cpu_came_online(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &returned_cpus);
	queue_work(system_long_wq, &reopen_work);
	return 0;
}

int event_source_init(void)
{
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "tapline/events:online",
						  cpu_came_online, NULL);
	return min(hotplug_state, 0);
}

void event_source_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&reopen_work);
	rcu_barrier();
}

static struct event_site *event_site_of(struct site *site)
{
	return container_of(site, struct event_site, site);
}

/* perf has the record at the start of a buffer of this size. */
static void event_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_EVENT)
		*op = (struct tapline_op){ .code = OP_FRAME_ADDRESS, .index = PERF_MAX_TRACE_SIZE };
}

/* With perf's probe and ours there are at least two, so hits come through the iterator. */
static int event_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	int start = iterator_skip(&event_site_of(hit->program->site)->iterator, entries, count);
	unsigned long caller;

	if (start >= 0 || !hit->caller || !hit->program->site->key.variant)
		return start;
	/* Without static calls, the file that defines a tracepoint may have its iterator inlined. */
	caller = compat_plain_address(((const unsigned long *)hit->caller)[1]);
	return stack_find(entries, count, caller, caller + 1);
}

static int event_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	/* In place of a caller, a tracepoint's event has the frame record of perf's probe. */
	bool has_record = hit->caller && hit->program->site->key.variant;
	struct stack_origin origin;

	if (has_record)
		origin = stack_origin_of_record((const unsigned long *)hit->caller);
	return stack_unwind(hit, has_record ? &origin : NULL, event_stack_start, entries, most,
			    cut);
}

/* perf has switched interrupts off since it filled in the record. */
static u8 event_trace_flags(const struct hit *hit)
{
	return ((const struct trace_entry *)hit->frame)->flags;
}

/* The variant is the tracepoint, or 0: a dynamic event has none, and not every stub can be hooked. */
static int event_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	const struct sampler *sampler = plan->source_data;
	int error = tracepoint_locate(plan, module, key);
	unsigned long hook;

	/* A dynamic event may have the name of a tracepoint that is not its own. */
	if (error || sampler->call->flags & TRACE_EVENT_FL_DYNAMIC ||
	    (KERNEL_CHECKS_CALL_TYPES && stub_locate((struct tracepoint *)key->address, &hook)))
		key->variant = 0;
	else
		key->variant = key->address;
	key->address = (unsigned long)plan->source_data;
	return error == -ENOENT ? 0 : error;
}

/* The kernel's own probes go as silent as ours when kprobes or ftrace are switched off. */
static int hold_switches(struct event_site *self, const struct sampler *sampler)
{
	int flags = sampler->is_ours ? 0 : sampler->call->flags;
	int error = flags & TRACE_EVENT_FL_KPROBE ? kprobe_switch_hold(&self->site) : 0;

	self->needs_ftrace_on = flags & EVENT_FLAG_FPROBE || (flags & TRACE_EVENT_FL_KPROBE &&
							      IS_ENABLED(CONFIG_KPROBES_ON_FTRACE));
	return error ?: self->needs_ftrace_on ? ftrace_switch_hold() : 0;
}

static int event_hook(struct site *site, const struct plan *first)
{
	struct tracepoint *tracepoint = (struct tracepoint *)site->key.variant;
	struct event_site *self = event_site_of(site);
	struct sampler *sampler = first->source_data;
	int cpu, error;

	/* Two plans that disagree on the event's tracepoint. */
	if (rcu_access_pointer(sampler->site))
		return -EINVAL;
	site->route = TAPLINE_ROUTE_PERF;
	self->sampler = sampler;
	for_each_possible_cpu(cpu) {
		per_cpu_ptr(sampler->cpus, cpu)->fired = 0;
		per_cpu_ptr(sampler->cpus, cpu)->delivered = 0;
		per_cpu_ptr(sampler->cpus, cpu)->has_early_sample = false;
	}
	sampler->has_plain_probe = false;
	error = tracepoint ? iterator_measure(tracepoint, &self->iterator) :
			     hold_switches(self, sampler);
	if (error)
		return error;
	rcu_assign_pointer(sampler->site, site);
	self->stub_probe.fire = event_fired_through_stub;
	if (tracepoint && KERNEL_CHECKS_CALL_TYPES)
		error = stub_probe_register(tracepoint, &self->stub_probe);
	else if (tracepoint)
		error = tracepoint_probe_register_prio(tracepoint, event_fired, sampler, INT_MIN);
	WRITE_ONCE(sampler->has_plain_probe, true);
	if (error) {
		RCU_INIT_POINTER(sampler->site, NULL);
		synchronize_rcu();
	}
	return error;
}

static void event_unhook(struct site *site)
{
	struct sampler *sampler = event_site_of(site)->sampler;

	if (site->key.variant && KERNEL_CHECKS_CALL_TYPES)
		stub_probe_unregister(&event_site_of(site)->stub_probe);
	else if (site->key.variant)
		tracepoint_probe_unregister((struct tracepoint *)site->key.variant, event_fired,
					    sampler);
	if (event_site_of(site)->needs_ftrace_on)
		ftrace_switch_release();
	RCU_INIT_POINTER(sampler->site, NULL);
}

static bool has_ebpf(const struct event_site *self)
{
	return rcu_access_pointer(self->sampler->call->prog_array);
}

/* With no tracepoint to count on, each chance of a miss counts as one, so that none is silent. */
static u64 suspect_misses(struct event_site *self)
{
	self->has_met_ebpf |= has_ebpf(self);
	return READ_ONCE(self->sampler->gaps) + self->earlier_ebpf + self->has_met_ebpf;
}

/* A new plan counts from the site's total, so a program that came before it must count again. */
static void event_plans_changed(struct site *site, const struct plan *only)
{
	struct event_site *self = event_site_of(site);

	/* The site may have no sampler yet. */
	if (!site->plan_count)
		return;
	self->earlier_ebpf += self->has_met_ebpf;
	self->has_met_ebpf = has_ebpf(self);
}

static u64 event_missed(struct site *site)
{
	struct event_site *self = event_site_of(site);
	s64 missed = 0;
	int cpu;

	if (!site->key.variant)
		return suspect_misses(self);
	for_each_possible_cpu(cpu)
		missed += READ_ONCE(per_cpu_ptr(self->sampler->cpus, cpu)->fired);
	/* Each hit counted above has its sample counted below. Pairs with event_fired(). */
	smp_rmb();
	for_each_possible_cpu(cpu)
		missed -= READ_ONCE(per_cpu_ptr(self->sampler->cpus, cpu)->delivered);
	self->missed = max_t(s64, self->missed, missed);
	return self->missed;
}

const struct source event_source = {
	.frame_ops = {
		.lower = event_lower,
		.unwind = event_unwind,
		.trace_flags = event_trace_flags,
	},
	.site_size = sizeof(struct event_site),
	.hooks_by_name = true,
	.prepare = event_prepare,
	.unprepare = event_unprepare,
	.pause = event_pause,
	.locate = event_locate,
	.hook = event_hook,
	.unhook = event_unhook,
	.plans_changed = event_plans_changed,
	.missed = event_missed,
};
