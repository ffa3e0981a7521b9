/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a format provides. Each has a file of its own, and a row in format.c's table. */
#ifndef TAPLINE_FORMAT_FORMAT_H
#define TAPLINE_FORMAT_FORMAT_H

#include <tapline/recording.h>

#include "format/cells.h"
#include "util/digits.h"

#define CONTEXT_TEXT_ROOM (80 + ESCAPE_GROWTH * COMM_SIZE + NUMBER_ROOM)

/* A line for each event. printer.c writes the time and the values, and these write the rest. */
struct event_ops {
	/* The CPU and the task, in at most CONTEXT_TEXT_ROOM bytes. Returns the end. */
	char *(*put_context)(char *out, unsigned int cpu, const struct task *task);
	void (*print_name)(const struct tapline_probe *probe, FILE *stream);
	/* All that comes between the previous value and this field's. */
	void (*print_label)(const struct field *field, bool is_first, FILE *stream);
	/* Each is a line, less its newline and text's time. @write_notice may be NULL, for no line. */
	void (*write_gap)(struct writer *writer, const struct tapline_gap *gap);
	void (*write_notice)(struct writer *writer, const struct tapline_notice *notice);
};

/* The rows of a stat. */
struct result_ops {
	/* Optional. Refuses a stat whose columns the format has no place for. */
	int (*check)(const struct schema *schema, struct tapline_error **error);
	/* @cells is for format_cell(). Returns 0 or -ENOMEM. */
	int (*print)(const struct tapline_result *result, struct formatter *cells, FILE *stream);
	bool is_cumulative; /* as in struct tapline_format */
};

/* A whole recording, as one document. */
struct export_ops {
	/* Optional. Refuses a recording before anything is written. */
	int (*check)(struct tapline_recording *recording, struct tapline_error **error);
	/* Fails as tapline_recording_read() does. If @fd fails, *@write_error gets the negative errno. */
	int (*write)(struct tapline_recording *recording, int fd, int *write_error,
		     struct tapline_error **error);
};

extern const struct event_ops text_events, json_events;
extern const struct result_ops text_results, json_results, openmetrics_results, folded_results;
extern const struct export_ops trace_event_export, html_export;

const struct event_ops *format_for_events(bool json);

#endif
