// SPDX-License-Identifier: LGPL-2.1-or-later
/* The lines of a trace. */
#include "format/printer.h"

#include <tapline/tally.h>

#include "session/live_namer.h"
#include "util/cleanup.h"
#include "util/digits.h"
#include "util/json.h"
#include "util/text.h"

#define CONTEXTS 64
#define CONTEXT_TEXT_MAX (80 + ESCAPE_GROWTH * COMM_SIZE)

/* The parts of a probe's lines that never change, escaped once. */
struct layout {
	const struct tapline_probe *probe;
	char *text;
	/* Piece 0 names the event, and piece 1 + N leads up to field N's value. */
	size_t piece_end[];
};

/* The part of a line that gives the CPU and the task, which seldom change from one to the next. */
struct context {
	struct task task;
	unsigned int cpu;
	size_t size; /* 0 while it is unused */
	char text[CONTEXT_TEXT_MAX + NUMBER_ROOM];
};

struct tapline_printer {
	struct context contexts[CONTEXTS]; /* by CPU */
	struct layout **layouts; /* by record id */
	size_t layout_count;
	struct live_namer live;
	struct formatter out;
};

int tapline_printer_create(int fd, const struct tapline_printer_options *options,
			   struct tapline_printer **printer)
{
	struct tapline_printer_options ours;
	int result = copy_options(&ours, sizeof(ours), options);

	if (result)
		return result;
	*printer = calloc(1, sizeof(**printer));
	if (!*printer)
		return -ENOMEM;
	(*printer)->out.json = ours.json;
	writer_init(&(*printer)->out.writer, fd);
	return 0;
}

static void layout_destroy(struct layout *layout)
{
	if (layout)
		free(layout->text);
	free(layout);
}

void tapline_printer_destroy(struct tapline_printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; i < printer->layout_count; i++)
		layout_destroy(printer->layouts[i]);
	free(printer->layouts);
	live_namer_release(&printer->live);
	free(printer);
}

struct formatter *printer_formatter(struct tapline_printer *printer)
{
	return &printer->out;
}

bool probe_has_addresses(const struct tapline_probe *probe)
{
	for (size_t i = 0; i < probe->field_count; i++)
		if (field_has_addresses(&probe->fields[i]))
			return true;
	return false;
}

int tapline_printer_load_symbols(struct tapline_printer *printer, struct tapline_target *target,
				 const struct tapline_probes *probes, struct tapline_error **error)
{
	for (size_t i = 0; i < tapline_probes_count(probes); i++)
		if (probe_has_addresses(tapline_probes_get(probes, i)))
			return live_namer_init(&printer->live, target_symbols(target),
					       &printer->out.namer, error);
	return 0;
}

static bool has_stack(const struct tapline_probe *probe)
{
	return probe->field_count && probe->fields[probe->field_count - 1].format == FIELD_STACK;
}

static void lay_out_name(const struct tapline_probe *probe, bool json, FILE *stream)
{
	if (json) {
		struct json out = { .stream = stream, .needs_comma = true };

		json_string(&out, "event", probe->name);
		json_begin_object(&out, "fields");
	} else {
		putc(' ', stream);
		tapline_print_text(probe_title(probe), stream);
		putc(':', stream);
	}
}

static void lay_out_label(const struct field *field, bool is_first, bool json, FILE *stream)
{
	struct json out = { .stream = stream, .needs_comma = !is_first };

	if (json && field->format == FIELD_STACK) {
		json_end_object(&out);
		json_begin_value(&out, "stack");
	} else if (json) {
		json_begin_value(&out, field->label);
	} else if (field->format != FIELD_STACK) {
		putc(' ', stream);
		tapline_print_text(field->label, stream);
		putc('=', stream);
	}
}

static struct layout *layout_create(const struct tapline_probe *probe, bool json)
{
	struct layout *layout = calloc(1,
				       sizeof(*layout) + (1 + probe->field_count) * sizeof(size_t));
	struct text text;
	FILE *stream = layout ? text_open(&text) : NULL;

	if (!stream) {
		free(layout);
		return NULL;
	}
	layout->probe = probe;
	lay_out_name(probe, json, stream);
	fflush(stream);
	layout->piece_end[0] = text.size;
	for (size_t i = 0; i < probe->field_count; i++) {
		lay_out_label(&probe->fields[i], !i, json, stream);
		fflush(stream);
		layout->piece_end[1 + i] = text.size;
	}
	fprintf(stream, "%*s", SHORT_PIECE, "");
	layout->text = text_close(&text);
	if (!layout->text)
		free(TAKE(layout));
	return layout;
}

static __attribute__((noinline)) const struct layout *add_layout(struct tapline_printer *printer,
								 uint32_t id,
								 const struct tapline_probe *probe)
{
	while (id >= printer->layout_count)
		if (!APPEND(printer->layouts, printer->layout_count))
			return NULL;
	layout_destroy(printer->layouts[id]);
	printer->layouts[id] = layout_create(probe, printer->out.json);
	return printer->layouts[id];
}

static const struct layout *find_layout(struct tapline_printer *printer,
					const struct tapline_event *event)
{
	uint32_t id = event->record->header.id;
	const struct layout *layout = id < printer->layout_count ? printer->layouts[id] : NULL;

	return layout && layout->probe == event->probe ? layout :
							 add_layout(printer, id, event->probe);
}

static char *put_cpu(char *out, unsigned int cpu)
{
	out = stpcpy(out, cpu < 10 ? " [00" : cpu < 100 ? " [0" : " [");
	return stpcpy(put_unsigned(out, cpu), "] ");
}

static char *put_text_context(char *out, unsigned int cpu, const struct task *task)
{
	out = escape(ESCAPE_QUOTED, task->comm, task->comm_length, put_cpu(out, cpu));
	return put_unsigned(stpcpy(out, "-"), task->tid);
}

static char *put_json_context(char *out, unsigned int cpu, const struct task *task)
{
	out = put_unsigned(stpcpy(out, ",\"cpu\":"), cpu);
	out = put_unsigned(stpcpy(out, ",\"pid\":"), task->pid);
	out = put_unsigned(stpcpy(out, ",\"tid\":"), task->tid);
	out = escape(ESCAPE_JSON, task->comm, task->comm_length, stpcpy(out, ",\"comm\":\""));
	return stpcpy(out, "\"");
}

static __attribute__((noinline)) void renew_context(struct context *context,
						    const struct tapline_event *event, bool json)
{
	char *end = (json ? put_json_context : put_text_context)(context->text, event->cpu,
								 event->task);

	context->task = *event->task;
	context->cpu = event->cpu;
	context->size = end - context->text;
}

static bool is_same_task(const struct task *a, const struct task *b)
{
	return a->pid == b->pid && a->tid == b->tid && !memcmp(a->comm, b->comm, COMM_SIZE);
}

static void write_line_start(struct tapline_printer *printer, const struct tapline_event *event)
{
	struct context *context = &printer->contexts[event->cpu % CONTEXTS];
	struct writer *writer = &printer->out.writer;

	if (!context->size || context->cpu != event->cpu ||
	    !is_same_task(&context->task, event->task))
		renew_context(context, event, printer->out.json);
	if (printer->out.json) {
		WRITE_LITERAL(writer, "{\"time\":");
		write_unsigned(writer, event->time);
	} else {
		write_seconds(writer, event->time);
	}
	write_piece(writer, context->text, context->size);
}

static void write_json_end(struct writer *writer, const struct tapline_probe *probe,
			   const uint8_t *cut_fields, size_t cut_count)
{
	if (!has_stack(probe))
		write_char(writer, '}');
	for (size_t i = 0; i < cut_count; i++) {
		const struct field *field = &probe->fields[cut_fields[i]];

		if (i)
			write_char(writer, ',');
		else
			WRITE_LITERAL(writer, ",\"cut\":[");
		write_json_string(writer, field->format == FIELD_STACK ? "stack" : field->label);
	}
	if (cut_count)
		write_char(writer, ']');
	write_char(writer, '}');
}

static __always_inline void write_values(struct tapline_printer *printer,
					 const struct tapline_event *event)
{
	const struct layout *layout = find_layout(printer, event);
	const struct tapline_probe *probe = event->probe;
	struct writer *writer = &printer->out.writer;
	uint8_t cut_fields[TAPLINE_MAX_FIELDS];
	size_t cut_count = 0;

	_Static_assert(TAPLINE_MAX_FIELDS <= UINT8_MAX, "cut_fields holds indices");
	if (!layout) {
		writer->error = -ENOMEM;
		return;
	}
	write_piece(writer, layout->text, layout->piece_end[0]);
	for (size_t i = 0; i < probe->field_count; i++) {
		size_t start = layout->piece_end[i];

		write_piece(writer, layout->text + start, layout->piece_end[i + 1] - start);
		if (format_field(&printer->out, &probe->fields[i], event->record, i))
			cut_fields[cut_count++] = i;
	}
	if (printer->out.json)
		write_json_end(writer, probe, cut_fields, cut_count);
}

void printer_write_values(struct tapline_printer *printer, const struct tapline_event *event)
{
	write_values(printer, event);
}

int tapline_printer_event(struct tapline_printer *printer, const struct tapline_event *event)
{
	printer->live.from = printer->live.to = event->time;
	write_line_start(printer, event);
	write_values(printer, event);
	return writer_end_line(&printer->out.writer);
}

int tapline_printer_gap(struct tapline_printer *printer, const struct tapline_gap *gap)
{
	struct writer *writer = &printer->out.writer;
	const char *cause = tapline_gap_cause(gap);
	struct json json = { .writer = writer };

	if (!printer->out.json) {
		write_seconds(writer, gap->time);
		if (gap->cpu == NO_CPU)
			WRITE_LITERAL(writer, " [---] ");
		else
			writer->at = put_cpu(writer_reserve(writer, 2 * NUMBER_ROOM), gap->cpu);
		WRITE_LITERAL(writer, "--- lost ");
		write_unsigned(writer, gap->count);
		WRITE_LITERAL(writer, " (");
		write_bytes(writer, cause, strlen(cause));
		WRITE_LITERAL(writer, ") ---");
		return writer_end_line(writer);
	}
	json_begin_object(&json, NULL);
	json_unsigned(&json, "lost", gap->count);
	json_unsigned(&json, "time", gap->time);
	if (gap->cpu == NO_CPU)
		json_null(&json, "cpu");
	else
		json_unsigned(&json, "cpu", gap->cpu);
	json_string(&json, "cause", cause);
	json_end_object(&json);
	return writer_end_line(writer);
}

int tapline_printer_notice(struct tapline_printer *printer, const struct tapline_notice *notice)
{
	struct writer *writer = &printer->out.writer;
	struct json json = { .writer = writer };

	if (!printer->out.json)
		return writer->error;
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
	return writer_end_line(writer);
}

int tapline_printer_write(struct tapline_printer *printer, const char *text, size_t size)
{
	write_bytes(&printer->out.writer, text, size);
	return printer->out.writer.error;
}

int tapline_printer_flush(struct tapline_printer *printer)
{
	return writer_flush(&printer->out.writer);
}
