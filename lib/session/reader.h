/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Makes one stream, in CLOCK_MONOTONIC order, of the rings' records and gaps, the module's notices,
 * and the losses that only counters show. It reaches the kernel through struct reader_source alone.
 */
#ifndef TAPLINE_SESSION_READER_H
#define TAPLINE_SESSION_READER_H

#include "abi/ioctl.h"
#include "session/clock.h"
#include "session/merge.h"

#define READER_ASIDES_MAX 64

/* Each returns 0 or a negative errno, as its ioctl does. */
struct reader_source {
	int (*clock)(void *context, struct tapline_clock *clock);
	int (*notice)(void *context, struct tapline_module_notice *notice);
	/* Sums over the plans. Without @wait it may give -EAGAIN. */
	int (*losses)(void *context, bool wait, uint64_t lost[TAPLINE_LOSS_COUNT]);
	int (*release)(void *context, const struct ring_reader *ring);
	int (*hold)(void *context, enum tapline_hold_step step);
};

/* Takes the rings' records and gaps in bulk, in place of the merge, and gets a copy of the rest. */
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
		ASIDE_SUSPEND
	} kind;
	union {
		struct tapline_gap gap;
		struct tapline_module_notice module;
		struct clock_suspend suspend;
	};
};

struct reader {
	const struct reader_source *source;
	struct reader_store *store; /* or NULL */
	struct record_layouts layouts; /* the owner fills in these, and the merge's rings */
	struct merge merge;
	struct clock_map clock;
	bool clock_is_doubted;

	uint64_t position; /* the latest time handed over */
	uint64_t pause;
	uint64_t next_loss_check;
	uint64_t marked[TAPLINE_LOSS_COUNT]; /* in gaps so far, those still waiting included */
	size_t aside_count;
	struct aside asides[READER_ASIDES_MAX]; /* oldest first */
};

void reader_init(struct reader *reader, const struct reader_source *source, void *context);
void reader_destroy(struct reader *reader);
/* Explains a failure to follow @ring, or to hand its packets back. Returns @code. */
int reader_blame(const struct ring_reader *ring, int code, struct tapline_error **error);

/* Call it just before arming, so that every record has a reading of the clocks behind it. */
int reader_start(struct reader *reader, struct tapline_error **error);
int reader_read(struct reader *reader, const struct tapline_handlers *handlers,
		struct tapline_error **error);
/* Once the writers have finished. It fails unless the gaps add up to the losses. */
int reader_drain(struct reader *reader, const struct tapline_handlers *handlers,
		 struct tapline_error **error);

#endif
