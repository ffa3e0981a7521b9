/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the time of one call, wait or span went. */
#ifndef TAPLINE_ANALYSIS_EXPLANATION_H
#define TAPLINE_ANALYSIS_EXPLANATION_H

#include "analysis/timeline.h"

#define MOST_LINKS 4

/* All the stretches of a task's time that had one cause. */
struct part {
	enum state state;
	uint64_t ns;
	uint32_t times; /* that it blocked, or was interrupted */
	int cpu; /* that it waited for; or NO_CPU */
	const struct activity *activity; /* that interrupted or woke it; or NULL */
	bool has_task;
	struct who task; /* that it waited behind, or that woke it */
	const struct stack *stack; /* where it blocked; or NULL */
	const struct stack *waking_stack;
	/* Its longest stretch, and the priority that the task had then. */
	uint64_t from;
	uint64_t to;
	int priority;
};

/* What a task mostly did while another was blocked, before it woke that one. */
struct link {
	struct who task;
	struct part part;
};

/* For the longest stretch of a part that a task has ended: the waker, its waker, and so on. */
struct chain {
	size_t count;
	struct link links[MOST_LINKS];
	/* One of them waited behind a task that was less urgent than the real-time task at the head. */
	bool has_inversion;
	struct link inversion;
};

#define CHAINED_PARTS 8

/* It points into the timeline. */
struct explanation {
	uint64_t duration;
	struct part *parts; /* the longest first; they add up to the duration */
	size_t part_count;
	struct chain chains[CHAINED_PARTS]; /* of the first parts */
};

/*
 * For the event that the timeline was last given. Returns 1, 0 if it has no duration or is only
 * evidence, or -ENOMEM. Release it whatever happens.
 */
int explanation_make(const struct timeline *timeline, const struct tapline_event *event,
		     struct explanation *explanation);
void explanation_release(struct explanation *explanation);

#endif
