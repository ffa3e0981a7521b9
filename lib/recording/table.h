/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recording's text files: lines of cells between tabs, each ending with a running checksum. */
#ifndef TAPLINE_RECORDING_TABLE_H
#define TAPLINE_RECORDING_TABLE_H

#include "recording/directory.h"

#define TABLE_CELLS_MAX 16
#define TABLE_SEED 0x811c9dc5

struct table_writer {
	FILE *stream;
	uint32_t checksum; /* start with TABLE_SEED */
};

/* A line is its kind, any number of cells, and its end. NULL is written as "". */
void table_begin(struct table_writer *table, const char *kind);
void table_text(struct table_writer *table, const char *text);
void table_number(struct table_writer *table, uint64_t number);
void table_end(struct table_writer *table);

struct table_line {
	const char *cells[TABLE_CELLS_MAX]; /* the kind comes first; those that it lacks are "" */
	uint32_t checksum;
};

/*
 * Calls @visit for each line until one fails. A last line that was not finished is left out if the
 * writer @may_have_died, and is damage otherwise. Returns 0, -EBADMSG for damage, or another
 * negative errno.
 */
int table_read(const struct directory *directory, const char *name, bool may_have_died,
	       int (*visit)(void *context, const struct table_line *line), void *context);

static inline bool table_line_is(const struct table_line *line, const char *kind)
{
	return !strcmp(line->cells[0], kind);
}

/* The same hash, of every byte of any file. Returns 0 or a negative errno. */
int table_hash_file(const struct directory *directory, const char *name, uint32_t *hash);

bool table_parse_number(const char *cell, uint64_t *number);

#endif
