// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/ring.h"

#include <errno.h>

static int find_packet_end(struct ring_reader *ring)
{
	const struct tapline_packet *header = (const void *)ring->packet.bytes;
	bool is_closed = ring->head / TAPLINE_PACKET_SIZE > ring->sequence;

	return packet_set_end(&ring->packet,
			      is_closed ? header->used : ring->head % TAPLINE_PACKET_SIZE);
}

int ring_look(struct ring_reader *ring, uint64_t quiet_time)
{
	uint64_t previous = ring->head;
	uint64_t head;

	/* Each pairs with a release by the writer: gap_time before lost, records before head. */
	ring->lost = __atomic_load_n(&ring->state->lost, __ATOMIC_ACQUIRE);
	ring->gap_time = __atomic_load_n(&ring->state->gap_time, __ATOMIC_ACQUIRE);
	head = __atomic_load_n(&ring->state->head, __ATOMIC_ACQUIRE);

	ring->busy = head & TAPLINE_HEAD_BUSY;
	ring->head = head & ~(uint64_t)TAPLINE_HEAD_BUSY;
	if (ring->head < previous || ring_backlog(ring) > ring->size)
		return -EBADMSG;
	if (!ring->busy && quiet_time > ring->promise)
		ring->promise = quiet_time;
	return ring->is_open ? find_packet_end(ring) : 0;
}

/* Returns whether @lost, the ring's total at this point, makes a gap. */
static bool take_gap(struct ring_reader *ring, uint64_t lost, uint64_t time)
{
	if (lost <= ring->lost_seen)
		return false;
	ring->item = (struct ring_item){ .time = time, .lost = lost - ring->lost_seen };
	ring->lost_seen = lost;
	return true;
}

/* Returns 1 if a gap comes before the packet's records, else 0 or -EBADMSG. */
static int open_packet(struct ring_reader *ring)
{
	const void *bytes = ring->data + (ring->sequence * TAPLINE_PACKET_SIZE & (ring->size - 1));
	const struct tapline_packet *header = bytes;

	if (header->sequence != ring->sequence || header->cpu != ring->cpu ||
	    header->level != ring->level || header->lost < ring->lost_seen)
		return -EBADMSG;
	packet_open(&ring->packet, bytes);
	ring->is_open = true;
	if (find_packet_end(ring))
		return -EBADMSG;
	return take_gap(ring, header->lost, header->gap_time);
}

/* Returns 1 for an item, 0 at the head, or -EBADMSG. */
static int find_item(struct ring_reader *ring, const struct record_layouts *layouts)
{
	for (;;) {
		int result;

		if (!ring->is_open) {
			if (ring->head == ring->sequence * TAPLINE_PACKET_SIZE)
				return take_gap(ring, ring->lost, ring->gap_time);
			result = open_packet(ring);
			if (result)
				return result;
		}
		result = packet_next(&ring->packet, layouts, &ring->item.record);
		if (result > 0) {
			ring->item.time = ring->item.record->time;
			if (ring->item.time > ring->promise)
				ring->promise = ring->item.time;
		}
		if (result || ring->head / TAPLINE_PACKET_SIZE == ring->sequence)
			return result;
		ring->is_open = false;
		ring->sequence++;
	}
}

int ring_advance(struct ring_reader *ring, const struct record_layouts *layouts)
{
	int result = find_item(ring, layouts);

	ring->has_item = result > 0;
	return result < 0 ? result : 0;
}
