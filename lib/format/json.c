// SPDX-License-Identifier: LGPL-2.1-or-later
/* JSON Lines: an object for each event, gap, notice or row of a stat, and one for a stat's spans. */
#include "format/format.h"
#include "util/json.h"

/* ---- Events ---- */

/* It runs at each change of task, which is too often for the emitter. */
static char *put_context(char *out, unsigned int cpu, const struct task *task)
{
	out = put_unsigned(stpcpy(out, ",\"cpu\":"), cpu);
	out = put_unsigned(stpcpy(out, ",\"pid\":"), task->pid);
	out = put_unsigned(stpcpy(out, ",\"tid\":"), task->tid);
	out = escape(ESCAPE_JSON, task->comm, task->comm_length, stpcpy(out, ",\"comm\":\""));
	return stpcpy(out, "\"");
}

static void print_name(const struct tapline_probe *probe, FILE *stream)
{
	struct json json = { .stream = stream, .needs_comma = true };

	json_string(&json, "event", probe->name);
	json_begin_object(&json, "fields");
}

/* Stacks are the last fields, and stand outside "fields". */
static void print_label(const struct field *field, bool is_first, FILE *stream)
{
	struct json json = { .stream = stream, .needs_comma = !is_first };

	if (field->format == FIELD_STACK && (is_first || field[-1].format != FIELD_STACK))
		json_end_object(&json);
	json_begin_value(&json,
			 field->format == FIELD_STACK ? stack_key(field->is_user) : field->label);
}

static void write_gap(struct writer *writer, const struct tapline_gap *gap)
{
	struct json json = { .writer = writer };

	json_begin_object(&json, NULL);
	json_unsigned(&json, "lost", gap->count);
	json_unsigned(&json, "time", gap->time);
	if (gap->cpu == NO_CPU)
		json_null(&json, "cpu");
	else
		json_unsigned(&json, "cpu", gap->cpu);
	json_string(&json, "cause", tapline_gap_cause(gap));
	json_end_object(&json);
}

static void write_notice(struct writer *writer, const struct tapline_notice *notice)
{
	struct json json = { .writer = writer };

	json_begin_object(&json, NULL);
	json_string(&json, "notice", notice->message);
	json_unsigned(&json, "time", notice->time);
	if (notice->module) {
		json_string(&json, "module", notice->module);
		json_string(&json, "state", notice->state);
		json_unsigned(&json, "probes", notice->probe_count);
	} else if (notice->snapshot) {
		json_unsigned(&json, "snapshot", notice->snapshot);
		json_string(&json, "state", notice->state);
	}
	json_end_object(&json);
}

const struct event_ops json_events = {
	.put_context = put_context,
	.print_name = print_name,
	.print_label = print_label,
	.write_gap = write_gap,
	.write_notice = write_notice,
};

/* ---- A stat's results ---- */

static void print_number(struct json *json, const char *key, number value, bool is_known)
{
	json_raw(json, key, is_known ? format_decimal(value).text : "null");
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
static void print_statistics(struct json *json, const struct row *row, enum role role,
			     struct formatter *cells)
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
			json_raw(json, column->label, format_cell(cells, row, i, CELL_JSON));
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
		if (role_is_measure(row->schema->columns[i].role) || !row->cells[i].value.cut)
			continue;
		if (!count++)
			json_begin_array(json, "cut");
		json_string(json, NULL, row->schema->columns[i].label);
	}
	if (count)
		json_end_array(json);
}

static void print_key_names(struct json *json, const struct row *row, const struct formatter *cells)
{
	struct value_name name;
	size_t count = 0;

	for (size_t i = 0; i < row->schema->key_count; i++) {
		if (!name_cell(cells, row, i, &name))
			continue;
		if (!count++)
			json_begin_object(json, "names");
		json_string(json, row->schema->columns[i].label, name.text);
	}
	if (count)
		json_end_object(json);
}

static void print_row(struct json *json, const struct row *row, struct formatter *cells)
{
	json_begin_object(json, "key");
	for (size_t i = 0; i < row->schema->key_count; i++)
		json_raw(json, row->schema->columns[i].label,
			 format_cell(cells, row, i, CELL_JSON));
	json_end_object(json);
	print_key_names(json, row, cells);
	json_unsigned(json, "count", row->count);
	for (enum role role = ROLE_SUM; role <= ROLE_HIST; role++)
		print_statistics(json, row, role, cells);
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

static int print_result(const struct tapline_result *result, struct formatter *cells, FILE *stream)
{
	struct json json = { .stream = stream };

	for (size_t i = 0; i < result->row_count; i++) {
		json_begin_object(&json, NULL);
		print_row(&json, result->rows[i], cells);
		end_result_line(&json, result);
	}
	if (result->rest) {
		json_begin_object(&json, NULL);
		json_begin_object(&json, "left_out");
		json_unsigned(&json, "rows", result->rest_rows);
		json_unsigned(&json, "count", result->rest->count);
		json_end_object(&json);
		end_result_line(&json, result);
	}
	if (result->schema->spec.spans) {
		json_begin_object(&json, NULL);
		print_spans(&json, result);
		end_result_line(&json, result);
	}
	return 0;
}

const struct result_ops json_results = { .print = print_result };
