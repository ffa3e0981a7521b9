/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The time at the start of a line of text. */
#ifndef TAPLINE_FORMAT_TIME_STYLE_H
#define TAPLINE_FORMAT_TIME_STYLE_H

#include <tapline/printer.h>

#include "util/writer.h"

/* All zeros shows CLOCK_MONOTONIC. */
struct time_style {
	enum tapline_time_style style;
	uint64_t start;
	uint64_t wall_start;
	/* The date of the latest line, since to work one out costs more than the rest of a line. */
	uint64_t second;
	size_t date_length; /* 0 until there is one */
	char date[32];
};

void write_time(struct writer *writer, struct time_style *style, uint64_t ns);

#endif
