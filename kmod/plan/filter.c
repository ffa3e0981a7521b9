// SPDX-License-Identifier: GPL-2.0
/*
 * Filters that compare simple values with constants. They call nothing and write only a counter, so
 * they run before a hit takes a level. Context: see tap_handler.
 */
#include "plan/value.h"

static __always_inline bool is_inside(const struct range_test *range, u64 word)
{
	return ((word - range->low) & range->mask) <= range->span;
}

static __always_inline void conclude(const struct plan *plan, bool accepted, const u64 *frame,
				     unsigned long caller)
{
	if (accepted)
		plan->deliver(&plan->tap, frame, caller);
	else
		plan_count(plan, filtered);
}

static void filter_inside(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct range_test *range = &plan_of(tap)->first_range;

	conclude(plan_of(tap), is_inside(range, frame[range->index]), frame, caller);
}

static void filter_outside(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct range_test *range = &plan_of(tap)->first_range;

	conclude(plan_of(tap), !is_inside(range, frame[range->index]), frame, caller);
}

static __always_inline void follow_ranges(const struct plan *plan, const u64 *frame,
					  unsigned long caller, bool only_frame_words)
{
	const struct range_test *range = &plan->first_range;

	do {
		u64 word = simple_value(plan, only_frame_words ? OP_FRAME : range->code,
					range->index, frame);

		range = is_inside(range, word) ? range->inside : range->outside;
	} while ((unsigned long)range > (unsigned long)RANGE_ACCEPT);
	conclude(plan, range != RANGE_REJECT, frame, caller);
}

static void filter_frame_words(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	follow_ranges(plan_of(tap), frame, caller, true);
}

static void filter_simple_values(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	follow_ranges(plan_of(tap), frame, caller, false);
}

tap_handler *filter_handler(const struct plan *plan)
{
	const struct range_test *first = &plan->first_range;

	for (unsigned int i = 0; i < plan->spec->test_count; i++)
		if (plan->ranges[i].code != OP_FRAME)
			return filter_simple_values;
	if (first->inside == RANGE_ACCEPT && first->outside == RANGE_REJECT)
		return filter_inside;
	if (first->inside == RANGE_REJECT && first->outside == RANGE_ACCEPT)
		return filter_outside;
	return filter_frame_words;
}
