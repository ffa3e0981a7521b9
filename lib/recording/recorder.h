/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stores all that a reader finds. It reaches the kernel through that reader's engine alone. */
#ifndef TAPLINE_RECORDING_RECORDER_H
#define TAPLINE_RECORDING_RECORDER_H

#include <tapline/recorder.h>

#include "recording/manifest.h"
#include "recording/transcode.h"

/* The streams that are not rings: snapshots, notices, and one for each cause of loss. */
#define ASIDE_STREAMS (STREAM_LOSSES + TAPLINE_LOSS_COUNT)

struct tapline_recorder {
	struct reader_store store;
	struct tapline_session *session;
	struct tapline_recorder_options options;
	bool overwrites;
	char *warning;

	struct directory directory;
	struct manifest manifest;
	struct track *tracks; /* one for each of the reader's rings */
	size_t track_count;
	struct stream_writer asides[ASIDE_STREAMS];
	size_t described_symbols;

	bool has_files; /* until then it stores nothing */
	bool was_read;
	uint32_t snapshots;
	uint64_t taken_until; /* when the rings were last emptied */
	struct transcoder transcoder;
};

/* NULL for lack of memory. The reader has its rings and layouts. */
struct tapline_recorder *recorder_create(struct reader *reader);
/* Once it has its options, a namer if it needs one, and the probes in its manifest. */
int recorder_start(struct tapline_recorder *recorder, const char *path,
		   struct tapline_error **error);
int recorder_finish(struct tapline_recorder *recorder, const struct tapline_tally *tally,
		    struct tapline_error **error);

#endif
