/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Printing events. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_PRINTER_H
#define TAPLINE_PRINTER_H

#include <tapline/event.h>

/*
 * Writes events and gaps to a file descriptor, as the text or JSON Lines of "tapline trace". It
 * buffers its output. Once a write has failed, every later call that prints or flushes returns that
 * write's negative errno.
 */
struct tapline_printer;

/* Options for tapline_printer_create(). */
struct tapline_printer_options {
	size_t size;
	bool json; /* JSON Lines in place of text */
};

/* Creates a printer that writes to @fd, which it never closes. @options may be NULL. */
TAPLINE_API int tapline_printer_create(int fd, const struct tapline_printer_options *options,
				       struct tapline_printer **printer);

/* Frees a printer, and drops what is in its buffer. Call tapline_printer_flush() first. */
TAPLINE_API void tapline_printer_destroy(struct tapline_printer *printer);

/*
 * Lets the printer show stacks and other code addresses by name. If any of @probes records such an
 * address, this reads the symbols of @target, which must outlive the printer. That is slow, so call
 * it before arming. Without it, or if it fails, addresses are printed in hex.
 */
TAPLINE_API int tapline_printer_load_symbols(struct tapline_printer *printer,
					     struct tapline_target *target,
					     const struct tapline_probes *probes,
					     struct tapline_error **error);

/* How text shows the time of an event or a gap. JSON always has CLOCK_MONOTONIC in ns. */
enum tapline_time_style {
	TAPLINE_TIME_MONOTONIC, /* CLOCK_MONOTONIC in seconds, which is the default */
	TAPLINE_TIME_WALL, /* the local date and time, as in 2026-03-01T14:05:09.000000250 */
	TAPLINE_TIME_RELATIVE, /* seconds since a start */
};

/*
 * Sets the style of the times that are printed from now on. @start is a moment in ns of
 * CLOCK_MONOTONIC, and @wall_start is the same moment in ns of CLOCK_REALTIME.
 */
TAPLINE_API int tapline_printer_set_time(struct tapline_printer *printer,
					 enum tapline_time_style style, uint64_t start,
					 uint64_t wall_start);

/* Prints an event. Call it from the handler that got the event. */
TAPLINE_API int tapline_printer_event(struct tapline_printer *printer,
				      const struct tapline_event *event);

/* Prints a line that says how many hits were lost, and why. */
TAPLINE_API int tapline_printer_gap(struct tapline_printer *printer, const struct tapline_gap *gap);

/*
 * In JSON, prints a notice. In text it prints nothing, since a notice is not data: show
 * tapline_notice_message() elsewhere, such as on the standard error.
 */
TAPLINE_API int tapline_printer_notice(struct tapline_printer *printer,
				       const struct tapline_notice *notice);

/* Prints @size bytes of the caller's own, unchanged, after what has been printed so far. */
TAPLINE_API int tapline_printer_write(struct tapline_printer *printer, const char *text,
				      size_t size);

/* Writes out what is in the buffer. */
TAPLINE_API int tapline_printer_flush(struct tapline_printer *printer);

#endif
