/* SPDX-License-Identifier: GPL-2.0 */
/* Hits interrupt hits, and what a hit calls may be traced. This keeps them apart. */
#ifndef TAPLINE_RUN_HIT_H
#define TAPLINE_RUN_HIT_H

#include "abi/ring.h"
#include "run/scope.h"

/* A record, and room past it for text or a stack trace that turns out not to fit. */
#define HIT_SCRATCH_SIZE (TAPLINE_RECORD_MAX + TAPLINE_MAX_STRING + 1 + 2 * sizeof(u64))

struct hit {
	const struct program *program;
	const u64 *frame;
	unsigned long caller;
	unsigned int level; /* no other hit on this CPU has it, so it can index per-CPU memory */
};

/* A CPU's memory for hits. All that comes before the scratch memory is the quick path's. */
struct workspace {
	struct hit hit; /* at level 0 */
	const struct task_struct *task;
	unsigned long per_cpu_offset;
	u32 record_size;
	bool has_failed; /* some value could not be read */
	/* The row of statistics that it may be changing with no atomic operation. */
	u64 *row;
	u64 scratch[TAPLINE_LEVELS][HIT_SCRATCH_SIZE / sizeof(u64)];
};

struct hit_state {
	unsigned int depth;
	/* The context of the hit at each level if it may make calls, else 0. */
	unsigned int context[TAPLINE_LEVELS];
	struct workspace *workspace;
};

DECLARE_PER_CPU(struct hit_state, hit_state);

/*
 * Takes level 0, once the depth was seen to be 0. An interrupt in between does no harm: its hits
 * are over by the time that this one goes on.
 */
static __always_inline void hit_take_outermost(void)
{
	raw_cpu_write(hit_state.depth, 1);
	barrier();
}

/* For a hit that has not been through hit_allow_calls(). */
static __always_inline void hit_leave_without_calls(void)
{
	barrier();
	raw_cpu_write(hit_state.depth, 0);
}

static __always_inline void hit_leave_outermost(void)
{
	barrier();
	raw_cpu_write(hit_state.context[0], 0);
	hit_leave_without_calls();
}

/*
 * Never 0, and different in anything that interrupts. The interrupt flag tells the first and last
 * steps of an interrupt, which the counts do not show, from the code that it landed on.
 */
static __always_inline unsigned int hit_context(void)
{
	return irq_count() | (raw_irqs_disabled() ? 2 : 1);
}

/* After hit_take_outermost(), and before any call of the kernel's, which may be traced. */
static __always_inline void hit_allow_calls(void)
{
	raw_cpu_write(hit_state.context[0], hit_context());
	barrier();
}

/* Whether hit_enter() would turn a hit away as a call that another hit made. */
static __always_inline bool hit_is_own_call(void)
{
	const struct hit_state *state = raw_cpu_ptr(&hit_state);
	unsigned int level = READ_ONCE(state->depth);

	return unlikely(level) && state->context[level - 1] == hit_context();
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
	return raw_cpu_read(hit_state.workspace)->scratch[hit->level];
}

/* Before the CPU can have a hit. */
int hit_prepare_cpu(unsigned int cpu);
void hit_exit(void);

#endif
