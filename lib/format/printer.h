/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_FORMAT_PRINTER_H
#define TAPLINE_FORMAT_PRINTER_H

#include <tapline/printer.h>

#include "format/value.h"

/* For exports, which put their own output around an event's values. */
struct formatter *printer_formatter(struct tapline_printer *printer);
/* What an event's line has after its task: its name and values. In JSON it closes the object. */
void printer_write_values(struct tapline_printer *printer, const struct tapline_event *event);

#endif
