/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_FORMAT_PRINTER_H
#define TAPLINE_FORMAT_PRINTER_H

#include <tapline/printer.h>

#include "format/value.h"

/* For lines that are not events, and for a namer other than the running kernel's. */
struct formatter *printer_formatter(struct tapline_printer *printer);
/* What an event's line has after its task: its name and values, and no newline. */
void printer_write_values(struct tapline_printer *printer, const struct tapline_event *event);
/* Whether printing its events takes a namer. */
bool probe_has_addresses(const struct tapline_probe *probe);

#endif
