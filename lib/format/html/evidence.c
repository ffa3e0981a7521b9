// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/html/evidence.h"

#include "format/call_values.h"
#include "format/explanation.h"
#include "format/printer.h"
#include "util/cleanup.h"

/* The browser must hold them all in memory. */
#define SLICES_MAX 2000000
#define BLOCK_SLICES 4096
/* Probes share the explanations equally, or long sleeps would crowd out every slow wake-up. */
#define EXPLANATIONS 2000
#define FEWEST_EXPLANATIONS 10
#define PARTS_MAX 16

/* slices.js has these too. */
enum slice_kind {
	SLICE_TASK,
	SLICE_IDLE,
	SLICE_IRQ,
	SLICE_SOFTIRQ,
	SLICE_NMI,
	SLICE_UNKNOWN
};

struct explained {
	uint64_t duration;
	uint64_t time;
	unsigned int cpu;
	char *json; /* NULL while this place is free */
};

struct reader {
	struct page *page;
	const struct selection *selection;
	const struct coverage *coverage;
	struct timeline *timeline;
	struct tapline_printer *printer; /* only its buffer and its names are used */
	uint64_t slice_count;
	size_t quota;
	struct explained *
		*longest; /* by probe: NULL, or a heap of @quota with the shortest first */
};

/* ---- Slices: a CPU, a start, a duration, a kind and a name for each ---- */

static enum slice_kind kind_of(const struct cpu_slice *slice)
{
	switch (slice->state) {
	case STATE_RUNNING:
		return slice->task.tid ? SLICE_TASK : SLICE_IDLE;
	case STATE_IRQ:
		return SLICE_IRQ;
	case STATE_SOFTIRQ:
		return SLICE_SOFTIRQ;
	case STATE_NMI:
		return SLICE_NMI;
	case STATE_UNKNOWN:
	case STATE_WAITING:
	case STATE_BLOCKED:
		break;
	}
	return SLICE_UNKNOWN;
}

static void write_slice_name(struct reader *reader, const struct cpu_slice *slice)
{
	const struct namer *namer = &printer_formatter(reader->printer)->namer;
	const struct activity *activity = slice->activity;
	char text[ACTIVITY_NAME_MAX + 16] = "";
	struct symbol_match match;
	const char *name = text;

	if (kind_of(slice) == SLICE_TASK)
		strcpy(text, task_label(slice->task.comm, slice->task.tid).text);
	else if (activity && activity->handler)
		name = namer->find(namer->context, activity->handler, &match) ? match.name : "";
	else if (activity && activity->irq >= 0)
		snprintf(text, sizeof(text), "%d (%s)", activity->irq, activity->name);
	else if (activity)
		name = activity->name;
	json_string(&reader->page->data, NULL, name);
}

static void end_slices(struct page *page)
{
	json_end_array(&page->data);
	page_end_block(page);
}

static void add_slice(void *context, unsigned int cpu, const struct cpu_slice *slice, uint64_t end)
{
	struct reader *reader = context;
	const struct coverage *coverage = reader->coverage;
	struct json *json = &reader->page->data;

	if (end < coverage->first || slice->start > coverage->last ||
	    (reader->selection->has_cpus && !cpus_has(&reader->selection->cpus, cpu)))
		return;
	if (reader->slice_count++ >= SLICES_MAX)
		return;
	if (reader->slice_count % BLOCK_SLICES == 1) {
		if (reader->slice_count > 1)
			end_slices(reader->page);
		page_begin_block(reader->page, "slices");
		json_begin_array(json, NULL);
	}
	json_unsigned(json, NULL, cpu);
	json_signed(json, NULL, (int64_t)(slice->start - coverage->origin));
	json_unsigned(json, NULL, end - slice->start);
	json_unsigned(json, NULL, kind_of(slice));
	write_slice_name(reader, slice);
}

/* ---- Explanations ---- */

static bool is_shorter(const struct explained *a, const struct explained *b)
{
	return b->json && (!a->json || a->duration < b->duration);
}

static void replace_shortest(struct explained *heap, size_t count, struct explained added)
{
	size_t at = 0;

	free(heap->json);
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && is_shorter(&heap[child + 1], &heap[child]);
		if (!is_shorter(&heap[child], &added))
			break;
		heap[at] = heap[child];
	}
	heap[at] = added;
}

/* *@text stays NULL if it is too long for the buffer. */
static int format_explanation(struct reader *reader, const struct tapline_event *event, char **text)
{
	AUTO(explanation_release) struct explanation explanation = { 0 };
	struct formatter *out = printer_formatter(reader->printer);
	struct json json = { .writer = &out->writer };
	int result = explanation_make(reader->timeline, event, &explanation);

	if (result <= 0)
		return result;
	if (explanation.part_count > PARTS_MAX)
		explanation.part_count = PARTS_MAX;
	writer_init(json.writer, -1);
	explanation_write_json(&json, NULL, out, event, &explanation);
	if (json.writer->error)
		return 0;
	*text = strndup(json.writer->bytes, json.writer->at - json.writer->bytes);
	return *text ? 0 : -ENOMEM;
}

static int take_event(void *context, const struct tapline_event *event)
{
	struct reader *reader = context;
	struct explained **heap = &reader->longest[event->record->header.id];
	struct explained call = { .time = event->time, .cpu = event->cpu };
	int err = timeline_event(reader->timeline, event);

	if (err || event->probe->is_evidence || !event_duration(event, &call.duration))
		return err;
	*heap = *heap ?: calloc(reader->quota, sizeof(**heap));
	if (!*heap)
		return -ENOMEM;
	if ((*heap)->json && (*heap)->duration >= call.duration)
		return 0;
	err = format_explanation(reader, event, &call.json);
	if (call.json)
		replace_shortest(*heap, reader->quota, call);
	return err;
}

static int take_gap(void *reader, const struct tapline_gap *gap)
{
	return timeline_gap(((struct reader *)reader)->timeline, gap);
}

static int take_notice(void *reader, const struct tapline_notice *notice)
{
	return timeline_notice(((struct reader *)reader)->timeline, notice);
}

static void write_explained(struct reader *reader, size_t id, const struct explained *call)
{
	struct json *json = &reader->page->data;

	json_begin_object(json, NULL);
	json_unsigned(json, "kind", id);
	json_unsigned(json, "end", call->time - reader->coverage->origin);
	json_unsigned(json, "cpu", call->cpu);
	json_raw(json, "explain", call->json);
	json_end_object(json);
}

static void write_findings(struct reader *reader, size_t probe_count)
{
	struct json *json = &reader->page->data;

	if (reader->slice_count)
		end_slices(reader->page);
	page_begin_block(reader->page, "evidence");
	json_begin_object(json, NULL);
	json_bool(json, "lacksSlices", reader->slice_count > SLICES_MAX);
	json_unsigned(json, "quota", reader->quota);
	json_begin_array(json, "explained");
	for (size_t id = 0; id < probe_count; id++)
		for (size_t i = 0; reader->longest[id] && i < reader->quota; i++)
			if (reader->longest[id][i].json)
				write_explained(reader, id, &reader->longest[id][i]);
	json_end_array(json);
	json_end_object(json);
	page_end_block(reader->page);
}

static int read_evidence(struct reader *reader, struct tapline_recording *recording)
{
	struct tapline_handlers handlers = { sizeof(handlers), reader, take_event, take_gap,
					     take_notice };
	bool kept_evidence = recording->selection.keeps_evidence;
	int result;

	tapline_printer_use_recording(reader->printer, recording);
	timeline_watch(reader->timeline, add_slice, reader);
	recording->selection.keeps_evidence = true;
	result = tapline_recording_read(recording, &handlers, NULL);
	recording->selection.keeps_evidence = kept_evidence;
	timeline_finish(reader->timeline);
	write_findings(reader, recording->manifest.probe_count);
	return result == -ENOMEM ? result : 0;
}

static void reader_release(struct reader *reader, size_t probe_count)
{
	for (size_t id = 0; reader->longest && id < probe_count; id++) {
		for (size_t i = 0; reader->longest[id] && i < reader->quota; i++)
			free(reader->longest[id][i].json);
		free(reader->longest[id]);
	}
	free(reader->longest);
	tapline_printer_destroy(reader->printer);
	timeline_destroy(reader->timeline);
}

static bool has_evidence(const struct manifest *manifest)
{
	for (size_t id = 0; id < manifest->probe_count; id++)
		if (manifest->probes[id].probe->is_evidence)
			return true;
	return false;
}

int page_write_evidence(struct page *page, struct tapline_recording *recording,
			const struct coverage *coverage)
{
	static const struct tapline_printer_options options = { sizeof(options), .json = true };
	struct reader reader = { page, &recording->selection, .coverage = coverage };
	size_t probe_count = recording->manifest.probe_count;
	int result = -ENOMEM;

	if (!has_evidence(&recording->manifest))
		return 0;
	reader.quota = EXPLANATIONS / (coverage->timed_probes ?: 1);
	if (reader.quota < FEWEST_EXPLANATIONS)
		reader.quota = FEWEST_EXPLANATIONS;
	reader.timeline = timeline_create(recording_has_snapshots(recording));
	reader.longest = calloc(probe_count, sizeof(struct explained *));
	if (reader.timeline && reader.longest &&
	    !tapline_printer_create(-1, &options, &reader.printer))
		result = read_evidence(&reader, recording);
	reader_release(&reader, probe_count);
	return result;
}
