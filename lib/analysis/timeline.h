/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What each CPU and each task has lately been doing, as far as the evidence shows. Where events are
 * missing or contradict each other, it says STATE_UNKNOWN. Its memory is bounded.
 */
#ifndef TAPLINE_ANALYSIS_TIMELINE_H
#define TAPLINE_ANALYSIS_TIMELINE_H

#include "analysis/blind_spots.h"
#include "analysis/evidence.h"

#define NO_PRIORITY INT16_MAX

struct who {
	uint32_t tid; /* 0 for a CPU's idle task */
	int16_t priority; /* as in struct evidence_fact, or NO_PRIORITY */
	char comm[COMM_SIZE + 1]; /* empty if the task has had no event */
};

/* A stretch of a CPU's time. It lasts until the next one starts. */
struct cpu_slice {
	uint64_t start;
	const struct activity *activity; /* NULL unless the state is that of an interrupt */
	enum state state; /* neither waiting nor blocked */
	uint8_t depth; /* how many interrupts the CPU is in */
	bool is_entry; /* the activity begins here, and does not go on after another */
	struct who task; /* that runs, or is interrupted; not for STATE_UNKNOWN */
};

/* A stretch of a task's time, likewise. If it is off its CPU, a blind spot may hide more. */
struct period {
	uint64_t start;
	enum state state; /* not that of an interrupt */
	int cpu; /* that it runs on or waits for, or NO_CPU */
	int16_t priority;
	/* Of a period in which it was blocked. Each pointer may be NULL. */
	bool was_woken;
	const struct stack *stack;
	const struct activity *waking_activity;
	const struct stack *waking_stack;
	struct who waker; /* without a waking activity */
};

struct timeline;

/* NULL for lack of memory. For snapshots, evidence counts only between their notices. */
struct timeline *timeline_create(bool has_snapshots);
void timeline_destroy(struct timeline *timeline);

/* Give it everything, in time order. Each returns 0 or -ENOMEM. */
int timeline_event(struct timeline *timeline, const struct tapline_event *event);
int timeline_gap(struct timeline *timeline, const struct tapline_gap *gap);
int timeline_notice(struct timeline *timeline, const struct tapline_notice *notice);

/*
 * Later evidence can change a slice, so @watch gets it only as it is forgotten, or from
 * timeline_finish(). Each CPU's come in order, and none is empty.
 */
typedef void slice_watcher(void *context, unsigned int cpu, const struct cpu_slice *slice,
			   uint64_t end);
void timeline_watch(struct timeline *timeline, slice_watcher *watch, void *context);
/* Call it once. The last slices end with the latest event. */
void timeline_finish(struct timeline *timeline);

/* Of struct cpu_slice, and of struct period. Each is NULL if nothing is known. */
const struct history *timeline_of_cpu(const struct timeline *timeline, int cpu);
const struct history *timeline_of_task(const struct timeline *timeline, uint32_t tid);
/* Whether an interrupt that began in a gap could yet turn out to have been running at that time. */
bool timeline_may_hide_interrupt(const struct timeline *timeline, int cpu, uint64_t time);
const struct blind_spots *timeline_blind_spots(const struct timeline *timeline);
/* How many of the interrupts that the CPU is in now began before @time. */
unsigned int timeline_depth_since(const struct timeline *timeline, unsigned int cpu, uint64_t time);

#endif
