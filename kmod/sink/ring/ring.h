/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The writing side of one ring. A level gives it one writer at a time, on one CPU, so nothing here
 * is atomic. It never reads the memory that the reader maps. A write is ring_mark_busy(), a reading
 * of the clock, ring_reserve() and, if that gave room, ring_publish().
 */
#ifndef TAPLINE_SINK_RING_RING_H
#define TAPLINE_SINK_RING_RING_H

#include "abi/record.h"
#include "abi/ring.h"
#include "env.h"

/* Records stop short of a packet's end, so a head that is there means that it is closed. */
#define PACKET_USABLE (TAPLINE_PACKET_SIZE - sizeof(u64))

static_assert(sizeof(struct tapline_packet) + sizeof(struct tapline_task_record) +
		      TAPLINE_RECORD_MAX <=
	      PACKET_USABLE);

struct ring {
	/* Addresses in the open packet; both 0 while there is none. */
	unsigned long cursor;
	unsigned long limit;
	u64 bias; /* the head, less the cursor */
	struct tapline_ring_state *state;
	struct tapline_task_record task; /* of the latest record */

	char *data;
	u64 packet_count; /* a power of two */
	u64 window; /* packets that may be unreleased with no more ado: all, or 0 if it overwrites */
	const unsigned long *hold; /* if it overwrites: it must not while this is other than 0 */
	u64 oldest;
	u64 next_sequence;
	u64 lost;
	u64 gap_time;
	bool in_gap;
	u16 cpu;
	u16 level;

	/* The only word that another CPU writes, read once a packet. */
	u64 released ____cacheline_aligned;
};

void ring_init(struct ring *ring, struct tapline_ring_state *state, void *data, size_t size,
	       unsigned int cpu, unsigned int level);

/* Before the first write. */
void ring_overwrite_unless(struct ring *ring, const unsigned long *hold);

/* Context: any CPU. */
int ring_release(struct ring *ring, u64 sequence);

/* Closes the open packet and opens the next. If the reader has that one, counts a loss at @now. */
bool ring_turn_packet(struct ring *ring, u64 now);

/*
 * The store may still be on its way when the clock is read. The reader allows for that with some
 * slack, which spares each hit a barrier.
 */
static __always_inline void ring_mark_busy(struct ring *ring)
{
	WRITE_ONCE(ring->state->head, ring->cursor + ring->bias + TAPLINE_HEAD_BUSY);
	barrier();
}

static __always_inline bool ring_has_room(const struct ring *ring, size_t size)
{
	return ring->cursor + size <= ring->limit;
}

static __always_inline void ring_put_task(struct ring *ring)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a packet is open */
	*(struct tapline_task_record *)ring->cursor = ring->task;
	ring->cursor += sizeof(ring->task);
}

/* @new_task says that ring->task has just changed. NULL means lost, and the ring no longer busy. */
static __always_inline void *ring_reserve(struct ring *ring, size_t size, bool new_task, u64 now)
{
	if (!ring_has_room(ring, size + (new_task ? sizeof(ring->task) : 0))) {
		if (!ring_turn_packet(ring, now))
			return NULL;
		new_task = true;
	}
	if (new_task)
		ring_put_task(ring);
	return (void *)ring->cursor;
}

static __always_inline void ring_store_head(u64 *head, u64 position)
{
	/*
	 * Orders the record's bytes before the new head. Pairs with the reader's acquire of the
	 * head; without it the reader could decode the last lap.
	 */
	smp_store_release(head, position);
}

/* @end is the address just past the record. */
static __always_inline void ring_publish(struct ring *ring, unsigned long end)
{
	ring->cursor = end;
	ring_store_head(&ring->state->head, end + ring->bias);
}

/*
 * ring_mark_busy() for records that are already in the open packet, from @cursor up to @end, and
 * lack only their time. Returns the position that ring_store_head() then publishes.
 */
static __always_inline u64 ring_begin_in_place(struct ring *ring, u64 *head, unsigned long cursor,
					       unsigned long end)
{
	u64 bias = ring->bias;

	ring->cursor = end;
	WRITE_ONCE(*head, cursor + bias + TAPLINE_HEAD_BUSY);
	barrier();
	return end + bias;
}

#endif
