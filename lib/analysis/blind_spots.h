/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The times at which some events may be missing, because a ring was full. */
#ifndef TAPLINE_ANALYSIS_BLIND_SPOTS_H
#define TAPLINE_ANALYSIS_BLIND_SPOTS_H

#include "analysis/history.h"
#include "session/event.h"
#include "util/cpus.h"

#define NEVER UINT64_MAX

struct blind_spots {
	struct history spots; /* none overlaps another */
	unsigned int open_count; /* of the reasons to be blind now */
	uint8_t open_levels[CPUS_MAX]; /* a bit for each ring that is losing events */
};

void blind_spots_init(struct blind_spots *blind);
void blind_spots_release(struct blind_spots *blind);

/* For a reason of the caller's own. The first returns 0 or -ENOMEM, as does the next. */
int blind_spots_open(struct blind_spots *blind, uint64_t time);
void blind_spots_close(struct blind_spots *blind, uint64_t time);

/* Whether the gap is one of a ring, the only kind that says when it began. */
bool gap_is_of_ring(const struct tapline_gap *gap);
int blind_spots_see_gap(struct blind_spots *blind, const struct tapline_gap *gap);
/* Returns whether the event has ended the last gap of its CPU, which must be below CPUS_MAX. */
bool blind_spots_see_event(struct blind_spots *blind, const struct tapline_event *event);

/* The first moment from @time on that lies in a blind spot, or NEVER. */
uint64_t blind_spots_next(const struct blind_spots *blind, uint64_t time);

#endif
