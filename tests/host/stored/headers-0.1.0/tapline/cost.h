/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What probes add to the code that they trace. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_COST_H
#define TAPLINE_COST_H

#include <tapline/session.h>

enum tapline_cost_part {
	TAPLINE_COST_WORK, /* the probe's filter, values and sink, over its real hits */
	TAPLINE_COST_HOOK, /* getting there and back, on a stand-in with warm caches */
};

/* For one hit, in ns. */
struct tapline_cost {
	size_t size; /* set by the caller */
	uint64_t samples; /* 0 if there was no hit, or this kind of hook has no stand-in */
	uint64_t p50;
	uint64_t p99;
	uint64_t worst;
	uint64_t counter_hz; /* of the clock that measured it */
	const char *route; /* as TAPLINE_TALLY_ROUTE; NULL if there was no hit */
};

/*
 * For the @index'th probe that was added to a session with the option "timed". Disarm the session
 * before asking for a hook's cost, which is measured there and then, once for each route.
 */
TAPLINE_API int tapline_session_cost(struct tapline_session *session, size_t index,
				     enum tapline_cost_part part, struct tapline_cost *cost,
				     struct tapline_error **error);

#endif
