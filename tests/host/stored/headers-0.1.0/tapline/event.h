/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a reader is handed, each valid only during its call. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_EVENT_H
#define TAPLINE_EVENT_H

#include <tapline/probe.h>

struct tapline_event;
/* Hits that were lost at this point of the stream. */
struct tapline_gap;
/* A traced module came or went, or the clock went wrong. */
struct tapline_notice;

/* Any may be NULL. Each returns 0, or a negative errno that ends the read with that result. */
struct tapline_handlers {
	size_t size;
	void *context;
	int (*event)(void *context, const struct tapline_event *event);
	int (*gap)(void *context, const struct tapline_gap *gap);
	int (*notice)(void *context, const struct tapline_notice *notice);
};

/* Times are CLOCK_MONOTONIC, in ns. */
TAPLINE_API uint64_t tapline_event_time(const struct tapline_event *event);
TAPLINE_API unsigned int tapline_event_cpu(const struct tapline_event *event);
TAPLINE_API uint32_t tapline_event_pid(const struct tapline_event *event);
TAPLINE_API uint32_t tapline_event_tid(const struct tapline_event *event);
TAPLINE_API const char *tapline_event_comm(const struct tapline_event *event);
TAPLINE_API const struct tapline_probe *tapline_event_probe(const struct tapline_event *event);

/* NULL past the last field. */
TAPLINE_API const char *tapline_event_label(const struct tapline_event *event, size_t field);
/*
 * These give -EFAULT for a value that was unreadable, and -EINVAL for no such field or one of
 * another kind. A signed integer is extended with its sign. Bytes are those of a string, of an
 * array of integers or of a stack; that call returns 1 if they were cut short.
 */
TAPLINE_API int tapline_event_integer(const struct tapline_event *event, size_t field,
				      uint64_t *value);
TAPLINE_API int tapline_event_bytes(const struct tapline_event *event, size_t field,
				    const void **bytes, size_t *size);

TAPLINE_API uint64_t tapline_gap_time(const struct tapline_gap *gap);
TAPLINE_API uint64_t tapline_gap_count(const struct tapline_gap *gap);
/* -1 if it is not known; the time is then when the loss was noticed. */
TAPLINE_API int tapline_gap_cpu(const struct tapline_gap *gap);
/* As tapline_loss_name() gives it. */
TAPLINE_API const char *tapline_gap_cause(const struct tapline_gap *gap);

TAPLINE_API uint64_t tapline_notice_time(const struct tapline_notice *notice);
TAPLINE_API const char *tapline_notice_message(const struct tapline_notice *notice);

#endif
