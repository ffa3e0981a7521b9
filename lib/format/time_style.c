// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/time_style.h"

#include <time.h>

#include "util/digits.h"
#include "util/units.h"

static void write_date(struct writer *writer, struct time_style *style, uint64_t wall)
{
	uint32_t fraction = wall % NS_PER_SECOND;
	char *at;

	if (!style->date_length || style->second != wall / NS_PER_SECOND) {
		time_t second = (time_t)(wall / NS_PER_SECOND);
		struct tm parts = { 0 };

		localtime_r(&second, &parts);
		style->second = second;
		style->date_length = strftime(style->date, sizeof(style->date), "%FT%T.", &parts);
	}
	write_bytes(writer, style->date, style->date_length);
	at = writer_reserve(writer, NUMBER_ROOM);
	*at = (char)('0' + fraction / EIGHT_DIGITS);
	writer->at = put_eight_digits(at + 1, fraction % EIGHT_DIGITS);
}

void write_time(struct writer *writer, struct time_style *style, uint64_t ns)
{
	switch (style->style) {
	case TAPLINE_TIME_MONOTONIC:
		write_seconds(writer, ns);
		break;
	case TAPLINE_TIME_WALL:
		write_date(writer, style, ns - style->start + style->wall_start);
		break;
	case TAPLINE_TIME_RELATIVE:
		if (ns < style->start)
			write_char(writer, '-');
		write_seconds(writer, ns < style->start ? style->start - ns : ns - style->start);
		break;
	}
}
