// SPDX-License-Identifier: GPL-2.0
/*
 * A task's wait for a CPU: from its waking, or from its leaving one. The scheduler's tracepoints
 * start a span for the task. The hit comes once that task runs, so it is the current one.
 */
#include <linux/kallsyms.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "control/control.h"
#include "run/clock.h"
#include "run/spans.h"
#include "run/value.h"
#include "source/source.h"

#define SPARE_SPANS 4096
#define MOST_PROBES 4

/* The low bit of a site's variant, whose other bits are the namespace that numbers the waker. */
#define OFF_CPU 1UL

/* A span carries the record, with its stamp for a duration. */
struct wait_frame {
	struct tapline_wait_record record;
	struct stack_origin origin;
};

#define RECORD_WORDS (sizeof(struct tapline_wait_record) / sizeof(u64))

static_assert(offsetof(struct tapline_wait_record, duration) == CARRIED_STAMP);

struct wait_site {
	struct site site;
	struct spans spans;
	struct scope numbering;
	atomic64_t displaced;
	struct ftrace_ops ops;
	struct iterator iterator;
	bool by_tracepoint;
	unsigned int probe_count;
	struct {
		struct tracepoint *tracepoint;
		void *function;
	} probes[MOST_PROBES];
};

static struct wait_site *wait_site_of(struct site *site)
{
	return container_of(site, struct wait_site, site);
}

/* Context from here to wait_lower(): the scheduler, with preemption off. */

/* A task's address is enough, since no span outlives its task. */
static void start(struct wait_site *self, const struct task_struct *task,
		  const struct tapline_wait_record *record)
{
	const u64 match = (unsigned long)task;

	if (unlikely(spans_start(&self->spans, &match, (const u64 *)record) == SPAN_DISPLACED))
		atomic64_inc(&self->displaced);
}

static __always_inline bool end(struct wait_site *self, const struct task_struct *task,
				struct tapline_wait_record *record)
{
	const u64 match = (unsigned long)task;

	return spans_end(&self->spans, &match, (u64 *)record);
}

static void task_is_woken(void *site, struct task_struct *task)
{
	static const char interrupt[TASK_COMM_LEN] = "(interrupt)";
	struct wait_site *self = site;
	struct tapline_wait_record record = { .waker = in_task() ? scope_tid(&self->numbering) :
								   0 };

	__builtin_memcpy(record.waker_comm, in_task() ? current->comm : interrupt,
			 sizeof(record.waker_comm));
	start(self, task, &record);
}

/* @state is from before a pending signal could keep the task from sleeping. */
static __always_inline bool stays_runnable(const struct task_struct *task, bool preempt)
{
	return preempt || task_is_running(task);
}

/*
 * A task can be woken before it has slept, and then runs on. Its span is dropped here if it leaves
 * as runnable. If it goes to sleep after all, the next waking starts the span anew. A task's own
 * waking takes no lock, so with a remote one at the same moment it can have two spans.
 */
static void woken_task_leaves(void *site, bool preempt, struct task_struct *task,
			      struct task_struct *next, unsigned int state)
{
	struct tapline_wait_record record;

	if (!is_idle_task(task) && (stays_runnable(task, preempt) || state & TASK_DEAD))
		while (end(site, task, &record))
			;
}

static void task_leaves(void *site, bool preempt, struct task_struct *task,
			struct task_struct *next, unsigned int state)
{
	struct tapline_wait_record record = { .state = "R" };

	if (is_idle_task(task) || state & TASK_DEAD)
		return;
	if (!stays_runnable(task, preempt))
		record.state[0] = task_index_to_char(__task_state_index(state, task->exit_state));
	start(site, task, &record);
}

static __always_inline void arrive(struct wait_site *self, struct wait_frame *frame,
				   unsigned long caller)
{
	frame->record.duration = clock_ns_since(frame->record.duration);
	site_fire(&self->site, (const u64 *)frame, caller);
}

static void switch_finishes(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	struct wait_site *self = container_of(ops, struct wait_site, ops);
	struct wait_frame frame;

	if (is_idle_task(current) || !end(self, current, &frame.record))
		return;
	frame.origin = (struct stack_origin){ .address = address,
					      .return_slot = arch_ftrace_stack_pointer(regs),
					      .frame_pointer = arch_ftrace_frame_pointer(regs) };
	arrive(self, &frame, caller);
}

static void scheduler_returns(void *site, bool has_switched)
{
	struct wait_frame frame;

	preempt_disable_notrace();
	if (has_switched && !is_idle_task(current) && end(site, current, &frame.record)) {
		frame.origin = stack_origin_of_record(__builtin_frame_address(0));
		arrive(site, &frame, _RET_IP_);
	}
	preempt_enable_notrace();
}

static void wait_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_DURATION) {
		op->code = OP_FRAME;
	} else if (op->code == TAPLINE_OP_EVENT) {
		op->code = OP_FRAME_ADDRESS;
		op->index = sizeof(struct tapline_wait_record);
	}
}

static int wait_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	const struct wait_site *self = wait_site_of(hit->program->site);
	int start;

	if (self->by_tracepoint)
		return iterator_stack_start(&self->iterator, hit, entries, count);
	start = function_stack_start(hit, self->site.key.address, entries, count);
	return start < 0 || start + 1 == count ? -1 : start + 1;
}

static int wait_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	return stack_unwind(hit, &((const struct wait_frame *)hit->frame)->origin, wait_stack_start,
			    entries, most, cut);
}

/* switch_finishes() relies on its being entered with preemption off. */
static int find_switch_finish(unsigned long place, unsigned long *address)
{
	char *name = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	int error = name ? function_find_hook(place, address) : -ENOMEM;

	if (!error) {
		sprint_symbol_no_offset(name, *address);
		error = str_has_prefix(name, "finish_task_switch") ? 0 : -EINVAL;
	}
	kfree(name);
	return error;
}

static int wait_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	key->variant = (unsigned long)plan->owner->scope.namespace |
		       (plan->spec->flags & TAPLINE_PLAN_OFF_CPU ? OFF_CPU : 0);
	if (!(plan->spec->flags & TAPLINE_PLAN_BY_TRACEPOINT))
		return find_switch_finish(plan->program.addresses[0], &key->address);
	key->address = (unsigned long)tracepoint_find(NULL, "sched_exit_tp");
	return key->address ? 0 : -ENOENT;
}

static int add_probe(struct wait_site *self, const char *name, void *function)
{
	struct tracepoint *tracepoint = tracepoint_find(NULL, name);
	int error = tracepoint ? tracepoint_probe_register(tracepoint, function, self) : -ENOENT;

	if (error)
		return error;
	self->probes[self->probe_count].tracepoint = tracepoint;
	self->probes[self->probe_count++].function = function;
	return 0;
}

static int hook_arrivals(struct wait_site *self)
{
	unsigned long address = self->site.key.address;
	int error;

	if (self->by_tracepoint)
		return iterator_measure((struct tracepoint *)address, &self->iterator) ?:
			       add_probe(self, "sched_exit_tp", scheduler_returns);
	self->ops.func = switch_finishes;
	self->ops.flags = FTRACE_OPS_WITH_ARGUMENTS;
	error = ftrace_set_filter_ip(&self->ops, address, 0, 1) ?:
								  ftrace_switch_register(&self->ops);
	if (error)
		function_clear_ops(&self->ops);
	return error;
}

/* The table is not the site's own memory, so this cannot leave the waiting to the commit. */
static void wait_unhook(struct site *site)
{
	struct wait_site *self = wait_site_of(site);

	while (self->probe_count--)
		tracepoint_probe_unregister(self->probes[self->probe_count].tracepoint,
					    self->probes[self->probe_count].function, self);
	if (self->ops.func)
		unregister_ftrace_function(&self->ops);
	tracepoint_synchronize_unregister();
	wait_for_hits();
	function_clear_ops(&self->ops);
	vfree(self->spans.tags);
}

/* What ends a span is hooked before what starts one, so that no start is left for a later end. */
static int wait_hook(struct site *site, const struct plan *first)
{
	struct wait_site *self = wait_site_of(site);
	int error;

	site->route = TAPLINE_ROUTE_TRACEPOINT;
	self->by_tracepoint = first->spec->flags & TAPLINE_PLAN_BY_TRACEPOINT;
	self->numbering.namespace = first->owner->scope.namespace;
	self->spans.tags = vzalloc(
		spans_lay_out(&self->spans, 2 * count_threads() + SPARE_SPANS, 1, RECORD_WORDS));
	if (!self->spans.tags)
		return -ENOMEM;
	error = hook_arrivals(self);
	if (site->key.variant & OFF_CPU)
		error = error ?: add_probe(self, "sched_switch", task_leaves);
	else
		error = error							   ?:
				add_probe(self, "sched_switch", woken_task_leaves) ?:
				add_probe(self, "sched_wakeup_new", task_is_woken) ?:
				add_probe(self, "sched_waking", task_is_woken);
	if (error)
		wait_unhook(site);
	return error;
}

static u64 wait_missed(struct site *site)
{
	return atomic64_read(&wait_site_of(site)->displaced);
}

const struct source wait_source = {
	.frame_ops = {
		.lower = wait_lower,
		.unwind = wait_unwind,
	},
	.site_size = sizeof(struct wait_site),
	.needs_ftrace_on = true,
	.locate = wait_locate,
	.hook = wait_hook,
	.unhook = wait_unhook,
	.missed = wait_missed,
};
