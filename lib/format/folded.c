// SPDX-License-Identifier: LGPL-2.1-or-later
/* The input of flame graphs: on each line, frames with ';' between them, a space and a number. */
#include <inttypes.h>

#include "format/result.h"
#include "util/cleanup.h"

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

static void write_stack(const struct row *row, FILE *stream)
{
	for (size_t i = 0; i < row->schema->key_count; i++) {
		bool is_stack = row->schema->columns[i].field.format == FIELD_STACK;

		fputs(i ? ";" : "", stream);
		(is_stack ? write_frames : write_frame)(spell_cell(row, i, SPELL_BARE), stream);
	}
}

int render_folded(const struct tapline_result *result, FILE *stream)
{
	const struct schema *schema = result->schema;
	bool has_sum = schema->count > schema->key_count;
	AUTO(named_rows_release) struct named_rows named;
	int err = named_rows_make(result, write_stack, &named);

	for (size_t i = 0; !err && i < named.count; i++) {
		const struct row *row = named.items[i].row;
		char text[NUMBER_TEXT_MAX];

		if (!has_sum)
			fprintf(stream, "%s %" PRIu64 "\n", named.items[i].name, row->count);
		else if (row->cells[schema->key_count].measure.count)
			fprintf(stream, "%s %s\n", named.items[i].name,
				number_spell(row->cells[schema->key_count].measure.sum, text));
	}
	if (!has_sum && result->events[TAPLINE_STAT_OVERFLOW])
		fprintf(stream, "(overflow) %" PRIu64 "\n", result->events[TAPLINE_STAT_OVERFLOW]);
	return err;
}
