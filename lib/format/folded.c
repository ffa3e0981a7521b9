// SPDX-License-Identifier: LGPL-2.1-or-later
/* The input of flame graphs: on each line, frames with ';' between them, a space and a number. */
#include <inttypes.h>

#include "format/format.h"
#include "util/cleanup.h"

static int check_columns(const struct schema *schema, struct tapline_error **error)
{
	size_t statistics = schema->count - schema->key_count;

	if (!schema->key_count)
		return error_usage(error, -EINVAL,
				   "folded stacks are made of keys; add one, such as --by stack");
	if (statistics > 1 || (statistics && schema->columns[schema->key_count].role != ROLE_SUM &&
			       schema->columns[schema->key_count].role != ROLE_MEAN))
		return error_usage(
			error, -EINVAL,
			"a folded stack has one number: the count, or a single --sum or --mean");
	return 0;
}

/* Without their offsets, all of a function's calls make one frame. */
static void write_frames(const char *text, FILE *stream)
{
	for (const char *offset; (offset = strstr(text, "+0x"));) {
		fwrite(text, 1, offset - text, stream);
		text = offset + strlen("+0x");
		text += strspn(text, "0123456789abcdef");
	}
	fputs(text, stream);
}

static void write_frame(const char *text, FILE *stream)
{
	fputs(*text ? "" : "\"\"", stream);
	for (; *text; text++) {
		if (*text == ';')
			fputs("\\x3b", stream);
		else
			putc(*text, stream);
	}
}

/* A sample in a program has no kernel stack, and one in a kernel thread has no other. */
static void write_stack(const struct row *row, struct formatter *cells, FILE *stream)
{
	size_t written = 0;

	for (size_t i = 0; i < row->schema->key_count; i++) {
		bool is_stack = row->schema->columns[i].field.format == FIELD_STACK;
		const char *text = format_cell(cells, row, i, CELL_BARE);

		if (is_stack && !*text)
			continue;
		fputs(written++ ? ";" : "", stream);
		(is_stack ? write_frames : write_frame)(text, stream);
	}
	fputs(written ? "" : "(no frames)", stream);
}

static void print_line(const char *name, const struct row *row, struct formatter *cells,
		       FILE *stream)
{
	size_t index = row->schema->key_count;

	if (index == row->schema->count)
		fprintf(stream, "%s %" PRIu64 "\n", name, row->count);
	else if (row->cells[index].measure.count)
		fprintf(stream, "%s %s\n", name, format_cell(cells, row, index, CELL_BARE));
}

static int print_result(const struct tapline_result *result, struct formatter *cells, FILE *stream)
{
	const struct schema *schema = result->schema;
	bool has_sum = schema->count > schema->key_count;
	AUTO(named_rows_release) struct named_rows named;
	int err = named_rows_make(result, cells, write_stack, &named);
	char rest[64];

	for (size_t i = 0; !err && i < named.count; i++)
		print_line(named.items[i].name, named.items[i].row, cells, stream);
	snprintf(rest, sizeof(rest), "(%zu left out)", result->rest_rows);
	if (result->rest)
		print_line(rest, result->rest, cells, stream);
	if (!has_sum && result->events[TAPLINE_STAT_OVERFLOW])
		fprintf(stream, "(overflow) %" PRIu64 "\n", result->events[TAPLINE_STAT_OVERFLOW]);
	return err;
}

const struct result_ops folded_results = { .check = check_columns, .print = print_result };
