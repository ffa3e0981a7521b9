/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measuring what probes cost. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_COST_H
#define TAPLINE_COST_H

#include <tapline/session.h>

/* The two parts of the time that a hit adds to the traced code. */
enum tapline_cost_part {
	/* Running the probe's filter and recording its values. This is timed at its real hits. */
	TAPLINE_COST_WORK,
	/*
	 * Getting from the traced code to the probe and back. This is timed with warm caches, on a
	 * stand-in: a function or tracepoint that tapline hooks by the same route and calls itself.
	 */
	TAPLINE_COST_HOOK,
};

/* The time that one part adds to one hit, in ns. */
struct tapline_cost {
	size_t size; /* the caller sets this to the size of the struct */
	uint64_t samples; /* 0 if there was no hit, or if the route has no stand-in */
	uint64_t p50;
	uint64_t p99;
	uint64_t worst;
	uint64_t counter_hz; /* the rate of the clock that measured it */
	const char *route; /* as TAPLINE_TALLY_ROUTE; NULL if there was no hit */
};

/*
 * Fills in @cost for a probe of a session that has the option @timed. @index counts the probes from
 * 0, in the order in which they were added. Disarm the session before asking for TAPLINE_COST_HOOK:
 * the first such call for each route does the measuring.
 */
TAPLINE_API int tapline_session_cost(struct tapline_session *session, size_t index,
				     enum tapline_cost_part part, struct tapline_cost *cost,
				     struct tapline_error **error);

#endif
