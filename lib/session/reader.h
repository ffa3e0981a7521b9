/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Makes one stream, in CLOCK_MONOTONIC order, of the rings' records and gaps, the engine's notices,
 * and the losses that only counters show.
 */
#ifndef TAPLINE_SESSION_READER_H
#define TAPLINE_SESSION_READER_H

#include "session/clock.h"
#include "session/merge.h"
#include "session/user_stack.h"

#define READER_ASIDES_MAX 64

/* A recorder. It empties the rings itself, unmerged, and is told of the other gaps and the notices. */
struct reader_store {
	/* Once the session is armed, and before any of the others. */
	int (*begin)(struct reader_store *store, struct tapline_error **error);
	int (*take)(struct reader_store *store, struct tapline_error **error);
	int (*gap)(struct reader_store *store, const struct tapline_gap *gap,
		   struct tapline_error **error);
	int (*notice)(struct reader_store *store, const struct tapline_notice *notice,
		      struct tapline_error **error);
};

/* Something that did not come through a ring, and waits for the stream to reach its time. */
struct aside {
	uint64_t time;
	enum {
		ASIDE_GAP,
		ASIDE_MODULE,
		ASIDE_CLOCK,
		ASIDE_SUSPEND,
		ASIDE_CAVEAT
	} kind;
	union {
		struct tapline_gap gap;
		struct tapline_module_notice module;
		struct clock_suspend suspend;
		const char *caveat;
	};
};

struct reader {
	struct engine *engine;
	struct reader_store *store; /* or NULL */
	struct record_layouts layouts; /* the owner fills in these, and the merge's rings */
	struct merge merge;
	struct clock_map clock;
	bool clock_is_doubted;
	uint64_t max_events; /* 0 for no limit */
	uint64_t admitted; /* events so far, if there is a limit */

	uint64_t position; /* the latest time handed over */
	uint64_t pause;
	uint64_t next_loss_check;
	uint64_t
		marked[TAPLINE_LOSS_COUNT]; /* losses put in gaps so far, waiting asides included */
	size_t aside_count;
	struct aside asides[READER_ASIDES_MAX]; /* oldest first */
	struct record_copy resolved; /* the latest record with a user stack */
};

static inline bool reader_is_complete(const struct reader *reader)
{
	return reader->max_events && reader->admitted == reader->max_events;
}

/* Whether the next event in time order, which has this layout, is within the limit. */
static inline bool reader_admits(struct reader *reader, struct record_layout *layout)
{
	if (!reader->max_events)
		return true;
	if (reader_is_complete(reader)) {
		layout->surplus++;
		return false;
	}
	reader->admitted += !layout->probe->is_evidence;
	return true;
}

void reader_init(struct reader *reader, struct engine *engine);
void reader_destroy(struct reader *reader);
/* Explains a failure to follow @ring, or to hand its packets back. Returns @code. */
int reader_blame(const struct reader *reader, const struct ring_reader *ring, int code,
		 struct tapline_error **error);

/* Call it just before arming, so that every record has a reading of the clocks behind it. */
int reader_start(struct reader *reader, struct tapline_error **error);
int reader_read(struct reader *reader, const struct tapline_handlers *handlers,
		struct tapline_error **error);
/* Once the writers have finished. It fails unless the gaps add up to the losses. */
int reader_drain(struct reader *reader, const struct tapline_handlers *handlers,
		 struct tapline_error **error);

#endif
