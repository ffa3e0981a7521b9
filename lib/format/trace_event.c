// SPDX-License-Identifier: LGPL-2.1-or-later
/* A recording as the Trace Event JSON that Perfetto opens: a track a thread, exits as slices. */
#include "analysis/history.h"
#include "format/call_values.h"
#include "format/format.h"
#include "format/printer.h"
#include "recording/recording.h"
#include "util/cleanup.h"
#include "util/json.h"

#define NS_PER_US 1000
/* Every CPU's idle task is thread 0. Each gets a track past the highest id that Linux gives out. */
#define FIRST_IDLE_TRACK (4 * 1024 * 1024)
#define TRACKS 1024
#define OUTER_SLICES 1024

struct slice {
	uint64_t start;
	uint64_t end;
};

/* What is remembered of a thread, until another takes its place. */
struct track {
	struct task task;
	bool is_named;
	struct history outer; /* the latest slices that lie in no other */
};

struct exporter {
	struct tapline_printer *printer;
	struct json json; /* over the printer's writer */
	uint64_t span_count;
	struct track tracks[TRACKS];
};

static void write_microseconds(struct json *json, const char *key, uint64_t ns)
{
	json_unsigned(json, key, ns / NS_PER_US);
	write_char(json->writer, '.');
	for (unsigned int unit = NS_PER_US / 10; unit; unit /= 10)
		write_char(json->writer, (char)('0' + ns / unit % 10));
}

static void begin_item(struct json *json, const char *phase, const char *name, uint64_t time)
{
	/* Each item has a line, and the comma ends the line before. */
	json_begin_value(json, NULL);
	json_end_line(json);
	json_begin_object(json, NULL);
	json_string(json, "ph", phase);
	json_string(json, "name", name);
	write_microseconds(json, "ts", time);
}

/* Closes "args", which comes last, and then the item. */
static int end_item(struct json *json)
{
	json_end_object(json);
	json_end_object(json);
	return json->writer->error;
}

static void write_thread(struct json *json, const struct task *task)
{
	json_unsigned(json, "pid", task->pid);
	json_unsigned(json, "tid", task->tid);
}

static void write_name(struct json *json, const char *kind, const struct task *task)
{
	begin_item(json, "M", kind, 0);
	write_thread(json, task);
	json_begin_object(json, "args");
	json_string(json, "name", task->comm);
	end_item(json);
}

static struct track *find_track(struct exporter *exporter, const struct tapline_event *event)
{
	uint32_t tid = event->task->tid ? event->task->tid : FIRST_IDLE_TRACK + event->cpu;
	struct track *track = &exporter->tracks[tid % TRACKS];

	if (track->task.tid != tid || track->task.pid != event->task->pid) {
		history_release(&track->outer);
		*track = (struct track){ .outer.item_size = sizeof(struct slice) };
	}
	if (track->is_named && !strcmp(track->task.comm, event->task->comm))
		return track;
	track->task = *event->task;
	track->task.tid = tid;
	track->is_named = true;
	write_name(&exporter->json, "thread_name", &track->task);
	if (track->task.pid == tid)
		write_name(&exporter->json, "process_name", &track->task);
	return track;
}

/*
 * An exit's time is read a little after its duration, so a call can seem to start after one that it
 * made. Viewers drop slices that cross, so this widens the outer one.
 */
static int nest(struct track *track, struct slice *slice)
{
	struct slice *slot;

	while ((slot = history_last(&track->outer)) && slot->end > slice->start) {
		if (slot->start < slice->start)
			slice->start = slot->start;
		track->outer.count--;
	}
	slot = history_add(&track->outer, OUTER_SLICES);
	if (!slot)
		return -ENOMEM;
	*slot = *slice;
	return 0;
}

/*
 * A wake-up ends at the same switch as the time off the CPU that it is a part of, but may be
 * recorded just after that. If so, this moves it back inside.
 */
static bool tuck_in(const struct track *track, struct slice *wait)
{
	const struct slice *last = history_last(&track->outer);
	uint64_t duration = wait->end - wait->start;

	if (!last || last->end <= wait->start || last->end - last->start < duration)
		return false;
	*wait = (struct slice){ last->end - duration, last->end };
	return true;
}

static int begin_slice(struct json *json, struct track *track, const struct tapline_event *event,
		       uint64_t duration)
{
	struct slice slice = { event->time - duration, event->time };
	bool is_wait = event->probe->plan->source == TAPLINE_SOURCE_WAIT;

	if (!(is_wait && tuck_in(track, &slice)) && nest(track, &slice))
		return -ENOMEM;
	begin_item(json, "X", call_name(event->probe), slice.start);
	write_microseconds(json, "dur", slice.end - slice.start);
	return 0;
}

/* Spans may overlap within a thread, so each is a pair of asynchronous items with its own id. */
static void begin_span_item(struct exporter *exporter, const char *phase,
			    const struct tapline_event *event, uint64_t time)
{
	begin_item(&exporter->json, phase, call_name(event->probe), time);
	json_string(&exporter->json, "cat", "span");
	json_string(&exporter->json, "id", format_decimal(exporter->span_count).text);
}

static void end_span(struct exporter *exporter, const struct track *track,
		     const struct tapline_event *event)
{
	begin_span_item(exporter, "e", event, event->time);
	write_thread(&exporter->json, &track->task);
	json_begin_object(&exporter->json, "args");
	end_item(&exporter->json);
	exporter->span_count++;
}

static int export_event(void *context, const struct tapline_event *event)
{
	struct exporter *exporter = context;
	struct json *json = &exporter->json;
	struct track *track = find_track(exporter, event);
	uint64_t duration;
	bool is_timed = event_duration(event, &duration) && duration <= event->time;

	if (!is_timed) {
		begin_item(json, "i", event->probe->event, event->time);
		json_string(json, "s", "t");
	} else if (event->probe->is_span) {
		begin_span_item(exporter, "b", event, event->time - duration);
	} else if (begin_slice(json, track, event, duration)) {
		return -ENOMEM;
	}
	write_thread(json, &track->task);
	json_begin_object(json, "args");
	if (is_timed)
		json_unsigned(json, "duration", duration);
	json_unsigned(json, "cpu", event->cpu);
	/* This closes "args" too. */
	printer_write_values(exporter->printer, event);
	json_end_object(json);
	if (is_timed && event->probe->is_span)
		end_span(exporter, track, event);
	return json->writer->error;
}

static void begin_global_item(struct json *json, const char *name, uint64_t time)
{
	begin_item(json, "i", name, time);
	write_thread(json, &(struct task){ 0 });
	json_string(json, "s", "g");
	json_begin_object(json, "args");
}

static int export_gap(void *context, const struct tapline_gap *gap)
{
	struct json *json = &((struct exporter *)context)->json;

	begin_global_item(json, "lost", gap->time);
	json_unsigned(json, "lost", gap->count);
	if (gap->cpu != NO_CPU)
		json_unsigned(json, "cpu", gap->cpu);
	json_string(json, "cause", tapline_gap_cause(gap));
	return end_item(json);
}

static int export_notice(void *context, const struct tapline_notice *notice)
{
	struct json *json = &((struct exporter *)context)->json;

	begin_global_item(json, notice->message, notice->time);
	return end_item(json);
}

static void end_document(struct json *json, const struct manifest *manifest)
{
	json_end_line(json);
	json_end_array(json);
	json_string(json, "displayTimeUnit", "ns");
	json_begin_object(json, "otherData");
	for (size_t i = 0; i < manifest->fact_count; i++)
		json_string(json, manifest->facts[i].key, manifest->facts[i].value);
	json_end_object(json);
	json_end_object(json);
	json_end_line(json);
}

static int write_document(struct tapline_recording *recording, int fd, int *write_error,
			  struct tapline_error **error)
{
	static const struct tapline_printer_options options = { sizeof(options), .json = true };
	AUTO_FREE struct exporter *exporter = calloc(1, sizeof(*exporter));
	struct tapline_handlers handlers = { sizeof(handlers), exporter, export_event, export_gap,
					     export_notice };
	int result;

	if (!exporter || tapline_printer_create(fd, &options, &exporter->printer))
		return error_no_memory(error);
	tapline_printer_use_recording(exporter->printer, recording);
	exporter->json.writer = &printer_formatter(exporter->printer)->writer;
	json_begin_object(&exporter->json, NULL);
	json_begin_array(&exporter->json, "traceEvents");
	result = tapline_recording_read(recording, &handlers, error);
	end_document(&exporter->json, &recording->manifest);
	*write_error = tapline_printer_flush(exporter->printer);
	tapline_printer_destroy(exporter->printer);
	for (size_t i = 0; i < TRACKS; i++)
		history_release(&exporter->tracks[i].outer);
	return result;
}

const struct export_ops trace_event_export = { .write = write_document };
