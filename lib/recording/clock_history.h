/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Turns ticks of any age into CLOCK_MONOTONIC, in any order, by interpolating between pairs of
 * readings of both clocks. When it is full, it thins out the older pairs.
 */
#ifndef TAPLINE_RECORDING_CLOCK_HISTORY_H
#define TAPLINE_RECORDING_CLOCK_HISTORY_H

#include "session/clock.h"

#define CLOCK_HISTORY_MAX 4096

/* Start with it zeroed. */
struct clock_history {
	struct clock_rate rate;
	size_t count;
	struct clock_pair pairs[CLOCK_HISTORY_MAX];
};

/* The conversion between two neighbouring pairs. It is valid for @span ticks from @start. */
struct clock_line {
	struct clock_pair start;
	uint64_t span;
	uint64_t slope; /* as in struct clock_map */
};

/* Returns false, and adds nothing, if the counter has gone backwards. */
bool clock_history_add(struct clock_history *history, struct clock_pair pair);
/* It needs a pair. Ticks outside the history get the time of its nearer end. */
struct clock_line clock_history_find(const struct clock_history *history, uint64_t ticks);

static inline bool clock_line_covers(const struct clock_line *line, uint64_t ticks)
{
	return ticks - line->start.ticks < line->span;
}

static inline uint64_t clock_line_convert(const struct clock_line *line, uint64_t ticks)
{
	return line->start.ns +
	       (uint64_t)((unsigned __int128)(ticks - line->start.ticks) * line->slope >>
			  CLOCK_SLOPE_SHIFT);
}

#endif
