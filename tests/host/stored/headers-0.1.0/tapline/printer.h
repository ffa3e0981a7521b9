/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events as text or JSON Lines. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_PRINTER_H
#define TAPLINE_PRINTER_H

#include <tapline/event.h>

/* It buffers. Once a write has failed, every call returns that write's negative errno. */
struct tapline_printer;

struct tapline_printer_options {
	size_t size;
	bool json;
};

/* @fd stays the caller's. @options may be NULL. */
TAPLINE_API int tapline_printer_create(int fd, const struct tapline_printer_options *options,
				       struct tapline_printer **printer);
/* It does not flush. */
TAPLINE_API void tapline_printer_destroy(struct tapline_printer *printer);

/*
 * Reads the target's symbols if these probes have addresses to name. That is slow, so call it
 * before arming. Without it, or if it fails, addresses are printed in hex.
 */
TAPLINE_API int tapline_printer_load_symbols(struct tapline_printer *printer,
					     struct tapline_target *target,
					     const struct tapline_probes *probes,
					     struct tapline_error **error);

TAPLINE_API int tapline_printer_event(struct tapline_printer *printer,
				      const struct tapline_event *event);
TAPLINE_API int tapline_printer_gap(struct tapline_printer *printer, const struct tapline_gap *gap);
/* In text it adds no line, since a notice is not data: show its message elsewhere. */
TAPLINE_API int tapline_printer_notice(struct tapline_printer *printer,
				       const struct tapline_notice *notice);
/* Adds the caller's own lines, as they are. */
TAPLINE_API int tapline_printer_write(struct tapline_printer *printer, const char *text,
				      size_t size);
TAPLINE_API int tapline_printer_flush(struct tapline_printer *printer);

#endif
