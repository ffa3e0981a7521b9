// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/call_values.h"

#include "format/names.h"

const char *call_name(const struct tapline_probe *probe)
{
	bool is_call = probe->duration_at && !probe->is_span &&
		       probe->plan->source != TAPLINE_SOURCE_WAIT;

	return is_call ? probe->symbol : probe->event;
}

void write_duration(struct writer *writer, uint64_t ns, int width)
{
	struct value_name name;

	name_duration(ns, &name);
	write_blanks(writer, width - (int)name.length);
	write_text(writer, name.text);
}

struct task_label task_label(const char *comm, uint32_t tid)
{
	struct task_label label;

	*put_unsigned(stpcpy(stpcpy(label.text, *comm ? comm : "<...>"), "-"), tid) = '\0';
	return label;
}

void write_task(struct writer *writer, const char *comm, uint32_t tid)
{
	write_traced(writer, task_label(comm, tid).text);
}

void json_call_task(struct json *json, const struct tapline_event *event)
{
	json_unsigned(json, "cpu", event->cpu);
	json_unsigned(json, "pid", event->task->pid);
	json_unsigned(json, "tid", event->task->tid);
	json_string(json, "comm", event->task->comm);
}

static bool is_own_field(const struct tapline_probe *probe, size_t index)
{
	const struct field *field = &probe->fields[index];

	return !field->is_duration && field->format != FIELD_STACK &&
	       !(probe->place_in_tree_at && index + 1 >= probe->place_in_tree_at);
}

void write_call_fields(struct formatter *out, const struct tapline_probe *probe,
		       const struct tapline_record *record, size_t except)
{
	for (size_t i = 0; i < probe->field_count; i++) {
		if (i == except || !is_own_field(probe, i))
			continue;
		write_char(&out->writer, ' ');
		write_traced(&out->writer, probe->fields[i].label);
		write_char(&out->writer, '=');
		format_named_field(out, &probe->fields[i], record, i);
	}
}

void write_call_stack(struct formatter *out, const struct tapline_probe *probe,
		      const struct tapline_record *record)
{
	for (size_t i = probe_first_stack(probe); i < probe->field_count; i++)
		format_stack(out, record_blob(record, i));
}

static void json_names(struct json *json, struct formatter *out, const struct tapline_probe *probe,
		       const struct tapline_record *record)
{
	struct value_name name;
	size_t count = 0;

	for (size_t i = 0; i < probe->field_count; i++) {
		if (!is_own_field(probe, i) ||
		    !name_field(&out->namer, &probe->fields[i], record, i, &name))
			continue;
		if (!count++)
			json_begin_object(json, "names");
		json_string(json, probe->fields[i].label, name.text);
	}
	if (count)
		json_end_object(json);
}

void json_call_fields(struct json *json, struct formatter *out, const struct tapline_probe *probe,
		      const struct tapline_record *record)
{
	const char *cut[TAPLINE_MAX_FIELDS];
	size_t cut_count = 0;

	json_begin_object(json, "fields");
	for (size_t i = 0; i < probe->field_count; i++) {
		if (!is_own_field(probe, i))
			continue;
		json_begin_value(json, probe->fields[i].label);
		if (format_field(out, &probe->fields[i], record, i))
			cut[cut_count++] = probe->fields[i].label;
	}
	json_end_object(json);
	for (size_t i = probe_first_stack(probe); i < probe->field_count; i++) {
		json_begin_value(json, stack_key(probe->fields[i].is_user));
		if (format_field(out, &probe->fields[i], record, i))
			cut[cut_count++] = stack_key(probe->fields[i].is_user);
	}
	json_names(json, out, probe, record);
	if (cut_count)
		json_begin_array(json, "cut");
	for (size_t i = 0; i < cut_count; i++)
		json_string(json, NULL, cut[i]);
	if (cut_count)
		json_end_array(json);
}
