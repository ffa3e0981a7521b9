/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packs one stream's events into packets. Its file holds only whole packets at every moment. */
#ifndef TAPLINE_RECORDING_STREAM_WRITER_H
#define TAPLINE_RECORDING_STREAM_WRITER_H

#include "recording/directory.h"

/* How far past the limit a caller that fills a packet itself may scribble. */
#define STREAM_SLACK 64

struct stream_writer {
	/* Where the next event goes, and where the open packet's room ends. NULL if none is open. */
	char *at;
	char *limit;
	struct stored_packet header; /* of that packet, or the next; its end is the latest time */

	const struct directory *directory;
	struct stream_id id;
	uint32_t seed;
	int fd; /* -1 until there is something to write */
	uint64_t size; /* of the file */
	char *buffer;
	size_t used; /* by closed packets */
};

void stream_writer_init(struct stream_writer *stream, const struct directory *directory,
			struct stream_id id, uint32_t seed);
/* Drops what has not been flushed. It may report an earlier write's failure. */
int stream_writer_close(struct stream_writer *stream);

/*
 * These return 0 or a negative errno. An event or gap that is older than the stream's latest gets
 * the latest time. @payload is all that follows the event's first word.
 */
int stream_put_event(struct stream_writer *stream, uint32_t event_class, uint64_t time,
		     const void *payload, size_t size);
int stream_put_gap(struct stream_writer *stream, uint64_t time, uint64_t count);
int stream_flush(struct stream_writer *stream);
/* Explains the failure of one of those. Returns @code. */
int stream_blame(const struct stream_writer *stream, int code, struct tapline_error **error);

/* After a flush: tells CTF readers that packets are missing here. */
static inline void stream_skip_packets(struct stream_writer *stream, uint64_t count)
{
	if (stream->size)
		stream->header.sequence += count;
}

#endif
