// SPDX-License-Identifier: LGPL-2.1-or-later
/* The probes from whose events lib/analysis/timeline.c tells what every task and CPU was doing. */
#include <tapline/analysis.h>

#include "compile/probes.h"
#include "kernel/find/functions.h"
#include "util/cleanup.h"
#include "util/namespace.h"
#include "util/text.h"

#define EVERYWHERE (TAPLINE_RING_WHILE_ARMED | TAPLINE_RING_UNSCOPED)

/* Recordings keep these names, and the order of the fields. */
static const char *const scheduler_lines[] = {
	("t:explain/switch sched_switch preempt state=prev->__state priority=prev->prio "
	 "next=next->pid next_priority=next->prio"),
	"t:explain/waking sched_waking task=p->pid $context",
	"t:explain/new sched_wakeup_new task=p->pid $context",
	"t:explain/migrate sched_migrate_task task=p->pid to=dest_cpu",
	"t:explain/irq_entry irq_handler_entry irq name=action->name:string",
	"t:explain/irq_exit irq_handler_exit",
	"t:explain/softirq_entry softirq_entry vec_nr",
	"t:explain/softirq_exit softirq_exit",
};

#define NMI_LINE "t:explain/nmi nmi_handler handler:symbol delta_ns"
#define BLOCKING_LINE "t:explain/blocked_at sched_switch if !preempt && prev->__state"
#define WAKING_LINE "t:explain/woken_from sched_waking task=p->pid"

/* On x86, the CPU's own interrupts have no handler in that sense, but a pair of tracepoints each. */
static const char *const vectors[] = {
	"local_timer", "reschedule",	   "call_function",	  "call_function_single",
	"irq_work",    "x86_platform_ipi", "thermal_apic",	  "threshold_apic",
	"error_apic",  "spurious_apic",	   "deferred_error_apic",
};

static int add(struct tapline_probes *evidence, const char *line, uint32_t flags,
	       struct tapline_error **error)
{
	int err = probes_add_about_state(evidence, line, error);

	if (err) {
		error_add_line(error, "tapline needs that probe to explain anything.");
		return err;
	}
	evidence->items[evidence->count - 1]->ring_flags = flags;
	evidence->items[evidence->count - 1]->is_evidence = true;
	return 0;
}

static int add_vector(struct tapline_probes *evidence, const char *vector, const char *end,
		      struct tapline_error **error)
{
	AUTO_FREE char *line = text_format("t:explain/%s_%s %s_%s", vector, end, vector, end);

	if (!line)
		return error_no_memory(error);
	return kernel_has_tracepoint(evidence->target, strchr(line, ' ') + 1) ?
		       add(evidence, line, EVERYWHERE, error) :
		       0;
}

static int add_timeline(struct tapline_probes *evidence, struct tapline_error **error)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(scheduler_lines); i++)
		err = add(evidence, scheduler_lines[i], EVERYWHERE, error);
	for (size_t i = 0; !err && i < ARRAY_SIZE(vectors); i++)
		err = add_vector(evidence, vectors[i], "entry", error) ?:
			      add_vector(evidence, vectors[i], "exit", error);
	if (!err && kernel_has_tracepoint(evidence->target, "nmi_handler"))
		err = add(evidence, NMI_LINE, EVERYWHERE, error);
	return err;
}

/* Stacks are dear, so they are taken only for marked tasks, if those can be told. */
static int add_stacks(struct tapline_probes *evidence, bool of_all, struct tapline_error **error)
{
	evidence->options.stack = true;
	return add(evidence, BLOCKING_LINE, EVERYWHERE | (of_all ? 0 : TAPLINE_RING_INSIDE), error) ?:
		       add(evidence, WAKING_LINE,
			   EVERYWHERE | (of_all ? 0 : TAPLINE_RING_ABOUT_INSIDE), error);
}

static bool ends_in_other_task(const struct tapline_probe *probe)
{
	return probe->span && probe->span->spec.match_count;
}

/* A wake-up has no time in which its task could block. */
static bool takes_marks(const struct tapline_probe *probe)
{
	return probe->span ? !ends_in_other_task(probe) :
			     probe->duration_at && probe->syntax->kind != PROBE_WAKEUP;
}

static int check_request(const struct tapline_probes *probes, struct tapline_error **error)
{
	bool has_duration = false;
	uint64_t namespace = pid_namespace_inode();

	for (size_t i = 0; i < probes->count; i++) {
		if (probes->items[i]->ring_flags)
			return error_usage(error, -EBUSY,
					   "the list has evidence or callees already");
		has_duration |= probes->items[i]->duration_at;
	}
	if (!has_duration) {
		error_usage(error, -EINVAL, "there is nothing to explain: no probe has a duration");
		error_add_line(
			error,
			"Give an exit such as 'f vfs_read%%return if duration > 10ms', wakeup, offcpu, or a span with --until.");
		return -EINVAL;
	}
	if (target_is_live(probes->target) && namespace && namespace != FIRST_PID_NAMESPACE)
		return error_usage(
			error, -EPERM,
			"explaining takes the ids of all tasks, which this PID namespace hides; run tapline on the host");
	return 0;
}

int tapline_probes_add_evidence(struct tapline_probes *probes, struct tapline_error **error)
{
	AUTO(probes_release) struct tapline_probes evidence = probes_beside(probes);
	bool has_marks = false, needs_all_stacks = false;
	size_t count = probes->count;
	int err = check_request(probes, error);

	for (size_t i = 0; !err && i < count; i++) {
		const struct tapline_probe *probe = probes->items[i];

		has_marks |= takes_marks(probe);
		needs_all_stacks |= ends_in_other_task(probe);
		if (takes_marks(probe) && !probe->span)
			err = probes_add_entry(&evidence, probe, error);
	}
	evidence.options.wait = false;
	err = err ?: add_timeline(&evidence, error);
	if (!err && (has_marks || needs_all_stacks))
		err = add_stacks(&evidence, needs_all_stacks, error);
	err = err ?: probes_replace(probes, count, &evidence, error);
	for (size_t i = 0; !err && i < count; i++) {
		struct tapline_probe *probe = probes->items[i];

		probe->ring_flags = TAPLINE_RING_WHILE_ARMED;
		if (takes_marks(probe))
			probe->ring_flags |= probe->span && probe->span->is_start ?
						     TAPLINE_RING_ENTERS :
						     TAPLINE_RING_LEAVES;
	}
	return err;
}
