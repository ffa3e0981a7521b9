// SPDX-License-Identifier: GPL-2.0
#include "sink/ring/ring.h"

void ring_init(struct ring *ring, struct tapline_ring_state *state, void *data, size_t size,
	       unsigned int cpu, unsigned int level)
{
	*ring = (struct ring){
		.state = state,
		.task.header = { .id = TAPLINE_RECORD_TASK, .size = sizeof(ring->task) },
		.data = data,
		.packet_count = size / TAPLINE_PACKET_SIZE,
		.window = size / TAPLINE_PACKET_SIZE,
		.cpu = cpu,
		.level = level,
	};
}

void ring_overwrite_unless(struct ring *ring, const unsigned long *hold)
{
	ring->hold = hold;
	ring->window = 0;
}

int ring_release(struct ring *ring, u64 sequence)
{
	if (sequence > READ_ONCE(ring->next_sequence))
		return -EINVAL;
	/* Orders the reader's loads before the next lap's stores. Pairs with ring_turn_packet(). */
	smp_store_release(&ring->released, sequence);
	return 0;
}

static __always_inline void close_packet(struct ring *ring)
{
	struct tapline_packet *packet = (void *)(ring->limit - PACKET_USABLE);

	packet->used = ring->cursor - (unsigned long)packet;
}

/* No record, however small, goes into the old packet now: the gap falls between two packets. */
static noinline void lose_record(struct ring *ring, u64 now)
{
	if (!ring->in_gap) {
		ring->in_gap = true;
		ring->gap_time = now;
		ring->cursor = 0;
		ring->limit = 0;
		ring->bias = ring->next_sequence * TAPLINE_PACKET_SIZE;
		WRITE_ONCE(ring->state->gap_time, now);
		/* Orders the old packet's size before the head that leaves it. */
		smp_store_release(&ring->state->head, ring->bias + TAPLINE_HEAD_BUSY);
	}
	/* A reader that sees this count sees the head and time above. Pairs with its acquire. */
	smp_store_release(&ring->state->lost, ++ring->lost);
	ring_publish(ring, 0);
}

/* A hold protects the newest three quarters, which leaves room for what follows the trigger. */
static __always_inline bool may_overwrite(struct ring *ring, u64 sequence, u64 released)
{
	u64 kept = ring->packet_count - ring->packet_count / 4;

	if (!ring->hold)
		return false;
	/*
	 * Orders the busy mark before the load below. Pairs with the barrier in rings_hold(): either
	 * this sees the hold, or the reader sees the mark and waits for the new oldest packet.
	 */
	smp_mb();
	if (smp_load_acquire(ring->hold))
		return sequence - (released > ring->oldest ? released : ring->oldest) <
		       ring->packet_count;
	if (sequence >= kept) {
		ring->oldest = sequence + 1 - kept;
		WRITE_ONCE(ring->state->oldest, ring->oldest);
	}
	return true;
}

bool ring_turn_packet(struct ring *ring, u64 now)
{
	u64 sequence = ring->next_sequence;
	struct tapline_packet *packet;
	u64 released;

	if (ring->limit)
		close_packet(ring);
	/* Pairs with the release in ring_release(). */
	released = smp_load_acquire(&ring->released);
	if (unlikely(sequence - released >= ring->window) &&
	    !may_overwrite(ring, sequence, released)) {
		lose_record(ring, now);
		return false;
	}
	packet = (void *)ring->data + (sequence & (ring->packet_count - 1)) * TAPLINE_PACKET_SIZE;
	*packet = (struct tapline_packet){
		.sequence = sequence,
		.lost = ring->lost,
		.gap_time = ring->gap_time,
		.cpu = ring->cpu,
		.level = ring->level,
	};
	ring->in_gap = false;
	ring->cursor = (unsigned long)(packet + 1);
	ring->limit = (unsigned long)packet + PACKET_USABLE;
	ring->bias = sequence * TAPLINE_PACKET_SIZE - (unsigned long)packet;
	WRITE_ONCE(ring->next_sequence, sequence + 1);
	return true;
}
