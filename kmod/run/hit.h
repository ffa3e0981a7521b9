/* SPDX-License-Identifier: GPL-2.0 */
/* Hits interrupt hits, and what a hit calls may be traced. This keeps them apart. */
#ifndef TAPLINE_RUN_HIT_H
#define TAPLINE_RUN_HIT_H

#include "run/scope.h"

/* A record, and room past it for a symbol name or a stack trace that is yet to be trimmed. */
#define HIT_SCRATCH_SIZE (TAPLINE_RECORD_MAX + 2048)

struct hit {
	const struct program *program;
	const u64 *frame;
	unsigned long caller;
	unsigned int level; /* no other hit on this CPU has it, so it can index per-CPU memory */
};

struct hit_state {
	unsigned int depth;
	/* The context of the hit at each level if it may make calls, else 0. */
	unsigned int context[TAPLINE_LEVELS];
	char *scratch;
};

DECLARE_PER_CPU(struct hit_state, hit_state);

/*
 * Takes level 0 for a handler that calls nothing, if it is free. An interrupt between the test and
 * the store does no harm: its hits are over by the time that this one goes on.
 */
static __always_inline bool hit_enter_outermost(void)
{
	if (unlikely(raw_cpu_read(hit_state.depth)))
		return false;
	raw_cpu_write(hit_state.depth, 1);
	barrier();
	return true;
}

static __always_inline void hit_leave_outermost(void)
{
	barrier();
	raw_cpu_write(hit_state.depth, 0);
}

/*
 * Never 0, and different in anything that interrupts. The interrupt flag tells the first and last
 * steps of an interrupt, which the counts do not show, from the code that it landed on.
 */
static __always_inline unsigned int hit_context(void)
{
	return irq_count() | (raw_irqs_disabled() ? 2 : 1);
}

/* These bracket a call that a hit makes after hit_enter_outermost(). */
static __always_inline void hit_begin_call(void)
{
	raw_cpu_write(hit_state.context[0], hit_context());
	barrier();
}

static __always_inline void hit_end_call(void)
{
	barrier();
	raw_cpu_write(hit_state.context[0], 0);
}

/*
 * Context: any, with preemption off. Returns the hit's level or, having counted it, -1: for a call
 * that another hit made, which is tapline's own, and when there is no level left.
 */
static __always_inline int hit_enter(const struct program *program)
{
	struct hit_state *state = raw_cpu_ptr(&hit_state);
	unsigned int level = READ_ONCE(state->depth);
	unsigned int context = hit_context();

	if (unlikely(level)) {
		if (state->context[level - 1] == context) {
			program_count(program, filtered);
			return -1;
		}
		if (level == TAPLINE_LEVELS) {
			program_count(program, lost[TAPLINE_LOSS_NESTING]);
			return -1;
		}
	}
	WRITE_ONCE(state->depth, level + 1);
	WRITE_ONCE(state->context[level], context);
	barrier();
	return level;
}

static __always_inline void hit_leave(unsigned int level)
{
	struct hit_state *state = raw_cpu_ptr(&hit_state);

	barrier();
	WRITE_ONCE(state->context[level], 0);
	WRITE_ONCE(state->depth, level);
}

static __always_inline void *hit_scratch(const struct hit *hit)
{
	return raw_cpu_read(hit_state.scratch) + hit->level * HIT_SCRATCH_SIZE;
}

int hit_init(void);
void hit_exit(void);

#endif
