/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rows merged across CPUs and intervals. It knows nothing of the device or of any format. */
#ifndef TAPLINE_STAT_RESULT_H
#define TAPLINE_STAT_RESULT_H

#include <tapline/stat.h>

#include "abi/status.h"
#include "stat/measure.h"
#include "stat/schema.h"

/* A key or a last value. */
struct cell_value {
	bool fault;
	bool cut;
	uint64_t word; /* an integer, extended */
	char *bytes; /* or else text without its NUL, an array, or a stack's frames */
	size_t size;
};

/* A measure if role_is_measure() holds for its column, and otherwise a value. */
union cell {
	struct measure measure;
	struct cell_value value;
};

struct row {
	const struct schema *schema;
	uint64_t count;
	uint64_t stamp; /* orders last values; 0 if it has none */
	union cell cells[]; /* one for each column */
};

struct tapline_result {
	const struct schema *schema;
	uint64_t from; /* CLOCK_MONOTONIC */
	uint64_t to;
	uint64_t events[TAPLINE_STAT_EVENT_COUNT];
	uint64_t open_spans; /* at its end */
	uint64_t lost[TAPLINE_LOSS_COUNT];
	/* In the schema's order, then by count and key. Without keys there is always one. */
	struct row **rows;
	size_t row_count;
	void *index; /* the same rows by key, for tsearch() */
	/* Only in what result_take_top() makes: the sum of the rows that it left out, or NULL. */
	struct row *rest;
	size_t rest_rows;
};

/* NULL for lack of memory, and the rest return 0 or -ENOMEM. */
struct tapline_result *result_create(const struct schema *schema);
/* Adds a row as an engine keeps it. Call result_sort() after the last. */
int result_add_raw(struct tapline_result *result, const __u64 *words);
void result_sort(struct tapline_result *result);
/* Makes @top a view of the rows that are to be printed. Whatever happens, destroy only its @rest. */
int result_take_top(const struct tapline_result *result, struct tapline_result *top);

/* With @like's keys, and nothing counted. */
struct row *row_create_like(const struct row *like);
int row_add(struct row *total, const struct row *more);
void row_destroy(struct row *row);

#endif
