/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Merges rings in time order, a round at a time. It asks the engine only to release packets. */
#ifndef TAPLINE_SESSION_MERGE_H
#define TAPLINE_SESSION_MERGE_H

#include "engine/engine.h"
#include "session/ring.h"

/* The quiet time to give merge_begin() once every writer has finished. */
#define MERGE_EVERYTHING UINT64_MAX

/* Set the first two members and zero the rest. */
struct merge {
	const struct record_layouts *layouts;
	struct engine *engine;

	struct ring_reader *rings;
	struct ring_reader **heap; /* those with an item, the oldest on top */
	size_t count;
	size_t heap_count;
	bool top_is_taken;
	uint64_t limit; /* this round yields nothing later */
	uint64_t backlog; /* of the fullest ring when the round began, as bytes of the first */
	const struct ring_reader *culprit; /* after a failure */
};

int merge_add(struct merge *merge, const struct ring_reader *ring);
void merge_destroy(struct merge *merge);
/* Hands the packets before ring->sequence back to the writer. */
int merge_release(struct merge *merge, struct ring_reader *ring);

/* A writer that is idle now will write nothing older than @quiet_time. */
int merge_begin(struct merge *merge, uint64_t quiet_time);
/*
 * Returns 1 and the ring whose item is next, valid until the following call; 0 when the rest must
 * wait for another round; or a negative errno.
 */
int merge_next(struct merge *merge, const struct ring_reader **ring);
/* A round may be ended at any point. */
int merge_end(struct merge *merge);

static inline void merge_note_backlog(struct merge *merge, const struct ring_reader *ring)
{
	uint64_t backlog = ring_backlog(ring) * (merge->rings->size / ring->size);

	if (backlog > merge->backlog)
		merge->backlog = backlog;
}

#endif
