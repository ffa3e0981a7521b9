/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decodes a packet. It is a function of the bytes alone, and trusts none of them. */
#ifndef TAPLINE_SESSION_PACKET_H
#define TAPLINE_SESSION_PACKET_H

#include "session/event.h"

/* What records with one id look like. */
struct record_layout {
	const struct tapline_probe *probe; /* NULL if that id writes no records */
	uint32_t fixed_size;
	bool has_refs;
	uint64_t seen; /* for the reader: how many it has handed over */
	uint64_t surplus; /* and how many it has dropped, since it had its max_events */
};

struct record_layouts {
	struct record_layout *by_id;
	size_t count;
};

struct packet_cursor {
	const char *bytes; /* TAPLINE_PACKET_SIZE of them, aligned to 8 */
	uint32_t at;
	uint32_t end;
	bool has_task;
	struct task task; /* of the last record returned */
};

struct record_layout record_layout_of(const struct tapline_probe *probe);

void packet_open(struct packet_cursor *cursor, const void *bytes);
/* Says how far the packet is filled, which may be said again as it grows. -EBADMSG if absurd. */
int packet_set_end(struct packet_cursor *cursor, uint32_t end);
/* Returns 1 and a record whose refs are all sound, 0 at the end, or -EBADMSG. */
int packet_next(struct packet_cursor *cursor, const struct record_layouts *layouts,
		const struct tapline_record **record);

#endif
