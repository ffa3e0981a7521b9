// SPDX-License-Identifier: LGPL-2.1-or-later
/* A line for each row, and one for the spans. */
#include <inttypes.h>

#include "format/result.h"

/* An object or an array that is left out unless it gets a member. */
struct group {
	FILE *stream;
	const char *name;
	const char *brackets;
	size_t count;
};

static void group_next(struct group *group)
{
	if (group->count++)
		putc(',', group->stream);
	else
		fprintf(group->stream, ",\"%s\":%c", group->name, group->brackets[0]);
}

static void group_end(const struct group *group)
{
	if (group->count)
		putc(group->brackets[1], group->stream);
}

static void print_label(const struct column *column, FILE *stream)
{
	tapline_print_json(column->label, stream);
	putc(':', stream);
}

static void print_number(number value, bool is_known, FILE *stream)
{
	char text[NUMBER_TEXT_MAX];

	fputs(is_known ? number_spell(value, text) : "null", stream);
}

static void print_histogram(const struct measure *measure, FILE *stream)
{
	fputs("{\"min\":", stream);
	print_number(measure->min, measure->count, stream);
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		fprintf(stream, ",\"p%s\":", percentiles[i].name);
		print_number(measure_percentile(measure, percentiles[i].per_mille), measure->count,
			     stream);
	}
	fputs(",\"max\":", stream);
	print_number(measure->max, measure->count, stream);
	fputs(",\"buckets\":[", stream);
	for (size_t i = 0; i < measure->bucket_count; i++) {
		struct range range = bucket_range(measure->buckets[i].position);
		char low[NUMBER_TEXT_MAX], high[NUMBER_TEXT_MAX];

		fprintf(stream, "%s[%s,%s,%" PRIu64 "]", i ? "," : "", number_spell(range.low, low),
			number_spell(range.high, high), measure->buckets[i].count);
	}
	fputs("]}", stream);
}

static void print_statistics(const struct row *row, enum role role, FILE *stream)
{
	struct group group = { stream, role_name(role), "{}", 0 };

	for (size_t i = 0; i < row->schema->count; i++) {
		if (row->schema->columns[i].role != role)
			continue;
		group_next(&group);
		print_label(&row->schema->columns[i], stream);
		if (role == ROLE_HIST)
			print_histogram(&row->cells[i].measure, stream);
		else
			fputs(spell_cell(row, i, SPELL_JSON), stream);
	}
	group_end(&group);
}

/* By role, and then by label. */
static void print_unreadable(const struct row *row, FILE *stream)
{
	struct group group = { stream, "unreadable", "{}", 0 };
	enum role open = ROLE_COUNT;

	for (size_t i = 0; i < row->schema->count; i++) {
		const struct column *column = &row->schema->columns[i];

		if (!role_is_measure(column->role) || !row->cells[i].measure.unreadable)
			continue;
		fputs(group.count && open != column->role ? "}" : "", stream);
		group_next(&group);
		if (open != column->role)
			fprintf(stream, "\"%s\":{", role_name(column->role));
		open = column->role;
		print_label(column, stream);
		fprintf(stream, "%" PRIu64, row->cells[i].measure.unreadable);
	}
	fputs(group.count ? "}" : "", stream);
	group_end(&group);
}

static void print_cut(const struct row *row, FILE *stream)
{
	struct group group = { stream, "cut", "[]", 0 };

	for (size_t i = 0; i < row->schema->count; i++) {
		if (role_is_measure(row->schema->columns[i].role) || !row->cells[i].reading.cut)
			continue;
		group_next(&group);
		tapline_print_json(row->schema->columns[i].label, stream);
	}
	group_end(&group);
}

static void end_line(const struct tapline_result *result, FILE *stream)
{
	if (result->schema->spec.flags & TAPLINE_STAT_INTERVALS)
		fprintf(stream, ",\"from\":%" PRIu64 ",\"to\":%" PRIu64, result->from, result->to);
	fputs("}\n", stream);
}

static void print_row(const struct row *row, FILE *stream)
{
	fputs("{\"key\":{", stream);
	for (size_t i = 0; i < row->schema->key_count; i++) {
		fputs(i ? "," : "", stream);
		print_label(&row->schema->columns[i], stream);
		fputs(spell_cell(row, i, SPELL_JSON), stream);
	}
	fprintf(stream, "},\"count\":%" PRIu64, row->count);
	for (enum role role = ROLE_SUM; role <= ROLE_HIST; role++)
		print_statistics(row, role, stream);
	print_unreadable(row, stream);
	print_cut(row, stream);
}

int render_json(const struct tapline_result *result, FILE *stream)
{
	for (size_t i = 0; i < result->row_count; i++) {
		print_row(result->rows[i], stream);
		end_line(result, stream);
	}
	if (!result->schema->spec.spans)
		return 0;
	fputs("{\"spans\":{", stream);
	for (enum tapline_stat_event event = 0; event < TAPLINE_STAT_EVENT_COUNT; event++)
		if (span_event_name(event))
			fprintf(stream, "\"%s\":%" PRIu64 ",", span_event_name(event),
				result->events[event]);
	fprintf(stream, "\"open\":%" PRIu64 "}", result->open_spans);
	end_line(result, stream);
	return 0;
}
