/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Output formats by name. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_FORMAT_H
#define TAPLINE_FORMAT_H

#include <tapline/recording.h>
#include <tapline/stat.h>

/* What a format can show, and through which calls. */
enum tapline_format_use {
	TAPLINE_FORMAT_EVENTS = 1 << 0, /* tapline_printer_create() */
	TAPLINE_FORMAT_RESULTS = 1 << 1, /* tapline_result_print() */
	TAPLINE_FORMAT_PAGE = 1 << 2, /* tapline_page_begin() */
	TAPLINE_FORMAT_EXPORT = 1 << 3, /* tapline_recording_export() */
};

/*
 * One format, and the arguments that select it in those calls. A member is zero if the format lacks
 * the use that it is for.
 */
struct tapline_format {
	size_t size; /* the caller sets this to the size of the struct */
	const char *name; /* such as "trace-event" */
	unsigned int uses; /* a set of enum tapline_format_use */
	bool json; /* for the printer's options */
	enum tapline_result_format result_format;
	bool is_cumulative; /* its readers want the sum of all results so far, not each interval */
	enum tapline_export_format export_format;
};

/*
 * Fills in @format, so that a program can offer the same formats as the tapline command. @index
 * counts from 0, which is text. Returns false if there is no format with that index.
 */
TAPLINE_API bool tapline_format_describe(size_t index, struct tapline_format *format);

#endif
