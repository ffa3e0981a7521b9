/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies a ring's records to its stream, in their stored form. No ring waits for another. */
#ifndef TAPLINE_RECORDING_TRANSCODE_H
#define TAPLINE_RECORDING_TRANSCODE_H

#include "recording/clock_history.h"
#include "recording/stream_writer.h"
#include "recording/symbol_log.h"
#include "session/reader.h"

/* Set @reader and zero the rest. */
struct transcoder {
	struct reader *reader;
	struct clock_history clock;
	struct symbol_log symbols;
	struct plain_layout *plain; /* by id */
	uint64_t events;
	uint64_t lost;
	char scratch[STORED_EVENT_MAX + sizeof(uint64_t)];
};

struct track {
	struct stream_writer stream;
	uint64_t first_time; /* of the first event since this was last set to 0 */
};

/* Once the reader has all its layouts. Returns 0 or -ENOMEM. */
int transcoder_prepare(struct transcoder *transcoder);
void transcoder_release(struct transcoder *transcoder);

/*
 * Stores the records up to the head that ring_look() last saw, and releases their packets. The clock
 * must have been read since that look.
 */
int transcode_ring(struct transcoder *transcoder, struct ring_reader *ring, struct track *track,
		   struct tapline_error **error);
/*
 * For a reader with a limit, which must keep the earliest events: stores what the round that
 * merge_begin() started yields. @tracks has one for each ring. The same holds for the clock.
 */
int transcode_in_order(struct transcoder *transcoder, struct track *tracks,
		       struct tapline_error **error);

#endif
