// SPDX-License-Identifier: LGPL-2.1-or-later
/* The table of formats, and the public calls that choose a row of it. */
#include "format/format.h"

#include <tapline/format.h>

#include "stat/stat.h"
#include "util/cleanup.h"

/* Operations that a format lacks are NULL. After each comes how the public calls ask for it. */
struct format {
	const char *name;
	const struct event_ops *events;
	bool json;
	const struct result_ops *results;
	enum tapline_result_format result_format;
	const struct export_ops *export;
	enum tapline_export_format export_format;
	bool has_page; /* it is what the tapline_page_ calls write */
};

/* clang-format off */
static const struct format formats[] = {
	{ "text",        .events = &text_events, .json = false,
			 .results = &text_results, TAPLINE_RESULT_TEXT },
	{ "json",        .events = &json_events, .json = true,
			 .results = &json_results, TAPLINE_RESULT_JSON },
	{ "openmetrics", .results = &openmetrics_results, TAPLINE_RESULT_OPENMETRICS },
	{ "folded",      .results = &folded_results, TAPLINE_RESULT_FOLDED },
	{ "trace-event", .export = &trace_event_export, TAPLINE_EXPORT_TRACE_EVENT },
	{ "html",        .export = &html_export, TAPLINE_EXPORT_HTML, .has_page = true },
};
/* clang-format on */

bool tapline_format_describe(size_t index, struct tapline_format *format)
{
	struct tapline_format ours = { .size = format->size };
	const struct format *row;

	if (index >= ARRAY_SIZE(formats))
		return false;
	row = &formats[index];
	ours.name = row->name;
	ours.uses = (row->events ? TAPLINE_FORMAT_EVENTS : 0) |
		    (row->results ? TAPLINE_FORMAT_RESULTS : 0) |
		    (row->has_page ? TAPLINE_FORMAT_PAGE : 0) |
		    (row->export ? TAPLINE_FORMAT_EXPORT : 0);
	ours.json = row->json;
	ours.result_format = row->result_format;
	ours.is_cumulative = row->results && row->results->is_cumulative;
	ours.export_format = row->export_format;
	memset(format, 0, ours.size);
	memcpy(format, &ours, ours.size < sizeof(ours) ? ours.size : sizeof(ours));
	return true;
}

const struct event_ops *format_for_events(bool json)
{
	const struct format *row = formats;

	while (!row->events || row->json != json)
		row++;
	return row->events;
}

static const struct result_ops *format_for_results(enum tapline_result_format format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].results && formats[i].result_format == format)
			return formats[i].results;
	return NULL;
}

static const struct export_ops *format_for_export(enum tapline_export_format format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].export && formats[i].export_format == format)
			return formats[i].export;
	return NULL;
}

int tapline_stat_check_format(const struct tapline_stat *stat, enum tapline_result_format format,
			      struct tapline_error **error)
{
	const struct result_ops *ops = format_for_results(format);

	return ops && ops->check ? ops->check(&stat->schema, error) : 0;
}

int tapline_result_print(const struct tapline_result *result, enum tapline_result_format format,
			 FILE *stream)
{
	const struct result_ops *ops = format_for_results(format);
	const struct schema *schema = result->schema;
	AUTO_FREE struct formatter *cells = NULL;
	struct tapline_result top;
	int err;

	if (!ops || (ops->check && ops->check(schema, NULL)))
		return -EINVAL;
	cells = calloc(1, sizeof(*cells));
	if (!cells)
		return -ENOMEM;
	cells->namer = schema->namer;
	/* A row does not say when in the interval its hits came. */
	if (schema->live) {
		schema->live->from = result->from;
		schema->live->to = result->to;
	}
	err = result_take_top(result, &top) ?: ops->print(&top, cells, stream);
	row_destroy(top.rest);
	return err;
}

int tapline_recording_check_export(struct tapline_recording *recording,
				   enum tapline_export_format format, struct tapline_error **error)
{
	const struct export_ops *ops = format_for_export(format);

	if (!ops)
		return error_usage(error, -EINVAL, "this libtapline has no such format");
	return ops->check ? ops->check(recording, error) : 0;
}

int tapline_recording_export(struct tapline_recording *recording, enum tapline_export_format format,
			     int fd, struct tapline_error **error)
{
	int result, write_error = 0;

	if (error)
		*error = NULL;
	result = tapline_recording_check_export(recording, format, error);
	if (!result)
		result = format_for_export(format)->write(recording, fd, &write_error, error);
	if (!write_error)
		return result;
	if (error)
		tapline_error_destroy(TAKE(*error));
	return error_system(error, write_error, "cannot write the output: %s",
			    strerror(-write_error));
}
