// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/clock_history.h"

#include <string.h>

#include "util/order.h"

/*
 * Two neighbouring pairs may be as far apart as 1/32 of their age. Even a history of 2^64 ticks then
 * needs fewer than 3,000 pairs.
 */
#define AGE_FRACTION 32
#define KEPT_MAX (CLOCK_HISTORY_MAX - CLOCK_HISTORY_MAX / 8)

static void thin_out(struct clock_history *history)
{
	struct clock_pair *pairs = history->pairs;
	struct clock_pair last = pairs[history->count - 1];
	size_t kept = 1;

	for (size_t i = 1; i + 1 < history->count; i++)
		if (pairs[i].is_edge || pairs[i + 1].ticks - pairs[kept - 1].ticks >
						(last.ticks - pairs[i + 1].ticks) / AGE_FRACTION)
			pairs[kept++] = pairs[i];
	pairs[kept++] = last;
	/* Only the edges of hundreds of suspends can keep it this full. The oldest then go. */
	history->count = kept < KEPT_MAX ? kept : KEPT_MAX;
	memmove(pairs, pairs + kept - history->count, history->count * sizeof(*pairs));
}

bool clock_history_add(struct clock_history *history, struct clock_pair pair)
{
	struct clock_step step = { .count = 1, .pairs = { pair } };

	if (history->count) {
		struct clock_pair *last = &history->pairs[history->count - 1];

		if (pair.ticks <= last->ticks)
			return pair.ticks == last->ticks;
		step = clock_step_to(&history->rate, last, pair);
	}
	if (history->count + step.count > CLOCK_HISTORY_MAX)
		thin_out(history);
	memcpy(history->pairs + history->count, step.pairs, step.count * sizeof(*step.pairs));
	history->count += step.count;
	return true;
}

struct clock_line clock_history_find(const struct clock_history *history, uint64_t ticks)
{
	const struct clock_pair *pairs = history->pairs;
	const struct clock_pair *last = &pairs[history->count - 1], *from, *to;

	if (ticks < pairs->ticks || ticks >= last->ticks)
		return (struct clock_line){
			.start = { .ticks = ticks,
				   .ns = ticks < pairs->ticks ? pairs->ns : last->ns },
			.span = 1,
		};
	to = pairs + PARTITION_POINT(i, history->count, pairs[i].ticks <= ticks);
	from = to - 1;
	return (struct clock_line){ *from, to->ticks - from->ticks, clock_slope(from, to) };
}
