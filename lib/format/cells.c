// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/cells.h"

#include "format/compound.h"
#include "format/names.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/units.h"

/* In thousandths: 15 digits, as many as a double holds. */
#define MEAN_EXACT_LIMIT 1000000000000000

struct number_text format_decimal(number value)
{
	unsigned __int128 rest = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
	struct number_text out;
	char *end = out.text + sizeof(out.text), *at = end;

	*--at = '\0';
	do
		*--at = (char)('0' + rest % 10);
	while (rest /= 10);
	if (value < 0)
		*--at = '-';
	memmove(out.text, at, end - at);
	return out;
}

struct number_text format_mean(const struct measure *measure)
{
	number size = measure->sum < 0 ? -measure->sum : measure->sum, count = measure->count;
	number thousandths = size / count * 1000 + (size % count * 1000 + count / 2) / count;
	/* Readers of JSON would round a longer number, and some keep only an integer exact. */
	unsigned int fraction = thousandths < MEAN_EXACT_LIMIT ? thousandths % 1000 : 0;
	number whole = (thousandths + (fraction ? 0 : 500)) / 1000;
	struct number_text out;
	char *end = stpcpy(stpcpy(out.text, measure->sum < 0 && thousandths ? "-" : ""),
			   format_decimal(whole).text);

	if (fraction)
		*end++ = '.';
	for (; fraction; fraction = fraction % 100 * 10)
		*end++ = (char)('0' + fraction / 100);
	*end = '\0';
	return out;
}

struct number_text format_seconds(number ns)
{
	struct number_text out = format_decimal(ns / NS_PER_SECOND);
	size_t length = strlen(out.text);

	snprintf(out.text + length, sizeof(out.text) - length, ".%09u",
		 (unsigned int)(ns % NS_PER_SECOND));
	return out;
}

static struct number_text format_duration(number ns)
{
	struct number_text out;
	struct value_name name;

	/* A sum can outgrow what one hit may hold. */
	if (ns < 0 || ns > UINT64_MAX) {
		out = format_decimal(ns < 0 ? ns : ns / NS_PER_SECOND);
		stpcpy(strchr(out.text, '\0'), ns < 0 ? "ns" : "s");
		return out;
	}
	name_duration(ns, &name);
	stpcpy(out.text, name.text);
	return out;
}

struct number_text format_amount(const struct column *column, number amount)
{
	if (column->unit == UNIT_DURATION)
		return format_duration(amount);
	return column->unit == UNIT_TIME ? format_seconds(amount) : format_decimal(amount);
}

/* format_field() takes an array only from a record, so this makes one up. */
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
	write_text(&out->writer, frames.cut ? "...;" : "");
	out->is_folded = true;
	for (size_t end = frames.size; end; end -= sizeof(uint64_t)) {
		uint64_t frame;

		memcpy(&frame, frames.bytes + end - sizeof(frame), sizeof(frame));
		format_frame(out, frame, end == sizeof(frame));
		write_text(&out->writer, end > sizeof(frame) ? ";" : "");
	}
	out->is_folded = false;
}

static void write_blob(struct formatter *out, const struct field *field, struct blob blob,
		       enum cell_style style)
{
	if (field_is_compound(field)) {
		format_compound(out, field, blob, style == CELL_BARE);
	} else if (field->is_array) {
		write_array(out, field, blob);
	} else if (field->format == FIELD_STACK) {
		(style == CELL_BARE ? write_bare_stack : format_stack)(out, blob);
	} else if (style == CELL_BARE) {
		write_escaped(&out->writer, ESCAPE_PLAIN, blob.bytes, blob.size);
		write_text(&out->writer, blob.cut ? "..." : "");
	} else {
		format_string(out, blob);
	}
}

static void write_value(struct formatter *out, const struct column *column,
			const struct cell_value *value, enum cell_style style)
{
	struct blob blob = { value->size ? value->bytes : "", value->size, value->cut,
			     value->fault };
	struct field field = column->field;

	field.is_errno &= style == CELL_TEXT;
	if (style == CELL_TEXT && column->titles)
		field.enumerators = column->titles;
	if (value->fault)
		format_string(out, blob);
	else if (field_is_ref(&field))
		write_blob(out, &field, blob, style);
	else if (style == CELL_TEXT && column->unit && column->role != ROLE_KEY)
		write_text(&out->writer, format_amount(column, value->word).text);
	else
		format_word(out, &field, value->word);
}

static void write_measure(struct formatter *out, const struct column *column,
			  const struct measure *measure, bool has_hits, enum cell_style style)
{
	struct cell_value extreme = {
		.fault = has_hits && !measure->count,
		.word = (uint64_t)(column->role == ROLE_MIN ? measure->min : measure->max),
	};

	if ((column->role != ROLE_SUM && column->role != ROLE_MEAN) || extreme.fault)
		write_value(out, column, &extreme, style);
	else if (column->role == ROLE_MEAN && style == CELL_TEXT && column->unit)
		write_text(&out->writer, format_amount(column, measure->sum / measure->count).text);
	else if (column->role == ROLE_MEAN)
		write_text(&out->writer, format_mean(measure).text);
	else if (style == CELL_TEXT)
		write_text(&out->writer, format_amount(column, measure->sum).text);
	else
		write_text(&out->writer, format_decimal(measure->sum).text);
}

bool name_cell(const struct formatter *cells, const struct row *row, size_t index,
	       struct value_name *name)
{
	const struct field *field = &row->schema->columns[index].field;
	const struct cell_value *value = &row->cells[index].value;

	if (!field->meaning || value->fault)
		return false;
	if (field_is_ref(field))
		return name_array(field,
				  (struct blob){ .bytes = value->bytes, .size = value->size },
				  name);
	return name_word(&cells->namer, field, value->word, name);
}

/* An amount with a unit, and a result's error, have been written with their meaning already. */
static void write_cell_name(struct formatter *cells, const struct row *row, size_t index)
{
	const struct column *column = &row->schema->columns[index];
	struct value_name name;

	if (column->role != ROLE_KEY && (column->role != ROLE_LAST || column->unit))
		return;
	if (name_cell(cells, row, index, &name) &&
	    !word_shows_error(&column->field, row->cells[index].value.word))
		format_value_name(cells, &name);
}

const char *format_cell(struct formatter *cells, const struct row *row, size_t index,
			enum cell_style style)
{
	const struct column *column = &row->schema->columns[index];

	if (!row->count && column->role != ROLE_SUM)
		return style == CELL_JSON ? "null" : "-";
	cells->json = style == CELL_JSON;
	writer_init(&cells->writer, -1);
	if (role_is_measure(column->role))
		write_measure(cells, column, &row->cells[index].measure, row->count, style);
	else
		write_value(cells, column, &row->cells[index].value, style);
	if (style == CELL_TEXT)
		write_cell_name(cells, row, index);
	write_char(&cells->writer, '\0');
	return cells->writer.bytes;
}

const char *span_event_name(enum tapline_stat_event event)
{
	static const char *const names[TAPLINE_STAT_EVENT_COUNT] = {
		[TAPLINE_STAT_STARTED] = "started",	[TAPLINE_STAT_PAIRED] = "paired",
		[TAPLINE_STAT_RESTARTED] = "restarted", [TAPLINE_STAT_DISPLACED] = "displaced",
		[TAPLINE_STAT_UNPAIRED] = "unpaired",	[TAPLINE_STAT_UNMATCHABLE] = "unmatchable",
	};

	return names[event];
}

static int name_row(const struct row *row, struct formatter *cells, row_name_fn write_name,
		    struct named_row *named)
{
	struct text name;

	if (text_open(&name))
		write_name(row, cells, name.stream);
	named->name = text_close(&name);
	named->row = row_create_like(row);
	return named->name && named->row ? row_add(named->row, row) : -ENOMEM;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct named_row *)left)->name,
		      ((const struct named_row *)right)->name);
}

static int merge_equal_names(struct named_rows *named)
{
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; i < named->count; i++) {
		struct named_row item = named->items[i];

		if (!kept || compare_names(&named->items[kept - 1], &item)) {
			named->items[kept++] = item;
			continue;
		}
		if (!err)
			err = row_add(named->items[kept - 1].row, item.row);
		free(item.name);
		row_destroy(item.row);
	}
	named->count = kept;
	return err;
}

int named_rows_make(const struct tapline_result *result, struct formatter *cells,
		    row_name_fn write_name, struct named_rows *named)
{
	*named = (struct named_rows){ calloc(result->row_count + 1, sizeof(*named->items)), 0 };
	if (!named->items)
		return -ENOMEM;
	for (size_t i = 0; i < result->row_count; i++)
		if (name_row(result->rows[i], cells, write_name, &named->items[named->count++]))
			return -ENOMEM;
	qsort(named->items, named->count, sizeof(*named->items), compare_names);
	return merge_equal_names(named);
}

void named_rows_release(struct named_rows *named)
{
	for (size_t i = 0; i < named->count; i++) {
		free(named->items[i].name);
		row_destroy(named->items[i].row);
	}
	free(named->items);
}
