// SPDX-License-Identifier: LGPL-2.1-or-later
/* A recording as the Trace Event JSON that Perfetto opens: a track a thread, exits as slices. */
#include "format/format.h"
#include "format/printer.h"
#include "recording/recording.h"
#include "util/cleanup.h"
#include "util/json.h"

#define NS_PER_US 1000
/* Every CPU's idle task is thread 0. Each gets a track past the highest id that Linux gives out. */
#define FIRST_IDLE_TRACK (4 * 1024 * 1024)
#define TRACKS 1024
#define OUTER_SLICES 8

struct slice {
	uint64_t start;
	uint64_t end;
};

/* What is remembered of a thread, until another takes its place. */
struct track {
	struct task task;
	bool is_named;
	size_t outer_count;
	struct slice outer[OUTER_SLICES]; /* the latest that lie in no other, oldest first */
};

struct exporter {
	const struct tapline_recording *recording;
	struct tapline_printer *printer;
	struct json json; /* over the printer's writer */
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

	if (track->task.tid != tid || track->task.pid != event->task->pid)
		*track = (struct track){ 0 };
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
static struct slice nest(struct track *track, struct slice slice)
{
	while (track->outer_count && track->outer[track->outer_count - 1].end > slice.start) {
		const struct slice *inner = &track->outer[--track->outer_count];

		if (inner->start < slice.start)
			slice.start = inner->start;
	}
	if (track->outer_count == OUTER_SLICES)
		memmove(track->outer, track->outer + 1, --track->outer_count * sizeof(slice));
	track->outer[track->outer_count++] = slice;
	return slice;
}

static int export_event(void *context, const struct tapline_event *event)
{
	struct exporter *exporter = context;
	struct json *json = &exporter->json;
	struct track *track = find_track(exporter, event);
	uint64_t duration;

	if (event_duration(event, &duration) && duration <= event->time) {
		struct slice slice = nest(track,
					  (struct slice){ event->time - duration, event->time });

		begin_item(json, "X", event->probe->symbol, slice.start);
		write_microseconds(json, "dur", slice.end - slice.start);
		write_thread(json, &track->task);
		json_begin_object(json, "args");
		json_unsigned(json, "duration", duration);
	} else {
		begin_item(json, "i", event->probe->event, event->time);
		write_thread(json, &track->task);
		json_string(json, "s", "t");
		json_begin_object(json, "args");
	}
	json_unsigned(json, "cpu", event->cpu);
	/* This closes "args" too. */
	printer_write_values(exporter->printer, event);
	json_end_object(json);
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
	exporter->recording = recording;
	exporter->json.writer = &printer_formatter(exporter->printer)->writer;
	json_begin_object(&exporter->json, NULL);
	json_begin_array(&exporter->json, "traceEvents");
	result = tapline_recording_read(recording, &handlers, error);
	end_document(&exporter->json, &recording->manifest);
	*write_error = tapline_printer_flush(exporter->printer);
	tapline_printer_destroy(exporter->printer);
	return result;
}

const struct export_ops trace_event_export = { .write = write_document };
