// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/meaning_lines.h"

#include "util/cleanup.h"

static const char *const part_kinds[] = {
	[PART_TEXT] = "text",
	[PART_FLAGS] = "flags",
	[PART_CHOICE] = "choice",
};

static void write_part(struct table_writer *table, const struct meaning_part *part)
{
	table_begin(table, "part");
	table_text(table, part_kinds[part->kind]);
	table_text(table, part->test.is_else ? "else" : "if");
	table_number(table, part->test.mask);
	table_text(table, part->test.is_negated ? "!=" : "==");
	table_number(table, part->test.bits);
	table_number(table, part->shift);
	table_number(table, part->mask);
	table_text(table, part->text);
	table_end(table);
	for (size_t i = 0; i < part->name_count; i++) {
		table_begin(table, "name");
		table_text(table, part->names[i].name);
		table_number(table, part->names[i].value);
		table_end(table);
	}
}

void meaning_write_lines(struct table_writer *table, const struct meaning *meaning)
{
	if (!meaning)
		return;
	table_begin(table, "meaning");
	table_text(table, meaning_kind_name(meaning->kind));
	table_end(table);
	for (size_t i = 0; i < meaning->part_count; i++)
		write_part(table, &meaning->parts[i]);
}

static int read_meaning(struct field *field, const char *const *cells)
{
	enum meaning_kind kind;

	if (field->meaning)
		return -EBADMSG;
	/* A later release may know more kinds. The numbers are right without their names. */
	if (!meaning_find_kind(cells[1], &kind))
		return 0;
	field->meaning = meaning_create(kind);
	if (!field->meaning)
		return -ENOMEM;
	return field_is_number(field) && (!field->is_array || meaning_is_of_bytes(field->meaning)) ?
		       0 :
		       -EBADMSG;
}

static int read_part(struct field *field, const char *const *cells)
{
	struct meaning_part part = { .test = { .is_else = !strcmp(cells[2], "else"),
					       .is_negated = !strcmp(cells[4], "!=") } };
	uint64_t shift;

	while (part.kind < ARRAY_SIZE(part_kinds) && strcmp(cells[1], part_kinds[part.kind]) != 0)
		part.kind++;
	/* Without one of its parts, a name would be wrong. */
	if (part.kind == ARRAY_SIZE(part_kinds)) {
		meaning_drop(&field->meaning);
		return 0;
	}
	if ((!part.test.is_else && strcmp(cells[2], "if") != 0) ||
	    (!part.test.is_negated && strcmp(cells[4], "==") != 0) ||
	    !table_parse_number(cells[3], &part.test.mask) ||
	    !table_parse_number(cells[5], &part.test.bits) ||
	    !table_parse_number(cells[6], &shift) || shift >= 64 ||
	    !table_parse_number(cells[7], &part.mask))
		return -EBADMSG;
	part.shift = shift;
	return meaning_add_part(field->meaning, part, cells[8]);
}

static int read_name(struct meaning *meaning, const char *const *cells)
{
	uint64_t value;

	if (!meaning->part_count || !table_parse_number(cells[2], &value))
		return -EBADMSG;
	return meaning_add_name(meaning, cells[1], value);
}

int meaning_read_line(struct tapline_probe *probe, const struct table_line *line)
{
	struct field *field = probe && probe->field_count ? &probe->fields[probe->field_count - 1] :
							    NULL;

	if (table_line_is(line, "meaning"))
		return field ? read_meaning(field, line->cells) : -EBADMSG;
	if (!field || !field->meaning)
		return 0;
	if (table_line_is(line, "part"))
		return read_part(field, line->cells);
	return table_line_is(line, "name") ? read_name(field->meaning, line->cells) : 0;
}
