// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The lines of a trace. Whatever repeats from line to line is asked of the format once, and kept.
 * The rest runs for every event, so it tells text from JSON by a flag and not by indirect calls.
 */
#include "format/printer.h"

#include <tapline/analysis.h>

#include "format/call_tree.h"
#include "format/explanation.h"
#include "format/format.h"
#include "format/text_fields.h"
#include "format/time_style.h"
#include "recording/recording.h"
#include "session/line_namer.h"
#include "util/cleanup.h"
#include "util/text.h"

#define CONTEXTS 256

/* The parts of a probe's lines that never change, escaped once. */
struct layout {
	const struct tapline_probe *probe;
	bool has_names;
	struct text_field *text_fields;
	char *text;
	/* Piece 0 names the event, and piece 1 + N leads up to field N's value. */
	size_t piece_end[];
};

/* The part of a line that gives the CPU and the task, which come again and again. */
struct context {
	struct task task;
	unsigned int cpu;
	size_t size; /* 0 while it is unused */
	char text[CONTEXT_TEXT_ROOM];
};

struct tapline_printer {
	struct context contexts[CONTEXTS]; /* by CPU and thread */
	struct layout **layouts; /* by record id */
	size_t layout_count;
	const struct event_ops *ops;
	struct live_namer live;
	struct cgroup_paths cgroups;
	struct time_style time;
	bool has_snapshots; /* its events come from a flight recorder */
	bool analyzes; /* with one of the next two */
	struct timeline *timeline;
	struct call_log *calls;
	struct formatter out;
	struct name_cache names;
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
	(*printer)->ops = format_for_events(ours.json);
	(*printer)->out.json = ours.json;
	writer_init(&(*printer)->out.writer, fd);
	return 0;
}

static void layout_destroy(struct layout *layout)
{
	if (!layout)
		return;
	free(layout->text_fields);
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
	timeline_destroy(printer->timeline);
	call_log_destroy(printer->calls);
	live_namer_release(&printer->live);
	cgroup_paths_release(&printer->cgroups);
	free(printer);
}

struct formatter *printer_formatter(struct tapline_printer *printer)
{
	return &printer->out;
}

static int load_namer(struct tapline_printer *printer, struct tapline_target *target,
		      const struct tapline_probes *probes, struct tapline_error **error)
{
	struct namer *namer = &printer->out.namer;
	int result = live_namer_init(&printer->live, target, namer, error);

	for (size_t i = 0; !result && i < tapline_probes_count(probes); i++)
		if (live_namer_add_lines(&printer->live, target, tapline_probes_get(probes, i),
					 namer))
			return error_no_memory(error);
	return result;
}

int tapline_printer_load_symbols(struct tapline_printer *printer, struct tapline_target *target,
				 const struct tapline_probes *probes, struct tapline_error **error)
{
	name_cache_clear(&printer->names);
	printer->out.namer.cgroups = &printer->cgroups;
	for (size_t i = 0; i < tapline_probes_count(probes); i++)
		if (probe_has_cgroups(tapline_probes_get(probes, i)))
			cgroup_paths_watch(&printer->cgroups);
	for (size_t i = 0; i < tapline_probes_count(probes); i++)
		if (probe_has_addresses(tapline_probes_get(probes, i)))
			return load_namer(printer, target, probes, error);
	return 0;
}

void tapline_printer_use_recording(struct tapline_printer *printer,
				   struct tapline_recording *recording)
{
	name_cache_clear(&printer->names);
	printer->out.namer = symbol_index_namer(&recording->symbols);
	printer->has_snapshots = recording_has_snapshots(recording);
}

int tapline_printer_analyze(struct tapline_printer *printer, enum tapline_analysis analysis)
{
	if (analysis > TAPLINE_ANALYSIS_CALLS || printer->analyzes)
		return -EINVAL;
	if (analysis == TAPLINE_ANALYSIS_EXPLAIN)
		printer->timeline = timeline_create(printer->has_snapshots);
	else
		printer->calls = call_log_create();
	printer->analyzes = printer->timeline || printer->calls;
	return printer->analyzes ? 0 : -ENOMEM;
}

int tapline_printer_set_time(struct tapline_printer *printer, enum tapline_time_style style,
			     uint64_t start, uint64_t wall_start)
{
	if (style > TAPLINE_TIME_RELATIVE)
		return -EINVAL;
	printer->time =
		(struct time_style){ .style = style, .start = start, .wall_start = wall_start };
	return 0;
}

static struct layout *layout_create(const struct tapline_probe *probe, const struct event_ops *ops)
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
	ops->print_name(probe, stream);
	fflush(stream);
	layout->piece_end[0] = text.size;
	for (size_t i = 0; i < probe->field_count; i++) {
		layout->has_names |= probe->fields[i].meaning != NULL;
		ops->print_label(&probe->fields[i], !i, stream);
		fflush(stream);
		layout->piece_end[1 + i] = text.size;
	}
	/* write_piece() reads this far past the start of even the last piece. */
	fprintf(stream, "%*s", SHORT_PIECE, "");
	layout->text = text_close(&text);
	layout->text_fields = calloc(probe->field_count + 1, sizeof(*layout->text_fields));
	if (!layout->text || !layout->text_fields) {
		layout_destroy(layout);
		return NULL;
	}
	for (size_t i = 0; i < probe->field_count; i++)
		layout->text_fields[i] =
			text_field_of(&probe->fields[i], layout->text + layout->piece_end[i],
				      layout->piece_end[i + 1] - layout->piece_end[i]);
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
	name_cache_clear(&printer->names);
	printer->layouts[id] = layout_create(probe, printer->ops);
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

static __attribute__((noinline)) void renew_context(struct context *context,
						    const struct tapline_event *event,
						    const struct event_ops *ops)
{
	char *end = ops->put_context(context->text, event->cpu, event->task);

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
	struct context *context =
		&printer->contexts[(event->cpu + 5 * event->task->tid) % CONTEXTS];
	struct writer *writer = &printer->out.writer;

	if (!context->size || context->cpu != event->cpu ||
	    !is_same_task(&context->task, event->task))
		renew_context(context, event, printer->ops);
	if (printer->out.json) {
		WRITE_LITERAL(writer, "{\"time\":");
		write_unsigned(writer, event->time);
	} else {
		write_time(writer, &printer->time, event->time);
	}
	write_piece(writer, context->text, context->size);
}

static __attribute__((noinline)) void write_json_names(struct formatter *out,
						       const struct tapline_event *event)
{
	struct value_name name;
	size_t count = 0;

	for (size_t i = 0; i < event->probe->field_count; i++) {
		const struct field *field = &event->probe->fields[i];

		if (!name_field(&out->namer, field, event->record, i, &name))
			continue;
		if (count++)
			write_char(&out->writer, ',');
		else
			WRITE_LITERAL(&out->writer, ",\"names\":{");
		write_json_string(&out->writer, field->label);
		write_char(&out->writer, ':');
		format_value_name(out, &name);
	}
	if (count)
		write_char(&out->writer, '}');
}

static void write_json_end(struct writer *writer, const struct tapline_probe *probe,
			   const uint8_t *cut_fields, size_t cut_count)
{
	for (size_t i = 0; i < cut_count; i++) {
		const struct field *field = &probe->fields[cut_fields[i]];

		if (i)
			write_char(writer, ',');
		else
			WRITE_LITERAL(writer, ",\"cut\":[");
		write_json_string(writer, field->format == FIELD_STACK ? stack_key(field->is_user) :
									 field->label);
	}
	if (cut_count)
		write_char(writer, ']');
	write_char(writer, '}');
}

static __attribute__((noinline)) void write_json_fields(struct formatter *out,
							const struct tapline_event *event,
							const struct layout *layout)
{
	const struct tapline_probe *probe = event->probe;
	uint8_t cut_fields[TAPLINE_MAX_FIELDS];
	size_t cut_count = 0;

	_Static_assert(TAPLINE_MAX_FIELDS <= UINT8_MAX, "cut_fields holds indices");
	for (size_t i = 0; i < probe->field_count; i++) {
		size_t start = layout->piece_end[i];

		write_piece(&out->writer, layout->text + start, layout->piece_end[i + 1] - start);
		if (format_field(out, &probe->fields[i], event->record, i))
			cut_fields[cut_count++] = i;
	}
	if (probe_first_stack(probe) == probe->field_count)
		write_char(&out->writer, '}');
	if (layout->has_names)
		write_json_names(out, event);
	write_json_end(&out->writer, probe, cut_fields, cut_count);
}

static __always_inline void write_values(struct tapline_printer *printer,
					 const struct tapline_event *event)
{
	const struct layout *layout = find_layout(printer, event);
	struct formatter *out = &printer->out;

	if (!layout) {
		out->writer.error = -ENOMEM;
		return;
	}
	write_piece(&out->writer, layout->text, layout->piece_end[0]);
	if (out->json)
		write_json_fields(out, event, layout);
	else
		write_text_fields(out, &printer->names, layout->text_fields,
				  event->probe->field_count, event->record);
}

void printer_write_values(struct tapline_printer *printer, const struct tapline_event *event)
{
	write_values(printer, event);
}

static int explain(struct tapline_printer *printer, const struct tapline_event *event)
{
	AUTO(explanation_release) struct explanation explanation = { 0 };
	struct json json = { .writer = &printer->out.writer };
	int result = explanation_make(printer->timeline, event, &explanation);

	if (result <= 0)
		return result;
	if (!printer->out.json) {
		explanation_write_text(&printer->out, &printer->time, event, &explanation);
		return 0;
	}
	json_begin_object(&json, NULL);
	explanation_write_json(&json, "explain", &printer->out, event, &explanation);
	json_end_object(&json);
	return writer_end_line(json.writer);
}

/* A failure of the analysis ends the output, as a failed write does. */
static int note_outcome(struct tapline_printer *printer, int result)
{
	if (result < 0 && !printer->out.writer.error)
		printer->out.writer.error = result;
	return printer->out.writer.error;
}

static __attribute__((noinline)) int analyze(struct tapline_printer *printer,
					     const struct tapline_event *event)
{
	AUTO(call_tree_release) struct call_tree tree = { 0 };
	uint64_t duration = 0;
	int result;

	event_duration(event, &duration);
	printer->live.from = duration < event->time ? event->time - duration : 0;
	printer->live.to = event->time;
	if (printer->timeline)
		result = timeline_event(printer->timeline, event) ?:
				 event->probe->is_evidence	  ? 0 :
								    explain(printer, event);
	else if ((result = call_log_event(printer->calls, event, &tree)) > 0)
		call_tree_write(&printer->out, &printer->time, event, &tree);
	return note_outcome(printer, result);
}

int tapline_printer_event(struct tapline_printer *printer, const struct tapline_event *event)
{
	if (printer->analyzes)
		return analyze(printer, event);
	printer->live.from = printer->live.to = event->time;
	write_line_start(printer, event);
	write_values(printer, event);
	return writer_end_line(&printer->out.writer);
}

int tapline_printer_gap(struct tapline_printer *printer, const struct tapline_gap *gap)
{
	if (printer->analyzes)
		note_outcome(printer, printer->timeline ? timeline_gap(printer->timeline, gap) :
							  call_log_gap(printer->calls, gap));
	if (!printer->out.json)
		write_time(&printer->out.writer, &printer->time, gap->time);
	printer->ops->write_gap(&printer->out.writer, gap);
	return writer_end_line(&printer->out.writer);
}

int tapline_printer_notice(struct tapline_printer *printer, const struct tapline_notice *notice)
{
	if (printer->timeline)
		note_outcome(printer, timeline_notice(printer->timeline, notice));
	if (!printer->ops->write_notice)
		return printer->out.writer.error;
	printer->ops->write_notice(&printer->out.writer, notice);
	return writer_end_line(&printer->out.writer);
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
