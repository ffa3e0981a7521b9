// SPDX-License-Identifier: GPL-2.0
/* Histograms of intervals. */
#include <linux/math64.h>

#include "device/cost/cost.h"

#define SAMPLES 10000

static u64 count_ticks(const struct ticks *ticks)
{
	u64 count = 0;

	for (unsigned int i = 0; i < TICK_BUCKETS; i++)
		count += ticks->buckets[i];
	return count;
}

static u64 middle_of_bucket(unsigned int bucket)
{
	unsigned int shift = max(bucket >> TICK_BUCKET_BITS, 1U) - 1;

	return ((u64)(bucket - (shift << TICK_BUCKET_BITS)) << shift) + (BIT_ULL(shift) >> 1);
}

static u64 percentile(const struct ticks *ticks, unsigned int percent)
{
	u64 rank = DIV_ROUND_UP(count_ticks(ticks) * percent, 100);
	unsigned int bucket = 0;

	for (u64 seen = ticks->buckets[0]; seen < rank; seen += ticks->buckets[bucket])
		bucket++;
	return min(middle_of_bucket(bucket), ticks->worst);
}

u64 ticks_median(const struct ticks *ticks)
{
	return percentile(ticks, 50);
}

static u64 to_ns(u64 ticks)
{
	return DIV64_U64_ROUND_CLOSEST(ticks * NSEC_PER_SEC, arch_counter_hz());
}

void ticks_summarize(const struct ticks *ticks, struct tapline_timing *timing)
{
	timing->count = count_ticks(ticks);
	timing->p50 = to_ns(percentile(ticks, 50));
	timing->p99 = to_ns(percentile(ticks, 99));
	timing->worst = to_ns(ticks->worst);
	timing->counter_hz = arch_counter_hz();
}

void ticks_sample(struct ticks *ticks, void (*work)(void), u64 baseline)
{
	for (unsigned int i = 0; i < SAMPLES; i++) {
		unsigned long flags;
		u64 start;

		local_irq_save(flags);
		start = arch_counter_ordered();
		work();
		ticks_add(ticks, arch_counter_ordered() - start - baseline);
		local_irq_restore(flags);
		cond_resched();
	}
}
