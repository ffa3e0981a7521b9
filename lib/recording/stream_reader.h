/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Goes through one stream's file, an item at a time, and steps over whatever is damaged. */
#ifndef TAPLINE_RECORDING_STREAM_READER_H
#define TAPLINE_RECORDING_STREAM_READER_H

#include "recording/damage.h"
#include "recording/decode.h"

#define STREAM_WINDOW ((size_t)64 * 1024)

/* Set the first four members and zero the rest. It keeps no file open. */
struct stream_reader {
	const struct directory *directory;
	struct stream_id id;
	uint32_t seed;
	struct damage *damage;

	/* The item: a gap if @lost is not 0, else an event whose payload starts @events. */
	uint64_t time;
	uint64_t lost;
	uint32_t event_class;
	struct stored_bytes events;

	struct stored_packet packet; /* the latest that was sound */
	uint64_t packet_offset;
	uint64_t next_offset; /* 0 before the first packet */
	uint64_t event_time; /* of that packet's latest event, or its start */

	uint64_t window_offset;
	size_t window_size;
	bool window_has_end;
	char window[STREAM_WINDOW];
};

/*
 * Each returns whether there is an item. The first passes over the packets that end before @from,
 * but for a gap that no event has ended by then.
 */
bool stream_first_item(struct stream_reader *stream, uint64_t from);
/* The caller has taken the last event's payload out of stream->events. */
bool stream_next_item(struct stream_reader *stream);
/* Gives up on the rest of the packet, whose event is malformed. */
void stream_reject_event(struct stream_reader *stream);

#endif
