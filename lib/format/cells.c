// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/cells.h"

#include "util/cleanup.h"
#include "util/units.h"

struct speller *speller_create(void)
{
	return calloc(1, sizeof(struct speller));
}

void speller_destroy(struct speller *speller)
{
	if (speller)
		live_namer_release(&speller->live);
	free(speller);
}

static struct formatter *begin(const struct schema *schema, enum spelling spelling)
{
	struct formatter *out = &schema->speller->out;

	out->json = spelling == SPELL_JSON;
	writer_init(&out->writer, -1);
	return out;
}

static const char *finish(struct formatter *out)
{
	write_char(&out->writer, '\0');
	return out->writer.bytes;
}

static void write_text(struct formatter *out, const char *text)
{
	write_bytes(&out->writer, text, strlen(text));
}

static const char *spell_number(const struct schema *schema, number value)
{
	struct formatter *out = begin(schema, SPELL_TEXT);
	char text[NUMBER_TEXT_MAX];

	write_text(out, number_spell(value, text));
	return finish(out);
}

const char *spell_seconds(const struct schema *schema, number ns)
{
	struct formatter *out = begin(schema, SPELL_TEXT);
	char text[NUMBER_TEXT_MAX];

	write_text(out, number_spell(ns / NS_PER_SECOND, text));
	snprintf(text, sizeof(text), ".%09u", (unsigned int)(ns % NS_PER_SECOND));
	write_text(out, text);
	return finish(out);
}

/* To three figures, in the units that filters take. */
static const char *spell_duration(const struct schema *schema, number ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct formatter *out = begin(schema, SPELL_TEXT);
	double amount = (double)ns;
	char text[NUMBER_TEXT_MAX];
	size_t unit = 0;
	int decimals;

	for (; amount >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		amount /= 1000;
	decimals = unit ? (amount < 99.95) + (amount < 9.995) : 0;
	snprintf(text, sizeof(text), "%.*f%s", decimals, amount, units[unit]);
	write_text(out, text);
	return finish(out);
}

const char *spell_amount(const struct schema *schema, size_t index, number amount)
{
	switch (schema->columns[index].unit) {
	case UNIT_DURATION:
		return spell_duration(schema, amount);
	case UNIT_TIME:
		return spell_seconds(schema, amount);
	default:
		return spell_number(schema, amount);
	}
}

static void write_array(struct formatter *out, const struct field *field, struct blob array)
{
	__u64 words[(sizeof(struct tapline_record) + TAPLINE_STAT_MAX_ROOM) / sizeof(__u64) + 1];
	struct tapline_record *record = (struct tapline_record *)words;
	const struct tapline_ref ref = { sizeof(*record) + sizeof(ref), array.size,
					 array.cut ? TAPLINE_REF_CUT : 0 };

	memset(record, 0, sizeof(*record));
	memcpy(&record->field[0], &ref, sizeof(ref));
	if (array.size)
		memcpy(&record->field[1], array.bytes, array.size);
	format_field(out, field, record, 0);
}

static void write_bare_stack(struct formatter *out, struct blob frames)
{
	static const struct field address = { .format = FIELD_SYMBOL, .size = sizeof(uint64_t) };

	write_text(out, frames.cut ? "...;" : "");
	for (size_t end = frames.size; end; end -= sizeof(uint64_t)) {
		uint64_t frame;

		memcpy(&frame, frames.bytes + end - sizeof(frame), sizeof(frame));
		format_word(out, &address, frame);
		write_text(out, end > sizeof(frame) ? ";" : "");
	}
}

static void write_blob(struct formatter *out, const struct field *field, struct blob blob,
		       enum spelling spelling)
{
	if (field->is_array) {
		write_array(out, field, blob);
	} else if (field->format == FIELD_STACK) {
		(spelling == SPELL_BARE ? write_bare_stack : format_stack)(out, blob);
	} else if (spelling == SPELL_BARE) {
		write_escaped(&out->writer, ESCAPE_PLAIN, blob.bytes, blob.size);
		write_text(out, blob.cut ? "..." : "");
	} else {
		format_string(out, blob);
	}
}

static const char *spell_reading(const struct schema *schema, size_t index,
				 const struct reading *reading, enum spelling spelling)
{
	struct blob blob = { reading->size ? reading->bytes : "", reading->size, reading->cut,
			     reading->fault };
	struct field field = schema->columns[index].field;
	struct formatter *out = begin(schema, spelling);

	field.is_errno &= spelling == SPELL_TEXT;
	if (spelling == SPELL_TEXT && schema->columns[index].titles)
		field.enumerators = schema->columns[index].titles;
	if (reading->fault)
		format_string(out, blob);
	else if (field_is_ref(&field))
		write_blob(out, &field, blob, spelling);
	else if (spelling == SPELL_TEXT && schema->columns[index].unit &&
		 schema->columns[index].role != ROLE_KEY)
		return spell_amount(schema, index, reading->word);
	else
		format_word(out, &field, reading->word);
	return finish(out);
}

const char *spell_cell(const struct row *row, size_t index, enum spelling spelling)
{
	const struct measure *measure = &row->cells[index].measure;
	enum role role = row->schema->columns[index].role;
	struct reading extreme = { 0 };

	if (!row->count && role != ROLE_SUM)
		return spelling == SPELL_JSON ? "null" : "-";
	if (!role_is_measure(role))
		return spell_reading(row->schema, index, &row->cells[index].reading, spelling);
	extreme.fault = row->count && !measure->count;
	if (role == ROLE_SUM && !extreme.fault)
		return spelling == SPELL_TEXT ? spell_amount(row->schema, index, measure->sum) :
						spell_number(row->schema, measure->sum);
	extreme.word = (uint64_t)(role == ROLE_MIN ? measure->min : measure->max);
	return spell_reading(row->schema, index, &extreme, spelling);
}
