// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/merge.h"

#include "util/cleanup.h"

/* Within a round, packets are handed back once they make up this fraction of their ring. */
#define RELEASE_FRACTION 64

int merge_add(struct merge *merge, const struct ring_reader *ring)
{
	struct ring_reader **heap = reallocarray(merge->heap, merge->count + 1, sizeof(void *));
	struct ring_reader *slot;

	if (!heap)
		return -ENOMEM;
	merge->heap = heap;
	slot = APPEND(merge->rings, merge->count);
	if (!slot)
		return -ENOMEM;
	*slot = *ring;
	return 0;
}

void merge_destroy(struct merge *merge)
{
	free(TAKE(merge->rings));
	free(TAKE(merge->heap));
	merge->count = 0;
}

static void sift_down(struct merge *merge, size_t at)
{
	struct ring_reader **heap = merge->heap;
	struct ring_reader *ring = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
		if (child + 1 < merge->heap_count &&
		    heap[child + 1]->item.time < heap[child]->item.time)
			child++;
		if (ring->item.time <= heap[child]->item.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = ring;
}

/* A ring has run dry. If its writer is busy, its next record may be as old as its promise. */
static void hold_back_for(struct merge *merge, const struct ring_reader *ring)
{
	if (ring->busy && ring->promise < merge->limit && merge->limit != MERGE_EVERYTHING)
		merge->limit = ring->promise;
}

static int blame(struct merge *merge, const struct ring_reader *ring, int result)
{
	merge->culprit = ring;
	return result;
}

int merge_release(struct merge *merge, struct ring_reader *ring)
{
	int result = merge->engine->ops->release(merge->engine, ring->cpu, ring->level,
						 ring->sequence);

	if (result)
		return blame(merge, ring, result);
	ring->released = ring->sequence;
	return 0;
}

int merge_begin(struct merge *merge, uint64_t quiet_time)
{
	merge->limit = quiet_time;
	merge->backlog = 0;
	merge->heap_count = 0;
	for (struct ring_reader *ring = merge->rings; ring != merge->rings + merge->count; ring++) {
		int result = ring_look(ring, quiet_time == MERGE_EVERYTHING ? 0 : quiet_time);

		if (!result && !ring->has_item)
			result = ring_advance(ring, merge->layouts);
		if (result)
			return blame(merge, ring, result);
		if (ring->has_item)
			merge->heap[merge->heap_count++] = ring;
		else
			hold_back_for(merge, ring);
		merge_note_backlog(merge, ring);
	}
	for (size_t at = merge->heap_count / 2; at--;)
		sift_down(merge, at);
	return 0;
}

static int replace_top(struct merge *merge)
{
	struct ring_reader *ring = merge->heap[0];
	int result = ring_advance(ring, merge->layouts);

	merge->top_is_taken = false;
	if (result)
		return blame(merge, ring, result);
	if (!ring->has_item) {
		hold_back_for(merge, ring);
		merge->heap[0] = merge->heap[--merge->heap_count];
	}
	if (merge->heap_count > 1)
		sift_down(merge, 0);
	if ((ring->sequence - ring->released) * TAPLINE_PACKET_SIZE >=
	    ring->size / RELEASE_FRACTION)
		return merge_release(merge, ring);
	return 0;
}

int merge_next(struct merge *merge, const struct ring_reader **ring)
{
	int result = merge->top_is_taken ? replace_top(merge) : 0;

	if (result)
		return result;
	if (!merge->heap_count || merge->heap[0]->item.time > merge->limit)
		return 0;
	merge->top_is_taken = true;
	*ring = merge->heap[0];
	return 1;
}

int merge_end(struct merge *merge)
{
	int result = merge->top_is_taken ? replace_top(merge) : 0;

	for (size_t i = 0; !result && i < merge->count; i++)
		if (merge->rings[i].released != merge->rings[i].sequence)
			result = merge_release(merge, &merge->rings[i]);
	return result;
}
