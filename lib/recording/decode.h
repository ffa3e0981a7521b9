/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the stored form back to records and notices. It trusts none of the bytes. */
#ifndef TAPLINE_RECORDING_DECODE_H
#define TAPLINE_RECORDING_DECODE_H

#include "recording/manifest.h"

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
