// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/clock.h"

#include <string.h>

static void draw_line(struct clock_map *map)
{
	unsigned __int128 slope = map->pairs[1].ns - map->pairs[0].ns;

	map->span = map->pairs[1].ticks - map->pairs[0].ticks;
	slope = (slope << CLOCK_SLOPE_SHIFT) / map->span;
	map->slope = slope > UINT64_MAX ? UINT64_MAX : (uint64_t)slope;
}

/* Keeps every other pair, and both ends of the line in use, so that no time handed out moves. */
static void thin_out(struct clock_map *map)
{
	size_t kept = 2;

	for (size_t i = 3; i < map->count; i += 2)
		map->pairs[kept++] = map->pairs[i];
	map->count = kept;
}

bool clock_add(struct clock_map *map, struct clock_pair pair)
{
	if (map->count) {
		const struct clock_pair *last = &map->pairs[map->count - 1];

		if (pair.ticks < last->ticks)
			return false;
		if (pair.ticks == last->ticks)
			return true;
		if (pair.ns < last->ns)
			pair.ns = last->ns;
	}
	if (map->count == CLOCK_PAIRS_MAX)
		thin_out(map);
	map->pairs[map->count++] = pair;
	if (map->count == 2)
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
	const struct clock_pair *first = &map->pairs[0];
	const struct clock_pair *last = &map->pairs[map->count ? map->count - 1 : 0];

	if (last->ns == first->ns)
		return 0;
	return (uint64_t)((unsigned __int128)ns * (last->ticks - first->ticks) /
			  (last->ns - first->ns));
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
