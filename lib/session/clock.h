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
	bool is_edge; /* of a line around a suspend, so thinning out must keep it */
};

/* How far both clocks have lately run together. Start with it zeroed. */
struct clock_rate {
	uint64_t ticks;
	uint64_t ns;
};

/* Time in which the counter ran on and CLOCK_MONOTONIC stood still. */
struct clock_suspend {
	uint64_t ns;
	bool is_blurred; /* the readings were too far apart to tell which side an event was on */
};

#define CLOCK_STEP_PAIRS 4

/* The pairs that lead from one reading to the next, which is the last of them. */
struct clock_step {
	size_t count;
	struct clock_pair pairs[CLOCK_STEP_PAIRS];
	struct clock_suspend suspend;
};

/*
 * @next has more ticks than @last. Across a suspend, the pairs' ns fall once, and a caller must not
 * let the times that it hands out fall with them.
 */
struct clock_step clock_step_to(struct clock_rate *rate, struct clock_pair *last,
				struct clock_pair next);
/* In ns a tick, shifted left by CLOCK_SLOPE_SHIFT; 0 if the ns fall. */
uint64_t clock_slope(const struct clock_pair *from, const struct clock_pair *to);

/* Start with it zeroed. */
struct clock_map {
	/* The line in use, which leaves pairs[0]. */
	uint64_t span; /* in ticks; 0 until there are two pairs */
	uint64_t slope; /* ns a tick, shifted left by CLOCK_SLOPE_SHIFT */
	struct clock_rate rate;
	struct clock_suspend suspend; /* all since its owner last zeroed this */
	size_t count;
	struct clock_pair pairs[CLOCK_PAIRS_MAX];
};

/* Returns false, and adds nothing, if the counter has gone backwards. */
bool clock_add(struct clock_map *map, struct clock_pair pair);
/* Begins again from @pair, at the rate known so far. */
void clock_restart(struct clock_map *map, struct clock_pair pair);
/* About how many ticks take @ns; 0 while the rate is unknown. */
uint64_t clock_ticks_in(const struct clock_map *map, uint64_t ns);

/* The slow path of clock_convert(), for ticks outside the line in use. */
uint64_t clock_convert_elsewhere(struct clock_map *map, uint64_t ticks);

static inline uint64_t clock_scale(const struct clock_map *map, uint64_t ticks)
{
	return (uint64_t)((unsigned __int128)ticks * map->slope >> CLOCK_SLOPE_SHIFT);
}

/* The map must have a pair. Up to the last pair, more ticks give a later time, except at a suspend. */
static inline uint64_t clock_convert(struct clock_map *map, uint64_t ticks)
{
	uint64_t elapsed = ticks - map->pairs[0].ticks;

	if (elapsed >= map->span)
		return clock_convert_elsewhere(map, ticks);
	return map->pairs[0].ns + clock_scale(map, elapsed);
}

#endif
