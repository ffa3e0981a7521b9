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

struct feed_cpu {
	struct perf_event *counter;
	/* Another user's eBPF program can swallow a hit, so a plain probe counts them as well. */
	u64 fired;
	u64 delivered;
};

/*
 * The counters of one event. Making and freeing them takes event_mutex, which the control lock may
 * be taken under, so they run while it has a plan that is not paused, and not with its site.
 */
struct feed {
	struct site __rcu *site;
	struct feed_cpu __percpu *cpus;
	u32 event_id;
	u64 gaps; /* how often a CPU has gone without its counter */
	struct trace_event_call *call; /* held, so that the id keeps its meaning during a pause */
	bool is_ours;
	unsigned int users;
	unsigned int running_users;
	struct list_head node;
	struct rcu_head rcu;
};

struct event_site {
	struct site site;
	struct feed *feed;
	struct iterator iterator;
	u64 missed;
	bool has_met_ebpf;
	bool needs_ftrace_on;
};

static DEFINE_MUTEX(feeds_lock);
static LIST_HEAD(feeds);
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
	struct feed *feed = counter->overflow_handler_context;
	const struct site *site = rcu_dereference_raw(feed->site);

	if (!site)
		return;
	this_cpu_inc(feed->cpus->delivered);
	if (unlikely(feed->is_ours) && raw_cpu_read(hit_state.depth))
		fire_from_hit(site, sample->raw->frag.data);
	else
		site_fire(site, sample->raw->frag.data, compat_perf_caller_record(regs));
}

/* Context: any. Runs after perf's probe, so a hit that is under way never looks missed. */
static void event_fired(void *data)
{
	struct feed_cpu __percpu *cpus = ((const struct feed *)data)->cpus;

	if (PROBES_ARE_PREEMPTIBLE)
		preempt_disable_notrace();
	/* Samples that came before this probe was there would hide as many misses. */
	if (unlikely(!raw_cpu_read(cpus->fired)) && raw_cpu_read(cpus->delivered))
		raw_cpu_write(cpus->delivered, 1);
	/* Pairs with the smp_rmb() in event_missed(). */
	smp_wmb();
	this_cpu_inc(cpus->fired);
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_enable_notrace();
}

/* A counter holds it at this time, which stands in for the kernel's unexported checks. */
static void hold_event(struct feed *feed, struct trace_event_call *call)
{
	feed->call = call;
	feed->is_ours = within_module((unsigned long)call->class->reg, THIS_MODULE);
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

static int open_counter(struct feed *feed, int cpu)
{
	/* Without PERF_SAMPLE_PERIOD, an event that carries a count would call that many times. */
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attributes),
		.config = feed->event_id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD,
		.pinned = 1,
	};
	struct feed_cpu *slot = per_cpu_ptr(feed->cpus, cpu);
	struct perf_event *counter;

	/* It was opened after its CPU came back. A second would repeat each hit. */
	if (slot->counter && READ_ONCE(slot->counter->state) == PERF_EVENT_STATE_ACTIVE)
		return 0;
	counter = perf_event_create_kernel_counter(&attributes, cpu, NULL, event_sampled, feed);
	/* -ENODEV is a CPU that has gone offline. */
	if (IS_ERR(counter))
		return PTR_ERR(counter) == -ENODEV ? 0 : PTR_ERR(counter);
	if (slot->counter)
		perf_event_release_kernel(slot->counter);
	slot->counter = counter;
	if (!feed->call)
		hold_event(feed, counter->tp_event);
	return 0;
}

static void close_counters(struct feed *feed)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct feed_cpu *slot = per_cpu_ptr(feed->cpus, cpu);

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
static bool is_event_probe(const struct feed *feed)
{
	return feed->call->flags & TRACE_EVENT_FL_EPROBE && !feed->is_ours;
}

static int open_counters(struct feed *feed)
{
	int cpu;

	for_each_online_cpu(cpu) {
		int error = open_counter(feed, cpu);

		if (!error && !(feed->call && is_event_probe(feed)))
			continue;
		close_counters(feed);
		return error ? counter_error(error) : -ENOSTR;
	}
	return feed->call ? 0 : -ENOENT;
}

static int start_feed(struct feed *feed)
{
	int error = feed->running_users ? 0 : open_counters(feed);

	feed->running_users += !error;
	return error;
}

static void stop_feed(struct feed *feed)
{
	if (!--feed->running_users)
		close_counters(feed);
}

static void free_feed(struct rcu_head *rcu)
{
	struct feed *feed = container_of(rcu, struct feed, rcu);

	free_percpu(feed->cpus);
	kfree(feed);
}

static void put_feed(struct feed *feed)
{
	if (--feed->users)
		return;
	list_del(&feed->node);
	if (feed->call)
		release_event(feed->call);
	/* A sample may still be running on some kernels, if others use the event too. */
	call_rcu(&feed->rcu, free_feed);
}

static struct feed *create_feed(u32 event_id)
{
	struct feed *feed = kzalloc(sizeof(*feed), GFP_KERNEL);

	if (feed)
		feed->cpus = alloc_percpu(struct feed_cpu);
	if (!feed || !feed->cpus) {
		kfree(feed);
		return NULL;
	}
	feed->event_id = event_id;
	list_add(&feed->node, &feeds);
	return feed;
}

static struct feed *find_feed(u32 event_id)
{
	struct feed *feed;

	list_for_each_entry(feed, &feeds, node)
		if (feed->event_id == event_id)
			return feed;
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
	struct feed *feed;

	if (error)
		return error;
	error = -ENOMEM;
	mutex_lock(&feeds_lock);
	feed = find_feed(plan->spec->event_id) ?: create_feed(plan->spec->event_id);
	if (feed) {
		feed->users++;
		error = start_feed(feed);
		if (error)
			put_feed(feed);
		else
			plan->source_data = feed;
	}
	mutex_unlock(&feeds_lock);
	return error;
}

/* If the counters will not start, the plan stays paused until the next call. */
static void event_pause(struct plan *plan, bool paused)
{
	struct feed *feed = plan->source_data;

	mutex_lock(&feeds_lock);
	if (paused && !plan->is_paused)
		stop_feed(feed);
	if (!paused && plan->is_paused && start_feed(feed)) {
		WRITE_ONCE(feed->gaps, feed->gaps + 1);
		paused = true;
	}
	plan->is_paused = paused;
	mutex_unlock(&feeds_lock);
}

static void event_unprepare(struct plan *plan)
{
	event_pause(plan, true);
	mutex_lock(&feeds_lock);
	put_feed(plan->source_data);
	mutex_unlock(&feeds_lock);
}

bool event_source_is_ours(const struct plan *plan)
{
	return plan->source == &event_source && ((const struct feed *)plan->source_data)->is_ours;
}

/* Until this has run, or if it fails, that CPU's hits count as missed. */
static void reopen_counters(struct work_struct *work)
{
	struct feed *feed;
	int cpu;

	mutex_lock(&feeds_lock);
	for_each_possible_cpu(cpu)
		if (cpumask_test_and_clear_cpu(cpu, &returned_cpus))
			list_for_each_entry(feed, &feeds, node) {
				if (!feed->running_users)
					continue;
				WRITE_ONCE(feed->gaps, feed->gaps + 1);
				open_counter(feed, cpu);
			}
	mutex_unlock(&feeds_lock);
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

/* The variant is the tracepoint, or 0: a dynamic event has none. */
static int event_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	const struct feed *feed = plan->source_data;
	int error = tracepoint_locate(plan, module, key);

	/* A dynamic event may have the name of a tracepoint that is not its own. */
	if (error || KERNEL_CHECKS_CALL_TYPES || feed->call->flags & TRACE_EVENT_FL_DYNAMIC)
		key->variant = 0;
	else
		key->variant = key->address;
	key->address = (unsigned long)plan->source_data;
	return error == -ENOENT ? 0 : error;
}

/* The kernel's own probes go as silent as ours when kprobes or ftrace are switched off. */
static int hold_switches(struct event_site *self, const struct feed *feed)
{
	int flags = feed->is_ours ? 0 : feed->call->flags;
	int error = flags & TRACE_EVENT_FL_KPROBE ? kprobe_switch_hold(&self->site) : 0;

	self->needs_ftrace_on = flags & EVENT_FLAG_FPROBE || (flags & TRACE_EVENT_FL_KPROBE &&
							      IS_ENABLED(CONFIG_KPROBES_ON_FTRACE));
	return error ?: self->needs_ftrace_on ? ftrace_switch_hold() : 0;
}

static int event_hook(struct site *site, const struct plan *first)
{
	struct tracepoint *tracepoint = (struct tracepoint *)site->key.variant;
	struct event_site *self = event_site_of(site);
	struct feed *feed = first->source_data;
	int cpu, error;

	/* Two plans that disagree on the event's tracepoint. */
	if (rcu_access_pointer(feed->site))
		return -EINVAL;
	site->route = TAPLINE_ROUTE_PERF;
	self->feed = feed;
	for_each_possible_cpu(cpu) {
		per_cpu_ptr(feed->cpus, cpu)->fired = 0;
		per_cpu_ptr(feed->cpus, cpu)->delivered = 0;
	}
	error = tracepoint ? iterator_measure(tracepoint, &self->iterator) :
			     hold_switches(self, feed);
	if (error)
		return error;
	rcu_assign_pointer(feed->site, site);
	if (tracepoint)
		error = tracepoint_probe_register_prio(tracepoint, event_fired, feed, INT_MIN);
	if (error) {
		RCU_INIT_POINTER(feed->site, NULL);
		synchronize_rcu();
	}
	return error;
}

static void event_unhook(struct site *site)
{
	struct feed *feed = event_site_of(site)->feed;

	if (site->key.variant)
		tracepoint_probe_unregister((struct tracepoint *)site->key.variant, event_fired,
					    feed);
	if (event_site_of(site)->needs_ftrace_on)
		ftrace_switch_release();
	RCU_INIT_POINTER(feed->site, NULL);
}

/* With no tracepoint to count on, each chance of a miss counts as one, so that none is silent. */
static u64 suspect_misses(struct event_site *self)
{
	const struct feed *feed = self->feed;

	self->has_met_ebpf |= !!rcu_access_pointer(feed->call->prog_array);
	return READ_ONCE(feed->gaps) + self->has_met_ebpf;
}

static u64 event_missed(struct site *site)
{
	struct event_site *self = event_site_of(site);
	s64 missed = 0;
	int cpu;

	if (!site->key.variant)
		return suspect_misses(self);
	for_each_possible_cpu(cpu)
		missed += READ_ONCE(per_cpu_ptr(self->feed->cpus, cpu)->fired);
	/* Each hit counted above has its sample counted below. Pairs with event_fired(). */
	smp_rmb();
	for_each_possible_cpu(cpu)
		missed -= READ_ONCE(per_cpu_ptr(self->feed->cpus, cpu)->delivered);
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
	.missed = event_missed,
};
