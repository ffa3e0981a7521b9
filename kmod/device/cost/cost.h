/* SPDX-License-Identifier: GPL-2.0 */
/* Measuring what hits cost. Always by the cycle counter: an interval starts and ends on one CPU. */
#ifndef TAPLINE_DEVICE_COST_COST_H
#define TAPLINE_DEVICE_COST_COST_H

#include "abi/cost.h"
#include "run/program.h"

/* Each power of two has 16 buckets, up to 32 bits of ticks. */
#define TICK_BUCKET_BITS 4
#define TICK_BUCKETS ((32 - TICK_BUCKET_BITS + 1) << TICK_BUCKET_BITS)

struct ticks {
	u64 worst;
	u64 buckets[TICK_BUCKETS];
};

/* Context: any, with interrupts off. */
static __always_inline void ticks_add(struct ticks *ticks, s64 taken)
{
	u64 value = clamp_t(s64, taken, 0, U32_MAX);
	unsigned int shift = __fls(value | BIT(TICK_BUCKET_BITS)) - TICK_BUCKET_BITS;

	ticks->buckets[(shift << TICK_BUCKET_BITS) + (value >> shift)]++;
	ticks->worst = max(ticks->worst, value);
}

/* ticks.c */
u64 ticks_median(const struct ticks *ticks);
void ticks_summarize(const struct ticks *ticks, struct tapline_timing *timing);
/* Adds how long each of many calls of @work takes, beyond @baseline. */
void ticks_sample(struct ticks *ticks, void (*work)(void), u64 baseline);

/* timer.c. Makes a program time its hits, once it has its handler. */
int timer_attach(struct program *program);
void timer_detach(struct program *program);

struct session;

/* The ioctls. */
int cost_time_plan(struct session *session, void *argument);
int cost_time_hook(struct session *session, void *argument);

#endif
