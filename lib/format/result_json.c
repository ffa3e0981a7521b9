// SPDX-License-Identifier: LGPL-2.1-or-later
/* A line for each row, and one for the spans. */
#include "format/result.h"
#include "util/json.h"

static void print_number(struct json *json, const char *key, number value, bool is_known)
{
	char text[NUMBER_TEXT_MAX];

	json_raw(json, key, is_known ? number_spell(value, text) : "null");
}

static void print_histogram(struct json *json, const char *label, const struct measure *measure)
{
	json_begin_object(json, label);
	print_number(json, "min", measure->min, measure->count);
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		char key[16];

		snprintf(key, sizeof(key), "p%s", percentiles[i].name);
		print_number(json, key, measure_percentile(measure, percentiles[i].per_mille),
			     measure->count);
	}
	print_number(json, "max", measure->max, measure->count);
	json_begin_array(json, "buckets");
	for (size_t i = 0; i < measure->bucket_count; i++) {
		struct range range = bucket_range(measure->buckets[i].position);

		json_begin_array(json, NULL);
		print_number(json, NULL, range.low, true);
		print_number(json, NULL, range.high, true);
		json_unsigned(json, NULL, measure->buckets[i].count);
		json_end_array(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* This and the next two leave their member out if it would be empty. */
static void print_statistics(struct json *json, const struct row *row, enum role role)
{
	size_t count = 0;

	for (size_t i = 0; i < row->schema->count; i++) {
		const struct column *column = &row->schema->columns[i];

		if (column->role != role)
			continue;
		if (!count++)
			json_begin_object(json, role_name(role));
		if (role == ROLE_HIST)
			print_histogram(json, column->label, &row->cells[i].measure);
		else
			json_raw(json, column->label, spell_cell(row, i, SPELL_JSON));
	}
	if (count)
		json_end_object(json);
}

/* By role, and then by label. The columns of one role are next to each other. */
static void print_unreadable(struct json *json, const struct row *row)
{
	const struct column *previous = NULL;

	for (size_t i = 0; i < row->schema->count; i++) {
		const struct column *column = &row->schema->columns[i];

		if (!role_is_measure(column->role) || !row->cells[i].measure.unreadable)
			continue;
		if (!previous)
			json_begin_object(json, "unreadable");
		else if (previous->role != column->role)
			json_end_object(json);
		if (!previous || previous->role != column->role)
			json_begin_object(json, role_name(column->role));
		json_unsigned(json, column->label, row->cells[i].measure.unreadable);
		previous = column;
	}
	if (!previous)
		return;
	json_end_object(json);
	json_end_object(json);
}

static void print_cut(struct json *json, const struct row *row)
{
	size_t count = 0;

	for (size_t i = 0; i < row->schema->count; i++) {
		if (role_is_measure(row->schema->columns[i].role) || !row->cells[i].reading.cut)
			continue;
		if (!count++)
			json_begin_array(json, "cut");
		json_string(json, NULL, row->schema->columns[i].label);
	}
	if (count)
		json_end_array(json);
}

static void print_row(struct json *json, const struct row *row)
{
	json_begin_object(json, "key");
	for (size_t i = 0; i < row->schema->key_count; i++)
		json_raw(json, row->schema->columns[i].label, spell_cell(row, i, SPELL_JSON));
	json_end_object(json);
	json_unsigned(json, "count", row->count);
	for (enum role role = ROLE_SUM; role <= ROLE_HIST; role++)
		print_statistics(json, row, role);
	print_unreadable(json, row);
	print_cut(json, row);
}

static void print_spans(struct json *json, const struct tapline_result *result)
{
	json_begin_object(json, "spans");
	for (enum tapline_stat_event event = 0; event < TAPLINE_STAT_EVENT_COUNT; event++)
		if (span_event_name(event))
			json_unsigned(json, span_event_name(event), result->events[event]);
	json_unsigned(json, "open", result->open_spans);
	json_end_object(json);
}

static void end_result_line(struct json *json, const struct tapline_result *result)
{
	if (result->schema->spec.flags & TAPLINE_STAT_INTERVALS) {
		json_unsigned(json, "from", result->from);
		json_unsigned(json, "to", result->to);
	}
	json_end_object(json);
	json_end_line(json);
}

int render_json(const struct tapline_result *result, FILE *stream)
{
	struct json json = { .stream = stream };

	for (size_t i = 0; i < result->row_count; i++) {
		json_begin_object(&json, NULL);
		print_row(&json, result->rows[i]);
		end_result_line(&json, result);
	}
	if (result->schema->spec.spans) {
		json_begin_object(&json, NULL);
		print_spans(&json, result);
		end_result_line(&json, result);
	}
	return 0;
}
