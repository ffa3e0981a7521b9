/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tasks that are inside a call or a span of interest. While it lives, only a task changes its
 * own mark, and what an interrupt does to it, it undoes before it returns. Context: any, with
 * preemption off.
 */
#ifndef TAPLINE_SINK_RING_MARKS_H
#define TAPLINE_SINK_RING_MARKS_H

#include "run/words.h"

#define MARK_SET_BITS 11
/* A cache line. */
#define MARK_SET 8
#define MARK_SLOTS (MARK_SET << MARK_SET_BITS)

struct marks {
	u32 reach[1 << MARK_SET_BITS]; /* how many of a set's slots have ever been used */
	u64 tasks[MARK_SLOTS];
	u32 repeats[MARK_SLOTS]; /* how often it has entered again; 0 in a free slot */
};

static __always_inline size_t marks_set_of(u64 task)
{
	return task * HASH_MULTIPLIER >> (64 - MARK_SET_BITS);
}

static __always_inline u64 *marks_find(struct marks *marks, u64 task)
{
	size_t set = marks_set_of(task), i = READ_ONCE(marks->reach[set]);

	while (i--)
		if (READ_ONCE(marks->tasks[set * MARK_SET + i]) == task)
			return &marks->tasks[set * MARK_SET + i];
	return NULL;
}

/* False if there is no room. */
static inline bool marks_enter(struct marks *marks)
{
	u64 task = (unsigned long)current, *slot = marks_find(marks, task);
	size_t set = marks_set_of(task);

	if (slot) {
		marks->repeats[slot - marks->tasks]++;
		return true;
	}
	for (u32 i = 0; i < MARK_SET; i++) {
		slot = &marks->tasks[set * MARK_SET + i];
		/* It is at least i by now, and whoever raises it first will do. */
		if (READ_ONCE(marks->reach[set]) == i)
			cmpxchg_acquire(&marks->reach[set], i, i + 1);
		/* Pairs with the release in marks_leave(). */
		if (!READ_ONCE(*slot) && !cmpxchg_acquire(slot, 0, task))
			return true;
	}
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

/* For a task that will never run again. */
static inline void marks_forget(struct marks *marks, u64 task)
{
	u64 *slot = marks_find(marks, task);

	if (!slot)
		return;
	marks->repeats[slot - marks->tasks] = 0;
	/* As in marks_leave(). */
	smp_store_release(slot, 0);
}

/* marks.c. These two sleep. */
struct marks *marks_create(void);
void marks_destroy(struct marks *marks);

#endif
