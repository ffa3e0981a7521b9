/* SPDX-License-Identifier: GPL-2.0 */
/* The clock of records: the cycle counter where it can be trusted, else CLOCK_MONOTONIC. */
#ifndef TAPLINE_RUN_CLOCK_H
#define TAPLINE_RUN_CLOCK_H

#include "abi/ioctl.h"
#include "env.h"

/* These change only while there is no owner. */
extern bool clock_is_counter;
extern u64 clock_ns_per_tick; /* with 32 bits of fraction */

void clock_choose(void);
void clock_sample(struct tapline_clock *sample);

/* Context: any. */
static __always_inline u64 clock_now(void)
{
	return likely(clock_is_counter) ? arch_counter() : ktime_get_mono_fast_ns();
}

/* Context: any. Two CPUs' readings can be a few ticks apart, hence the floor at 0. */
static __always_inline u64 clock_ns_between(u64 start, u64 end)
{
	s64 ticks = end - start;

	return ticks < 0 ? 0 : arch_scale(ticks, clock_ns_per_tick);
}

/*
 * Context: any. For the end of an interval. A plain reading of the counter does not wait for the
 * instructions before it, and would leave out a last load that misses the cache.
 */
static __always_inline u64 clock_now_ordered(void)
{
	return likely(clock_is_counter) ? arch_counter_ordered() : ktime_get_mono_fast_ns();
}

static __always_inline u64 clock_ns_since(u64 start)
{
	return clock_ns_between(start, clock_now_ordered());
}

#endif
