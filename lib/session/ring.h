/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows one ring's writer from packet to packet. It makes no system call. */
#ifndef TAPLINE_SESSION_RING_H
#define TAPLINE_SESSION_RING_H

#include "abi/ring.h"
#include "session/packet.h"

/* A record, or if that is NULL, a run of losses. The time is in the session's clock. */
struct ring_item {
	uint64_t time;
	const struct tapline_record *record;
	uint64_t lost;
};

/* Set the first five members and zero the rest. */
struct ring_reader {
	const struct tapline_ring_state *state;
	const char *data;
	uint64_t size;
	uint32_t cpu;
	uint32_t level;

	/* As of the last look. */
	uint64_t head;
	uint64_t lost;
	uint64_t gap_time;
	bool busy;

	uint64_t promise; /* a time; no record that is yet to come from this ring is older */
	uint64_t sequence; /* of the packet being read */
	uint64_t released; /* packets before this one are the writer's again */
	uint64_t lost_seen;
	bool is_open;
	bool has_item;
	struct ring_item item;
	struct packet_cursor packet;
};

/*
 * Loads the writer's state. @quiet_time is a time from before the call: an idle writer will write
 * nothing older. Like the next call, it returns 0 or -EBADMSG.
 */
int ring_look(struct ring_reader *ring, uint64_t quiet_time);
/* Moves to the next item up to the head that was seen, and sets has_item. */
int ring_advance(struct ring_reader *ring, const struct record_layouts *layouts);

/* How many bytes were written but not yet released, at the last look. */
static inline uint64_t ring_backlog(const struct ring_reader *ring)
{
	return ring->head - ring->released * TAPLINE_PACKET_SIZE;
}

#endif
