// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/clock.h"

#include <string.h>

#include "util/units.h"

/* The rate is trusted once it covers RATE_NS_MIN, and is averaged over about RATE_NS_MAX. */
#define RATE_NS_MIN (NS_PER_SECOND / 10000)
#define RATE_NS_MAX (2 * NS_PER_SECOND)

/*
 * adjtimex() can make CLOCK_MONOTONIC run 10% fast and then 10% slow, and a kernel that keeps time
 * by jiffies moves it in steps. So it takes a suspend to explain a counter that has run ahead
 * of it by more than a quarter of the interval, plus this much.
 */
#define SUSPEND_NS_MIN (NS_PER_SECOND / 10)

static uint64_t scale(uint64_t amount, uint64_t numerator, uint64_t denominator)
{
	unsigned __int128 result = (unsigned __int128)amount * numerator / denominator;

	return result > UINT64_MAX ? UINT64_MAX : (uint64_t)result;
}

uint64_t clock_slope(const struct clock_pair *from, const struct clock_pair *to)
{
	if (to->ns < from->ns)
		return 0;
	return scale(to->ns - from->ns, (uint64_t)1 << CLOCK_SLOPE_SHIFT, to->ticks - from->ticks);
}

/*
 * Nobody knows when in the step the suspend began. But the machine was awake for only @awake ns of
 * it, so an event lies within that much of one end, and is timed from that end at the usual rate.
 * The few hits from the midst of the suspend get the first end's time.
 */
static struct clock_step bridge_suspend(const struct clock_rate *rate, struct clock_pair last,
					struct clock_pair next, uint64_t counted)
{
	uint64_t awake = next.ns - last.ns, most = counted / 2 - SUSPEND_NS_MIN / 10;
	uint64_t ns = awake < most ? awake : most;
	uint64_t ticks = scale(ns, rate->ticks, rate->ns) ?: 1;

	return (struct clock_step){
		.count = CLOCK_STEP_PAIRS,
		.pairs = { { last.ticks + ticks, last.ns + ns, true },
			   { last.ticks + ticks + 1, next.ns - ns, true },
			   { next.ticks - ticks, next.ns - ns, true },
			   { next.ticks, next.ns, true } },
		.suspend = { counted - awake, awake > most },
	};
}

struct clock_step clock_step_to(struct clock_rate *rate, struct clock_pair *last,
				struct clock_pair next)
{
	uint64_t ticks = next.ticks - last->ticks, awake, counted;

	if (next.ns < last->ns)
		next.ns = last->ns;
	awake = next.ns - last->ns;
	counted = rate->ns < RATE_NS_MIN || !rate->ticks ? 0 : scale(ticks, rate->ns, rate->ticks);
	if (counted > awake && counted - awake > awake / 4 + SUSPEND_NS_MIN) {
		last->is_edge = true;
		return bridge_suspend(rate, *last, next, counted);
	}
	if (rate->ns > RATE_NS_MAX)
		*rate = (struct clock_rate){ rate->ticks / 2, rate->ns / 2 };
	rate->ticks += ticks;
	rate->ns += awake;
	return (struct clock_step){ .count = 1, .pairs = { next } };
}

static void draw_line(struct clock_map *map)
{
	map->span = map->pairs[1].ticks - map->pairs[0].ticks;
	map->slope = clock_slope(&map->pairs[0], &map->pairs[1]);
}

/* Keeps every other pair, and both ends of the line in use, so that no time handed out moves. */
static void thin_out(struct clock_map *map, bool keeps_edges)
{
	size_t kept = 2;

	for (size_t i = 2; i < map->count; i++)
		if (i % 2 || i + 1 == map->count || (keeps_edges && map->pairs[i].is_edge))
			map->pairs[kept++] = map->pairs[i];
	map->count = kept;
}

bool clock_add(struct clock_map *map, struct clock_pair pair)
{
	struct clock_pair *last;
	struct clock_step step;

	if (!map->count) {
		clock_restart(map, pair);
		return true;
	}
	last = &map->pairs[map->count - 1];
	if (pair.ticks <= last->ticks)
		return pair.ticks == last->ticks;
	step = clock_step_to(&map->rate, last, pair);
	map->suspend.ns += step.suspend.ns;
	map->suspend.is_blurred |= step.suspend.is_blurred;
	if (map->count + step.count > CLOCK_PAIRS_MAX)
		thin_out(map, true);
	if (map->count + step.count > CLOCK_PAIRS_MAX)
		thin_out(map, false);
	memcpy(map->pairs + map->count, step.pairs, step.count * sizeof(*step.pairs));
	map->count += step.count;
	if (!map->span)
		draw_line(map);
	return true;
}

void clock_restart(struct clock_map *map, struct clock_pair pair)
{
	map->pairs[0] = pair;
	map->count = 1;
	map->span = 0;
}

uint64_t clock_ticks_in(const struct clock_map *map, uint64_t ns)
{
	return map->rate.ns ? scale(ns, map->rate.ticks, map->rate.ns) : 0;
}

uint64_t clock_convert_elsewhere(struct clock_map *map, uint64_t ticks)
{
	struct clock_pair *pairs = map->pairs;
	size_t passed = 0;

	if (ticks < pairs[0].ticks) {
		uint64_t before = clock_scale(map, pairs[0].ticks - ticks);

		return before < pairs[0].ns ? pairs[0].ns - before : 0;
	}
	while (passed + 2 < map->count && ticks >= pairs[passed + 1].ticks)
		passed++;
	if (passed) {
		map->count -= passed;
		memmove(pairs, pairs + passed, map->count * sizeof(*pairs));
		draw_line(map);
	}
	if (map->span && ticks - pairs[0].ticks >= map->span)
		return pairs[1].ns + clock_scale(map, ticks - pairs[1].ticks);
	return pairs[0].ns + clock_scale(map, ticks - pairs[0].ticks);
}
