// SPDX-License-Identifier: LGPL-2.1-or-later
/* A recording as the Trace Event JSON that Perfetto opens: a track a thread, exits as slices. */
#include "format/printer.h"
#include "recording/recording.h"
#include "util/cleanup.h"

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

struct export
{
	const struct tapline_recording *recording;
	struct tapline_printer *printer;
	struct writer *writer;
	bool has_items;
	struct track tracks[TRACKS];
};

static void write_microseconds(struct writer *writer, uint64_t ns)
{
	write_unsigned(writer, ns / NS_PER_US);
	write_char(writer, '.');
	for (unsigned int unit = NS_PER_US / 10; unit; unit /= 10)
		write_char(writer, (char)('0' + ns / unit % 10));
}

static void begin_item(struct export *export, const char *phase, const char *name, uint64_t time)
{
	struct writer *writer = export->writer;

	if (export->has_items)
		write_char(writer, ',');
	export->has_items = true;
	writer_end_line(writer);
	WRITE_LITERAL(writer, "{\"ph\":");
	write_json_string(writer, phase);
	WRITE_LITERAL(writer, ",\"name\":");
	write_json_string(writer, name);
	WRITE_LITERAL(writer, ",\"ts\":");
	write_microseconds(writer, time);
}

static void write_thread(struct writer *writer, const struct task *task)
{
	WRITE_LITERAL(writer, ",\"pid\":");
	write_unsigned(writer, task->pid);
	WRITE_LITERAL(writer, ",\"tid\":");
	write_unsigned(writer, task->tid);
}

static void write_name(struct export *export, const char *kind, const struct task *task)
{
	begin_item(export, "M", kind, 0);
	write_thread(export->writer, task);
	WRITE_LITERAL(export->writer, ",\"args\":{\"name\":");
	write_json_string(export->writer, task->comm);
	WRITE_LITERAL(export->writer, "}}");
}

static struct track *find_track(struct export *export, const struct tapline_event *event)
{
	uint32_t tid = event->task->tid ? event->task->tid : FIRST_IDLE_TRACK + event->cpu;
	struct track *track = &export->tracks[tid % TRACKS];

	if (track->task.tid != tid || track->task.pid != event->task->pid)
		*track = (struct track){ 0 };
	if (track->is_named && !strcmp(track->task.comm, event->task->comm))
		return track;
	track->task = *event->task;
	track->task.tid = tid;
	track->is_named = true;
	write_name(export, "thread_name", &track->task);
	if (track->task.pid == tid)
		write_name(export, "process_name", &track->task);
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
	struct export *export = context;
	struct writer *writer = export->writer;
	struct track *track = find_track(export, event);
	uint64_t duration;

	if (recording_duration(export->recording, event, &duration) && duration <= event->time) {
		struct slice slice = nest(track,
					  (struct slice){ event->time - duration, event->time });

		begin_item(export, "X", event->probe->symbol, slice.start);
		WRITE_LITERAL(writer, ",\"dur\":");
		write_microseconds(writer, slice.end - slice.start);
		write_thread(writer, &track->task);
		WRITE_LITERAL(writer, ",\"args\":{\"duration\":");
		write_unsigned(writer, duration);
		write_char(writer, ',');
	} else {
		begin_item(export, "i", event->probe->event, event->time);
		write_thread(writer, &track->task);
		WRITE_LITERAL(writer, ",\"s\":\"t\",\"args\":{");
	}
	WRITE_LITERAL(writer, "\"cpu\":");
	write_unsigned(writer, event->cpu);
	printer_write_values(export->printer, event);
	write_char(writer, '}');
	return writer->error;
}

static void begin_global_item(struct export *export, const char *name, uint64_t time)
{
	begin_item(export, "i", name, time);
	WRITE_LITERAL(export->writer, ",\"pid\":0,\"tid\":0,\"s\":\"g\",\"args\":{");
}

static int export_gap(void *context, const struct tapline_gap *gap)
{
	struct export *export = context;
	struct writer *writer = export->writer;

	begin_global_item(export, "lost", gap->time);
	WRITE_LITERAL(writer, "\"lost\":");
	write_unsigned(writer, gap->count);
	if (gap->cpu != NO_CPU) {
		WRITE_LITERAL(writer, ",\"cpu\":");
		write_unsigned(writer, gap->cpu);
	}
	WRITE_LITERAL(writer, ",\"cause\":");
	write_json_string(writer, tapline_gap_cause(gap));
	WRITE_LITERAL(writer, "}}");
	return writer->error;
}

static int export_notice(void *context, const struct tapline_notice *notice)
{
	struct export *export = context;

	begin_global_item(export, notice->message, notice->time);
	WRITE_LITERAL(export->writer, "}}");
	return export->writer->error;
}

static void write_facts(struct writer *writer, const struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->fact_count; i++) {
		if (i)
			write_char(writer, ',');
		write_json_string(writer, manifest->facts[i].key);
		write_char(writer, ':');
		write_json_string(writer, manifest->facts[i].value);
	}
}

int export_trace_event(struct tapline_recording *recording, int fd, struct tapline_error **error)
{
	static const struct tapline_printer_options options = { sizeof(options), .json = true };
	AUTO_FREE struct export *export = calloc(1, sizeof(*export));
	struct tapline_handlers handlers = { sizeof(handlers), export, export_event, export_gap,
					     export_notice };
	int result;

	if (!export || tapline_printer_create(fd, &options, &export->printer))
		return error_no_memory(error);
	tapline_printer_use_recording(export->printer, recording);
	export->recording = recording;
	export->writer = &printer_formatter(export->printer)->writer;
	WRITE_LITERAL(export->writer, "{\"traceEvents\":[");
	result = tapline_recording_read(recording, &handlers, error);
	WRITE_LITERAL(export->writer, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{");
	write_facts(export->writer, &recording->manifest);
	WRITE_LITERAL(export->writer, "}}\n");
	result = export_conclude(result, tapline_printer_flush(export->printer), error);
	tapline_printer_destroy(export->printer);
	return result;
}
