/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Turns a counter's ticks into CLOCK_MONOTONIC. The two drift, so it draws a line between each two
 * moments that were read in both, and forgets the lines that conversion has moved past.
 */
#ifndef TAPLINE_SESSION_CLOCK_H
#define TAPLINE_SESSION_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLOCK_PAIRS_MAX 64
#define CLOCK_SLOPE_SHIFT 48

struct clock_pair {
	uint64_t ticks;
	uint64_t ns;
};

/* Start with it zeroed. */
struct clock_map {
	/* The line in use, which leaves pairs[0]. */
	uint64_t span; /* in ticks; 0 until there are two pairs */
	uint64_t slope; /* ns a tick, shifted left by CLOCK_SLOPE_SHIFT */
	size_t count;
	struct clock_pair pairs[CLOCK_PAIRS_MAX];
};

/* Returns false, and adds nothing, if the counter has gone backwards. */
bool clock_add(struct clock_map *map, struct clock_pair pair);
/* Begins again from @pair, at the rate known so far. */
void clock_restart(struct clock_map *map, struct clock_pair pair);
/* About how many ticks take @ns; 0 while the rate is unknown. */
uint64_t clock_ticks_in(const struct clock_map *map, uint64_t ns);

uint64_t clock_convert_elsewhere(struct clock_map *map, uint64_t ticks);

static inline uint64_t clock_scale(const struct clock_map *map, uint64_t ticks)
{
	return (uint64_t)((unsigned __int128)ticks * map->slope >> CLOCK_SLOPE_SHIFT);
}

/* It needs a pair. Rising ticks up to the last pair's give times that never fall. */
static inline uint64_t clock_convert(struct clock_map *map, uint64_t ticks)
{
	uint64_t elapsed = ticks - map->pairs[0].ticks;

	if (elapsed >= map->span)
		return clock_convert_elsewhere(map, ticks);
	return map->pairs[0].ns + clock_scale(map, elapsed);
}

#endif
