/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an explanation and a tree both show of a call: its name, its task and its own fields. */
#ifndef TAPLINE_FORMAT_CALL_VALUES_H
#define TAPLINE_FORMAT_CALL_VALUES_H

#include "format/value.h"
#include "util/digits.h"
#include "util/json.h"

/* The function's name, or the wait's or the span's. */
const char *call_name(const struct tapline_probe *probe);

/* Padded on the left to @width. */
void write_duration(struct writer *writer, uint64_t ns, int width);

struct task_label {
	char text[COMM_SIZE + 1 + NUMBER_ROOM];
};

/* COMM-TID, not yet escaped. */
struct task_label task_label(const char *comm, uint32_t tid);
void write_task(struct writer *writer, const char *comm, uint32_t tid);
/* The members "cpu", "pid", "tid" and "comm". */
void json_call_task(struct json *json, const struct tapline_event *event);

/* " LABEL=VALUE" for each field but the duration, the stack and field @except. */
void write_call_fields(struct formatter *out, const struct tapline_probe *probe,
		       const struct tapline_record *record, size_t except);
/* A line for each frame, if there is a stack. */
void write_call_stack(struct formatter *out, const struct tapline_probe *probe,
		      const struct tapline_record *record);
/* The members "fields", and as an event has them, "stack", "names" and "cut". */
void json_call_fields(struct json *json, struct formatter *out, const struct tapline_probe *probe,
		      const struct tapline_record *record);

#endif
