// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/blind_spots.h"

#include <errno.h>

#include "abi/ring.h"

#define MOST_SPOTS 4096

struct spot {
	uint64_t start;
	uint64_t end;
};

void blind_spots_init(struct blind_spots *blind)
{
	*blind = (struct blind_spots){ .spots.item_size = sizeof(struct spot) };
}

void blind_spots_release(struct blind_spots *blind)
{
	history_release(&blind->spots);
}

int blind_spots_open(struct blind_spots *blind, uint64_t time)
{
	if (!blind->open_count) {
		struct spot *spot = history_add(&blind->spots, MOST_SPOTS);

		if (!spot)
			return -ENOMEM;
		*spot = (struct spot){ time, NEVER };
	}
	blind->open_count++;
	return 0;
}

void blind_spots_close(struct blind_spots *blind, uint64_t time)
{
	if (!--blind->open_count)
		((struct spot *)history_last(&blind->spots))->end = time;
}

bool gap_is_of_ring(const struct tapline_gap *gap)
{
	return gap->cpu != NO_CPU && (unsigned int)gap->cpu < CPUS_MAX &&
	       gap->level < TAPLINE_LEVELS;
}

int blind_spots_see_gap(struct blind_spots *blind, const struct tapline_gap *gap)
{
	int err;

	if (!gap_is_of_ring(gap) || blind->open_levels[gap->cpu] & 1U << gap->level)
		return 0;
	err = blind_spots_open(blind, gap->time);
	if (!err)
		blind->open_levels[gap->cpu] |= 1U << gap->level;
	return err;
}

bool blind_spots_see_event(struct blind_spots *blind, const struct tapline_event *event)
{
	uint8_t *levels = &blind->open_levels[event->cpu];

	if (event->level >= TAPLINE_LEVELS || !(*levels & 1U << event->level))
		return false;
	*levels &= ~(1U << event->level);
	blind_spots_close(blind, event->time);
	return !*levels;
}

uint64_t blind_spots_next(const struct blind_spots *blind, uint64_t time)
{
	const struct history *spots = &blind->spots;
	size_t earlier = history_count_until(spots, time);

	if (earlier ? ((const struct spot *)history_at(spots, earlier - 1))->end > time :
		      spots->has_forgotten)
		return time;
	return earlier < spots->count ? ((const struct spot *)history_at(spots, earlier))->start :
					NEVER;
}
