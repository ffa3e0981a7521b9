// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/timeline.h"

#include "util/cleanup.h"
#include "util/units.h"

#define MOST_SLICES 65536
#define MOST_PERIODS 16384
/* Past this many bytes in all, a task's history grows only to FEWEST_PERIODS. */
#define PERIODS_BUDGET (128 * MIB)
#define FEWEST_PERIODS 16
#define MOST_DEPTH 4
#define TASK_BUCKETS 4096
/* A task that has exited may yet turn up in a chain of wakers. */
#define KEPT_DEAD_TASKS 1024

struct task_log {
	struct task_log *next; /* in its bucket */
	struct who who;
	struct history periods;
	int cpu; /* whose queue it was last on */
	bool is_dead;
	bool was_woken_early; /* while it still ran */
	const struct stack *stack; /* for the switch that is about to be seen */
	const struct activity *softirq; /* in which it left the CPU, as it can under PREEMPT_RT */
};

struct cpu_log {
	struct history slices;
	bool knows_task;
	bool may_hide_interrupt; /* it has lost events, and has not switched tasks since */
	struct who task;
	/* From this time on it has had the same task, and no event was lost. */
	uint64_t since;
	uint64_t last_event;
	uint32_t just_woken; /* by its last event; or 0 */
	unsigned int depth;
	struct {
		const struct activity *activity;
		uint64_t start;
	} interrupts[MOST_DEPTH];
};

struct timeline {
	struct evidence evidence;
	struct blind_spots blind;
	bool is_between_snapshots;
	bool has_failed; /* for lack of memory */
	uint64_t since; /* when the evidence began; 0 before that */
	uint64_t now;
	struct cpu_log *cpus;
	size_t cpu_count;
	struct task_log *tasks[TASK_BUCKETS];
	size_t period_bytes;
	uint32_t dead[KEPT_DEAD_TASKS];
	size_t deaths;
	slice_watcher *watch;
	void *context;
};

/* ---- Tasks ---- */

static struct task_log **link_to(const struct timeline *timeline, uint32_t tid)
{
	struct task_log **link = (struct task_log **)&timeline->tasks[tid % TASK_BUCKETS];

	while (*link && (*link)->who.tid != tid)
		link = &(*link)->next;
	return link;
}

/* NULL for the idle task, which only its CPU keeps track of, and for lack of memory. */
static struct task_log *task_of(struct timeline *timeline, uint32_t tid)
{
	struct task_log **link = link_to(timeline, tid);

	if (tid && !*link) {
		*link = calloc(1, sizeof(**link));
		timeline->has_failed |= !*link;
		if (*link)
			**link = (struct task_log){ .who = { tid, NO_PRIORITY, "" },
						    .periods.item_size = sizeof(struct period),
						    .cpu = NO_CPU };
	}
	return *link;
}

static void remove_task(struct timeline *timeline, struct task_log **link)
{
	struct task_log *task = *link;

	*link = task->next;
	timeline->period_bytes -= task->periods.room * sizeof(struct period);
	history_release(&task->periods);
	free(task);
}

static void bury(struct timeline *timeline, struct task_log *task)
{
	uint32_t *slot = &timeline->dead[timeline->deaths++ % KEPT_DEAD_TASKS];
	struct task_log **oldest = link_to(timeline, *slot);

	if (*oldest && *oldest != task && (*oldest)->is_dead)
		remove_task(timeline, oldest);
	*slot = task->who.tid;
	task->is_dead = true;
}

static enum state state_of(const struct task_log *task)
{
	const struct period *last = history_last(&task->periods);

	return last ? last->state : STATE_UNKNOWN;
}

static void add_period(struct timeline *timeline, struct task_log *task, struct period period)
{
	const struct period *last = history_last(&task->periods);
	size_t room = task->periods.room;
	struct period *slot;

	if (last && last->start > period.start)
		period.start = last->start;
	period.priority = task->who.priority;
	slot = history_add(&task->periods,
			   timeline->period_bytes < PERIODS_BUDGET ? MOST_PERIODS : FEWEST_PERIODS);
	timeline->period_bytes += (task->periods.room - room) * sizeof(period);
	timeline->has_failed |= !slot;
	task->is_dead = false;
	if (slot)
		*slot = period;
}

static void add_plain_period(struct timeline *timeline, struct task_log *task, uint64_t start,
			     enum state state, int cpu)
{
	add_period(timeline, task, (struct period){ start, state, .cpu = cpu });
}

/* ---- CPUs ---- */

static struct cpu_log *cpu_of(struct timeline *timeline, unsigned int cpu)
{
	while (cpu >= timeline->cpu_count) {
		struct cpu_log *log = APPEND(timeline->cpus, timeline->cpu_count);

		if (!log)
			return NULL;
		log->slices.item_size = sizeof(struct cpu_slice);
	}
	return &timeline->cpus[cpu];
}

static int number_of(const struct timeline *timeline, const struct cpu_log *cpu)
{
	return (int)(cpu - timeline->cpus);
}

static void show_slice(const struct timeline *timeline, const struct cpu_log *cpu, size_t index)
{
	const struct cpu_slice *slice = history_at(&cpu->slices, index);
	uint64_t end =
		index + 1 == cpu->slices.count ?
			timeline->now :
			((const struct cpu_slice *)history_at(&cpu->slices, index + 1))->start;

	if (timeline->watch && end > slice->start)
		timeline->watch(timeline->context, number_of(timeline, cpu), slice, end);
}

static void add_slice(struct timeline *timeline, struct cpu_log *cpu, struct cpu_slice slice)
{
	const struct cpu_slice *last = history_last(&cpu->slices);
	struct cpu_slice *slot;

	if (last && last->start > slice.start)
		slice.start = last->start;
	if (history_is_full(&cpu->slices, MOST_SLICES))
		show_slice(timeline, cpu, 0);
	slot = history_add(&cpu->slices, MOST_SLICES);
	timeline->has_failed |= !slot;
	if (slot)
		*slot = slice;
}

/* Of whatever is innermost on the CPU now. */
static void begin_slice(struct timeline *timeline, struct cpu_log *cpu, uint64_t start,
			bool is_entry)
{
	const struct activity *activity = cpu->depth ? cpu->interrupts[cpu->depth - 1].activity :
						       NULL;

	add_slice(timeline, cpu,
		  (struct cpu_slice){ start, activity, activity ? activity->state : STATE_RUNNING,
				      cpu->depth, is_entry, cpu->task });
}

/* From @time on, nothing is known of the CPU or of the task that it had. */
static void lose_track(struct timeline *timeline, struct cpu_log *cpu, uint64_t time)
{
	struct task_log *task = cpu->knows_task ? *link_to(timeline, cpu->task.tid) : NULL;
	const struct period *last = task ? history_last(&task->periods) : NULL;

	if (last && last->state == STATE_RUNNING && last->cpu == number_of(timeline, cpu))
		add_plain_period(timeline, task, time, STATE_UNKNOWN, NO_CPU);
	if (cpu->knows_task)
		add_slice(timeline, cpu, (struct cpu_slice){ .start = time });
	cpu->knows_task = false;
	cpu->depth = cpu->just_woken = 0;
	cpu->since = timeline->now;
}

/* No switch has been seen, so the task has had the CPU for as long as one would have been. */
static void find_task(struct timeline *timeline, struct cpu_log *cpu, uint32_t tid)
{
	struct task_log *task = task_of(timeline, tid);
	struct period *last;

	if (cpu->since < timeline->since)
		cpu->since = timeline->since;
	cpu->knows_task = true;
	cpu->task = task ? task->who : (struct who){ tid, NO_PRIORITY, "" };
	begin_slice(timeline, cpu, cpu->since, false);
	if (!task)
		return;
	/* It was woken while it ran. */
	while ((last = history_last(&task->periods)) && last->start >= cpu->since &&
	       last->state == STATE_WAITING) {
		task->periods.count--;
		task->was_woken_early = true;
	}
	if (last)
		last->state = STATE_UNKNOWN;
	task->cpu = number_of(timeline, cpu);
	add_plain_period(timeline, task, cpu->since, STATE_RUNNING, task->cpu);
}

static void see_task(struct timeline *timeline, struct cpu_log *cpu, const struct task *seen)
{
	struct task_log *task;
	struct cpu_slice *open;

	if (cpu->knows_task && cpu->task.tid != seen->tid)
		lose_track(timeline, cpu, cpu->last_event);
	if (!cpu->knows_task)
		find_task(timeline, cpu, seen->tid);
	cpu->last_event = timeline->now;
	if (!strcmp(cpu->task.comm, seen->comm))
		return;
	task = *link_to(timeline, seen->tid);
	open = history_last(&cpu->slices);
	strcpy(cpu->task.comm, seen->comm);
	if (task)
		strcpy(task->who.comm, seen->comm);
	if (open)
		strcpy(open->task.comm, seen->comm);
}

/* ---- The facts ---- */

/* Its priority changed at some time in its turn. The more urgent one never makes up an inversion. */
static void correct_priority(struct cpu_log *cpu, int priority)
{
	for (size_t i = cpu->slices.count; i-- && priority < cpu->task.priority;) {
		struct cpu_slice *slice = history_at(&cpu->slices, i);

		if (slice->start < cpu->since || slice->task.tid != cpu->task.tid)
			break;
		slice->task.priority = (int16_t)priority;
	}
}

static void switch_out(struct timeline *timeline, struct cpu_log *cpu,
		       const struct evidence_fact *fact)
{
	struct task_log *task = *link_to(timeline, cpu->task.tid);
	struct period period = { timeline->now, STATE_BLOCKED, .cpu = NO_CPU };

	correct_priority(cpu, fact->priority);
	if (!task)
		return;
	task->who.priority = (int16_t)fact->priority;
	task->softirq = cpu->depth && cpu->interrupts->activity->state == STATE_SOFTIRQ ?
				cpu->interrupts->activity :
				NULL;
	period.stack = TAKE(task->stack);
	if (fact->is_runnable)
		period = (struct period){ timeline->now, STATE_WAITING, .cpu = task->cpu };
	if (fact->is_dead)
		period.state = STATE_UNKNOWN;
	add_period(timeline, task, period);
	if (fact->is_dead)
		bury(timeline, task);
}

/* Settles what the task was doing until it got the CPU. A gap may hide a later waking. */
static void end_wait(const struct timeline *timeline, struct task_log *task, int cpu)
{
	struct period *last = history_last(&task->periods);

	if (last && last->state == STATE_BLOCKED && task->was_woken_early &&
	    blind_spots_next(&timeline->blind, last->start) == NEVER)
		*last = (struct period){ last->start, STATE_WAITING, cpu,
					 .priority = last->priority };
	else if (last && last->state == STATE_WAITING)
		last->cpu = last->cpu == NO_CPU || last->cpu == cpu ? cpu : NO_CPU;
	else if (last)
		last->state = STATE_UNKNOWN;
	task->was_woken_early = false;
	task->cpu = cpu;
}

static void switch_in(struct timeline *timeline, struct cpu_log *cpu,
		      const struct evidence_fact *fact)
{
	struct task_log *task = task_of(timeline, fact->tid);

	cpu->task = (struct who){ fact->tid, (int16_t)fact->next_priority, "" };
	cpu->since = timeline->now;
	cpu->depth = 0;
	cpu->may_hide_interrupt = false;
	if (task) {
		task->who.priority = cpu->task.priority;
		cpu->task = task->who;
		end_wait(timeline, task, number_of(timeline, cpu));
		add_plain_period(timeline, task, timeline->now, STATE_RUNNING, task->cpu);
		cpu->interrupts->activity = TAKE(task->softirq);
		cpu->interrupts->start = timeline->now;
		cpu->depth = cpu->interrupts->activity != NULL;
	}
	begin_slice(timeline, cpu, timeline->now, false);
}

static void wake(struct timeline *timeline, struct cpu_log *cpu, const struct evidence_fact *fact)
{
	const struct activity *inner = cpu->depth ? cpu->interrupts[cpu->depth - 1].activity : NULL;
	struct task_log *task = task_of(timeline, fact->tid);
	struct period *last = task ? history_last(&task->periods) : NULL;

	if (!task)
		return;
	if (fact->kind == FACT_NEW_TASK) {
		task->who = (struct who){ fact->tid, NO_PRIORITY, "" };
		task->cpu = NO_CPU;
	} else if (state_of(task) == STATE_RUNNING || state_of(task) == STATE_WAITING) {
		task->was_woken_early |= state_of(task) == STATE_RUNNING;
		return;
	} else if (last && last->state == STATE_BLOCKED) {
		last->was_woken = true;
		last->waker = cpu->task;
		last->waking_activity = fact->activity && inner &&
							inner->state == fact->activity->state ?
						inner :
						fact->activity;
	}
	add_plain_period(timeline, task, timeline->now, STATE_WAITING, task->cpu);
	cpu->just_woken = fact->tid;
}

/* With @is_placement, the waker has chosen the CPU, and the task never waited for its old one. */
static void migrate(struct timeline *timeline, const struct evidence_fact *fact, bool is_placement)
{
	struct task_log *task = task_of(timeline, fact->tid);

	if (!task)
		return;
	task->cpu = fact->cpu;
	if (state_of(task) == STATE_WAITING && is_placement)
		((struct period *)history_last(&task->periods))->cpu = fact->cpu;
	else if (state_of(task) == STATE_WAITING)
		add_plain_period(timeline, task, timeline->now, STATE_WAITING, fact->cpu);
}

/* The CPU was in an interrupt whose entry was not seen, and that may have begun at any time. */
static void doubt_turn(struct cpu_log *cpu)
{
	for (size_t i = cpu->slices.count; i--;) {
		struct cpu_slice *slice = history_at(&cpu->slices, i);

		if (slice->start < cpu->since)
			break;
		if (slice->state == STATE_RUNNING)
			slice->state = STATE_UNKNOWN;
	}
	cpu->depth = 0;
}

static void enter_interrupt(struct timeline *timeline, struct cpu_log *cpu,
			    const struct activity *activity, uint64_t start)
{
	if (cpu->depth == MOST_DEPTH)
		doubt_turn(cpu);
	cpu->interrupts[cpu->depth].activity = activity;
	cpu->interrupts[cpu->depth++].start = start;
	begin_slice(timeline, cpu, start, true);
}

static void leave_interrupt(struct timeline *timeline, struct cpu_log *cpu, enum state state)
{
	if (cpu->depth && cpu->interrupts[cpu->depth - 1].activity->state == state)
		cpu->depth--;
	else
		doubt_turn(cpu);
	begin_slice(timeline, cpu, timeline->now, false);
}

/* A stack has an event of its own, which may come just before or just after the one it goes with. */
static void note_blocking_stack(struct timeline *timeline, uint32_t tid, const struct stack *stack)
{
	struct task_log *task = task_of(timeline, tid);
	size_t count = task ? task->periods.count : 0;
	struct period *period = count ? history_last(&task->periods) : NULL;

	/* Another CPU may have woken it already. */
	if (count > 1 && period->state == STATE_WAITING)
		period = history_at(&task->periods, count - 2);
	if (period && period->state == STATE_BLOCKED)
		period->stack = stack;
	else if (task && state_of(task) != STATE_WAITING)
		task->stack = stack;
}

static void note_waking_stack(struct timeline *timeline, const struct cpu_log *cpu,
			      const struct evidence_fact *fact)
{
	struct task_log *task = *link_to(timeline, fact->tid);
	size_t count = task ? task->periods.count : 0;
	struct period *period = count ? history_last(&task->periods) : NULL;

	if (count > 1 && period->state == STATE_WAITING && cpu->just_woken == fact->tid)
		period = history_at(&task->periods, count - 2);
	if (period && period->state == STATE_BLOCKED)
		period->waking_stack = fact->stack;
}

/* Between a switch's tracepoint and the switch itself, events still come in the task that leaves. */
static bool shows_task(enum fact_kind kind)
{
	return kind != FACT_NMI && kind != FACT_BLOCKING_STACK;
}

static void apply(struct timeline *timeline, struct cpu_log *cpu, const struct tapline_event *event,
		  const struct evidence_fact *fact)
{
	uint32_t just_woken = cpu->just_woken;

	if (fact->kind == FACT_NONE ? !cpu->knows_task && !event->probe->is_evidence :
				      shows_task(fact->kind))
		see_task(timeline, cpu, event->task);
	if (fact->kind >= FACT_SWITCH && fact->kind <= FACT_EXIT)
		cpu->just_woken = 0;
	switch (fact->kind) {
	case FACT_SWITCH:
		switch_out(timeline, cpu, fact);
		switch_in(timeline, cpu, fact);
		break;
	case FACT_WAKING:
	case FACT_NEW_TASK:
		wake(timeline, cpu, fact);
		break;
	case FACT_MIGRATION:
		migrate(timeline, fact, fact->tid == just_woken);
		break;
	case FACT_ENTRY:
		enter_interrupt(timeline, cpu, fact->activity, event->time);
		break;
	case FACT_EXIT:
		leave_interrupt(timeline, cpu, fact->state);
		break;
	case FACT_NMI:
		if (!cpu->knows_task || fact->duration > event->time)
			break;
		enter_interrupt(timeline, cpu, fact->activity, event->time - fact->duration);
		leave_interrupt(timeline, cpu, STATE_NMI);
		break;
	case FACT_BLOCKING_STACK:
		note_blocking_stack(timeline, event->task->tid, fact->stack);
		break;
	case FACT_WAKING_STACK:
		note_waking_stack(timeline, cpu, fact);
		break;
	case FACT_NONE:
		break;
	}
}

int timeline_event(struct timeline *timeline, const struct tapline_event *event)
{
	struct cpu_log *cpu = event->cpu < CPUS_MAX ? cpu_of(timeline, event->cpu) : NULL;
	struct evidence_fact fact;

	if (event->cpu >= CPUS_MAX)
		return 0;
	if (!cpu || evidence_read(&timeline->evidence, event, &fact))
		return -ENOMEM;
	timeline->now = event->time;
	if (blind_spots_see_event(&timeline->blind, event))
		cpu->since = event->time;
	/* The probes record nothing until all of them are armed. */
	if (!timeline->since && fact.kind != FACT_NONE)
		timeline->since = event->time;
	if (timeline->since && !timeline->is_between_snapshots &&
	    !timeline->blind.open_levels[event->cpu])
		apply(timeline, cpu, event, &fact);
	return timeline->has_failed ? -ENOMEM : 0;
}

int timeline_gap(struct timeline *timeline, const struct tapline_gap *gap)
{
	struct cpu_log *cpu = gap_is_of_ring(gap) ? cpu_of(timeline, gap->cpu) : NULL;

	if (!gap_is_of_ring(gap))
		return 0;
	if (!cpu || blind_spots_see_gap(&timeline->blind, gap))
		return -ENOMEM;
	timeline->now = gap->time;
	/* The exit that would have shown it may be lost now. */
	if (cpu->may_hide_interrupt)
		doubt_turn(cpu);
	cpu->may_hide_interrupt = true;
	lose_track(timeline, cpu, gap->time);
	return timeline->has_failed ? -ENOMEM : 0;
}

int timeline_notice(struct timeline *timeline, const struct tapline_notice *notice)
{
	bool is_end = notice->snapshot && !strcmp(notice->state, "end");

	if (!notice->snapshot || is_end == timeline->is_between_snapshots)
		return 0;
	if (is_end && blind_spots_open(&timeline->blind, notice->time))
		return -ENOMEM;
	if (!is_end)
		blind_spots_close(&timeline->blind, notice->time);
	timeline->is_between_snapshots = is_end;
	timeline->now = notice->time;
	/* The first snapshot may go back to before the probes were armed. */
	timeline->since = timeline->since ? notice->time : 0;
	for (size_t i = 0; i < timeline->cpu_count; i++)
		lose_track(timeline, &timeline->cpus[i], notice->time);
	return timeline->has_failed ? -ENOMEM : 0;
}

struct timeline *timeline_create(bool has_snapshots)
{
	struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return NULL;
	blind_spots_init(&timeline->blind);
	timeline->is_between_snapshots = has_snapshots;
	if (has_snapshots && blind_spots_open(&timeline->blind, 0))
		timeline_destroy(TAKE(timeline));
	return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
	if (!timeline)
		return;
	for (size_t i = 0; i < TASK_BUCKETS; i++)
		while (timeline->tasks[i])
			remove_task(timeline, &timeline->tasks[i]);
	for (size_t i = 0; i < timeline->cpu_count; i++)
		history_release(&timeline->cpus[i].slices);
	free(timeline->cpus);
	blind_spots_release(&timeline->blind);
	evidence_release(&timeline->evidence);
	free(timeline);
}

void timeline_watch(struct timeline *timeline, slice_watcher *watch, void *context)
{
	timeline->watch = watch;
	timeline->context = context;
}

void timeline_finish(struct timeline *timeline)
{
	for (size_t cpu = 0; cpu < timeline->cpu_count; cpu++)
		for (size_t i = 0; i < timeline->cpus[cpu].slices.count; i++)
			show_slice(timeline, &timeline->cpus[cpu], i);
}

const struct history *timeline_of_cpu(const struct timeline *timeline, int cpu)
{
	return cpu != NO_CPU && (size_t)cpu < timeline->cpu_count ? &timeline->cpus[cpu].slices :
								    NULL;
}

bool timeline_may_hide_interrupt(const struct timeline *timeline, int cpu, uint64_t time)
{
	return timeline->cpus[cpu].may_hide_interrupt && time >= timeline->cpus[cpu].since;
}

const struct history *timeline_of_task(const struct timeline *timeline, uint32_t tid)
{
	const struct task_log *task = *link_to(timeline, tid);

	return task ? &task->periods : NULL;
}

const struct blind_spots *timeline_blind_spots(const struct timeline *timeline)
{
	return &timeline->blind;
}

unsigned int timeline_depth_since(const struct timeline *timeline, unsigned int cpu, uint64_t time)
{
	unsigned int depth = 0;

	while (cpu < timeline->cpu_count && depth < timeline->cpus[cpu].depth &&
	       timeline->cpus[cpu].interrupts[depth].start <= time)
		depth++;
	return depth;
}
