/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Records and notices to their stored form, and back. Decoding trusts none of the bytes. */
#ifndef TAPLINE_RECORDING_ENCODING_H
#define TAPLINE_RECORDING_ENCODING_H

#include "recording/manifest.h"

#define STORED_TASK_MAX (2 * sizeof(uint32_t) + COMM_SIZE + 1)

/* Whether any of its values is cut short or unreadable. */
bool record_needs_marks(const struct tapline_probe *probe, const struct tapline_record *record);

/* Each returns the end of what it wrote. The record has been checked. */
char *encode_task(const struct task *task, char *out);
/* These two give NULL if they would pass @end. They may write to the 8 bytes after @end. */
char *encode_fields(const struct tapline_probe *probe, const struct tapline_record *record,
		    bool has_marks, char *out, const char *end);
char *encode_notice(const struct tapline_notice *notice, char *out, const char *end);

/* What is left of a packet's events. */
struct stored_bytes {
	const char *at;
	const char *end;
};

struct decoded_event {
	struct task task;
	union {
		struct tapline_record record;
		char bytes[UINT16_MAX / 8 * 8];
	};
};

/* Each takes what follows an event's first word. False if that is malformed. */
bool decode_event(const struct manifest *manifest, uint32_t event_class, struct stored_bytes *in,
		  struct decoded_event *event);
/* The notice points into the bytes, and its time is left to the caller. */
bool decode_notice(struct stored_bytes *in, struct tapline_notice *notice);

#endif
