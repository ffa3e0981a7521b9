/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the formats of a stat's results share: its cells as text, and its rows by name. */
#ifndef TAPLINE_FORMAT_CELLS_H
#define TAPLINE_FORMAT_CELLS_H

#include "format/names.h"
#include "stat/result.h"

enum cell_style {
	CELL_TEXT, /* as trace does, with units; a stack has a newline before each frame */
	CELL_JSON,
	CELL_BARE, /* for a label: no quotes and no units; a stack is outermost first, with ';' */
};

/*
 * Any cell but a histogram. One with no value is "-", or null in JSON. The text lies in the buffer
 * of @cells, and lasts until the next call.
 */
const char *format_cell(struct formatter *cells, const struct row *row, size_t index,
			enum cell_style style);

/* Of a key or a last value. False if it has none. */
bool name_cell(const struct formatter *cells, const struct row *row, size_t index,
	       struct value_name *name);

struct number_text {
	char text[64];
};

struct number_text format_decimal(number value);
/* Of a measure that has values, with up to three decimals. */
struct number_text format_mean(const struct measure *measure);
/* With all nine decimals. */
struct number_text format_seconds(number ns);
/* For people, in the column's unit: a duration is rounded, as in "1.25ms". */
struct number_text format_amount(const struct column *column, number amount);

/* Such as "paired". NULL for a counter that is not about spans. */
const char *span_event_name(enum tapline_stat_event event);

/*
 * Different keys can come out as the same text, such as two stacks whose offsets are left out. A
 * format in which that text identifies the row must add such rows up.
 */
struct named_row {
	char *name;
	struct row *row;
};

struct named_rows {
	struct named_row *items; /* by name */
	size_t count;
};

typedef void (*row_name_fn)(const struct row *row, struct formatter *cells, FILE *stream);

/* Release @named whatever happens. */
int named_rows_make(const struct tapline_result *result, struct formatter *cells,
		    row_name_fn write_name, struct named_rows *named);
void named_rows_release(struct named_rows *named);

#endif
