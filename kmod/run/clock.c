// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/moduleparam.h>

#include "run/clock.h"
#include "compat/compat.h"

#define SAMPLE_TRIES 4

enum {
	CHOICE_AUTO,
	CHOICE_COUNTER,
	CHOICE_MONOTONIC
};
static const char *const choices[] = { "auto", "counter", "monotonic" };
static int choice;

bool clock_is_counter __read_mostly;
u64 clock_ns_per_tick __read_mostly;

static int set_choice(const char *text, const struct kernel_param *param)
{
	int index = sysfs_match_string(choices, text);

	if (index < 0)
		return index;
	WRITE_ONCE(choice, index);
	return 0;
}

static int get_choice(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s\n", choices[READ_ONCE(choice)]);
}

static const struct kernel_param_ops choice_ops = { .set = set_choice, .get = get_choice };
module_param_cb(clock, &choice_ops, NULL, 0644);
MODULE_PARM_DESC(clock, "auto, counter or monotonic; takes effect when tapline is next unused");

static bool kernel_keeps_time_by_counter(void)
{
	u64 before, cycles, after;

	preempt_disable();
	before = arch_counter();
	mb(); /* keeps the three readings in order */
	cycles = compat_clocksource_cycles();
	mb();
	after = arch_counter();
	preempt_enable();
	return before <= cycles && cycles <= after;
}

static bool counter_is_trustworthy(void)
{
	return arch_counter_hz() && !arch_counter_is_unstable() &&
	       (arch_counter_is_invariant() || kernel_keeps_time_by_counter());
}

void clock_choose(void)
{
	int wanted = READ_ONCE(choice);

	clock_is_counter = wanted == CHOICE_AUTO ? counter_is_trustworthy() :
						   wanted == CHOICE_COUNTER && arch_counter_hz();
	clock_ns_per_tick = div64_u64((u64)NSEC_PER_SEC << 32,
				      clock_is_counter ? arch_counter_hz() : NSEC_PER_SEC);
}

/* Keeps the tightest of a few tries, since an interrupt between the readings would skew one. */
void clock_sample(struct tapline_clock *sample)
{
	u64 tightest = U64_MAX;

	if (!clock_is_counter) {
		sample->monotonic = ktime_get_mono_fast_ns();
		sample->time = sample->monotonic;
		return;
	}
	preempt_disable();
	for (int try = 0; try < SAMPLE_TRIES; try++) {
		u64 before = arch_counter();
		u64 monotonic = ktime_get_mono_fast_ns();
		u64 width = arch_counter() - before;

		if (width < tightest) {
			tightest = width;
			sample->time = before + width / 2;
			sample->monotonic = monotonic;
		}
	}
	preempt_enable();
	if (arch_counter_is_unstable())
		sample->flags |= TAPLINE_CLOCK_UNSTABLE;
}
