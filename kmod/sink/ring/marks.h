/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tasks that are inside a call or a span of interest. Only a task changes its own mark, and
 * what an interrupt does to it, it undoes before it returns. Context: any, with preemption off.
 */
#ifndef TAPLINE_SINK_RING_MARKS_H
#define TAPLINE_SINK_RING_MARKS_H

#include "run/words.h"

#define MARK_SET_BITS 11
/* A cache line. */
#define MARK_SET 8
#define MARK_SLOTS (MARK_SET << MARK_SET_BITS)

struct marks {
	u64 tasks[MARK_SLOTS];
	u32 repeats[MARK_SLOTS]; /* how often it has entered again; 0 in a free slot */
};

static __always_inline u64 *marks_set_of(struct marks *marks, u64 task)
{
	return marks->tasks + (task * HASH_MULTIPLIER >> (64 - MARK_SET_BITS)) * MARK_SET;
}

static __always_inline u64 *marks_find(struct marks *marks, u64 task)
{
	u64 *set = marks_set_of(marks, task);

#pragma GCC unroll 8
	for (unsigned int i = 0; i < MARK_SET; i++)
		if (unlikely(set[i] == task))
			return &set[i];
	return NULL;
}

/* False if there is no room. */
static inline bool marks_enter(struct marks *marks)
{
	u64 task = (unsigned long)current;
	u64 *slot = marks_find(marks, task), *set = marks_set_of(marks, task);

	if (slot) {
		marks->repeats[slot - marks->tasks]++;
		return true;
	}
	for (slot = set; slot < set + MARK_SET; slot++)
		/* Pairs with the release in marks_leave(). */
		if (!READ_ONCE(*slot) && !cmpxchg_acquire(slot, 0, task))
			return true;
	return false;
}

/* False if the task had no mark. */
static __always_inline bool marks_leave(struct marks *marks)
{
	u64 *slot = marks_find(marks, (unsigned long)current);

	if (!slot)
		return false;
	if (marks->repeats[slot - marks->tasks])
		marks->repeats[slot - marks->tasks]--;
	else
		/* Orders the repeats before the slot's next owner. Pairs with marks_enter(). */
		smp_store_release(slot, 0);
	return true;
}

#endif
