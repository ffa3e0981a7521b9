// SPDX-License-Identifier: LGPL-2.1-or-later
/* The page of a recording. Items come in pairs of blocks: their texts, then their numbers. */
#include <fcntl.h>
#include <inttypes.h>

#include "format/call_values.h"
#include "format/format.h"
#include "format/html/evidence.h"
#include "format/printer.h"
#include "recording/recording.h"
#include "util/cleanup.h"
#include "util/errno_names.h"

/* The browser must hold them all in memory. */
#define ITEMS_MAX 2000000
#define BLOCK_ITEMS 4096

/* An event's kind is its probe's index. events.js has these too. */
enum {
	KIND_GAP = -1,
	KIND_NOTICE = -2,
	KIND_SNAPSHOT_START = -3,
	KIND_SNAPSHOT_END = -4,
};

struct item {
	uint64_t time;
	int cpu;
	int kind;
	int64_t amount; /* a gap's count, an exit's duration, or -1 */
	uint32_t tid;
	bool has_failed;
};

struct exporter {
	const struct tapline_recording *recording;
	struct page page;
	struct tapline_printer *printer; /* only its buffer is used */
	bool has_items;
	struct coverage coverage;
	bool *is_timed; /* by probe: whether an event of it has had a duration */
	uint64_t written_time;
	size_t count;
	struct item items[BLOCK_ITEMS];
};

static void end_items(struct exporter *exporter)
{
	struct json *json = &exporter->page.data;

	if (!exporter->count)
		return;
	json_end_array(json);
	page_end_block(&exporter->page);
	page_begin_block(&exporter->page, "items");
	json_begin_array(json, NULL);
	for (size_t i = 0; i < exporter->count; i++) {
		const struct item *item = &exporter->items[i];

		json_unsigned(json, NULL, item->time - exporter->written_time);
		json_signed(json, NULL, item->cpu);
		json_signed(json, NULL, item->kind);
		json_signed(json, NULL, item->amount);
		json_unsigned(json, NULL, item->tid);
		json_unsigned(json, NULL, item->has_failed);
		exporter->written_time = item->time;
	}
	json_end_array(json);
	page_end_block(&exporter->page);
	exporter->count = 0;
}

static void cover_call(struct exporter *exporter, const struct item *call)
{
	if (call->time - call->amount < exporter->coverage.first)
		exporter->coverage.first = call->time - call->amount;
	exporter->coverage.timed_probes += !exporter->is_timed[call->kind];
	exporter->is_timed[call->kind] = true;
}

static int add_item(struct exporter *exporter, struct item item, const char *text)
{
	struct coverage *coverage = &exporter->coverage;

	if (!exporter->has_items)
		coverage->origin = coverage->first = exporter->written_time = item.time;
	exporter->has_items = true;
	coverage->last = item.time;
	if (item.kind >= 0 && item.amount >= 0)
		cover_call(exporter, &item);
	if (!exporter->count) {
		page_begin_block(&exporter->page, "texts");
		json_begin_array(&exporter->page.data, NULL);
	}
	json_string(&exporter->page.data, NULL, text);
	exporter->items[exporter->count++] = item;
	if (exporter->count == BLOCK_ITEMS)
		end_items(exporter);
	return ferror(exporter->page.markup) ? -EIO : 0;
}

/* As in a line of text, from the task on. A tab, which no name can hold, ends the task. */
static const char *format_event(struct tapline_printer *printer, const struct tapline_event *event)
{
	struct writer *writer = &printer_formatter(printer)->writer;

	writer_init(writer, -1);
	write_escaped(writer, ESCAPE_QUOTED, event->task->comm, event->task->comm_length);
	write_char(writer, '-');
	write_unsigned(writer, event->task->tid);
	write_char(writer, '\t');
	printer_write_values(printer, event);
	write_char(writer, '\0');
	return writer->error ? "(too long to show here)" : writer->bytes;
}

static bool has_failed(const struct tapline_event *event)
{
	for (size_t i = 0; i < event->probe->field_count; i++) {
		const struct field *field = &event->probe->fields[i];

		if (field->is_errno && !field_is_ref(field) &&
		    !tapline_record_has_fault(event->record, i) &&
		    field_narrow(field, event->record->field[i]) >= (uint64_t)-MAX_ERRNO)
			return true;
	}
	return false;
}

static int add_event(void *context, const struct tapline_event *event)
{
	struct exporter *exporter = context;
	struct item item = {
		.time = event->time,
		.cpu = (int)event->cpu,
		.kind = (int)event->record->header.id,
		.amount = -1,
		.tid = event->task->tid,
		.has_failed = has_failed(event),
	};
	uint64_t duration;

	if (event_duration(event, &duration) && duration <= event->time)
		item.amount = (int64_t)duration;
	return add_item(exporter, item, format_event(exporter->printer, event));
}

static int add_gap(void *exporter, const struct tapline_gap *gap)
{
	struct item item = { gap->time, gap->cpu, KIND_GAP, .amount = (int64_t)gap->count };

	return add_item(exporter, item, tapline_gap_cause(gap));
}

static int add_notice(void *exporter, const struct tapline_notice *notice)
{
	struct item item = { notice->time, NO_CPU, KIND_NOTICE, .amount = -1 };

	if (notice->snapshot)
		item.kind = strcmp(notice->state, "start") ? KIND_SNAPSHOT_END :
							     KIND_SNAPSHOT_START;
	return add_item(exporter, item, notice->message);
}

static void write_probe(struct json *json, const struct listed_probe *listed)
{
	const struct tapline_probe *probe = listed->probe;

	json_begin_object(json, NULL);
	json_string(json, "event", probe->event);
	json_string(json, "name", call_name(probe));
	json_bool(json, "trigger", listed->is_trigger);
	json_bool(json, "timed", probe->duration_at);
	json_bool(json, "evidence", probe->is_evidence);
	json_bool(json, "stack", probe_first_stack(probe) < probe->field_count);
	json_bool(json, "span", probe->is_span);
	json_bool(json, "wait", probe->plan->source == TAPLINE_SOURCE_WAIT);
	json_end_object(json);
}

static void write_about(struct exporter *exporter, bool is_damaged)
{
	const struct manifest *manifest = &exporter->recording->manifest;
	struct json *json = &exporter->page.data;

	page_begin_about(&exporter->page, "recording", exporter->coverage.origin, manifest,
			 exporter->recording->tally);
	json_bool(json, "damaged", is_damaged);
	json_begin_array(json, "probes");
	for (size_t id = 0; id < manifest->probe_count; id++)
		write_probe(json, &manifest->probes[id]);
	json_end_array(json);
	page_end_about(&exporter->page);
}

static int check_size(struct tapline_recording *recording, struct tapline_error **error)
{
	uint64_t count = recording_count_events(recording);

	if (count <= ITEMS_MAX)
		return 0;
	error_usage(error, -E2BIG, "a page holds at most %d events, and these are %" PRIu64,
		    ITEMS_MAX, count);
	error_add_line(error, "Select fewer, with --from, --to, -e or -C.");
	return -E2BIG;
}

static int write_page(struct exporter *exporter, struct tapline_recording *recording,
		      struct tapline_error **error)
{
	struct tapline_handlers handlers = { sizeof(handlers), exporter, add_event, add_gap,
					     add_notice };
	AUTO_FREE bool *is_timed = calloc(recording->manifest.probe_count + 1, sizeof(*is_timed));
	int result;

	if (!is_timed)
		return error_no_memory(error);
	exporter->recording = recording;
	exporter->is_timed = is_timed;
	tapline_printer_use_recording(exporter->printer, recording);
	tapline_page_begin(exporter->page.markup);
	result = tapline_recording_read(recording, &handlers, error);
	end_items(exporter);
	if (page_write_evidence(&exporter->page, recording, &exporter->coverage) && !result)
		return error_no_memory(error);
	write_about(exporter, result);
	return result;
}

static int write_document(struct tapline_recording *recording, int fd, int *write_error,
			  struct tapline_error **error)
{
	AUTO_FREE struct exporter *exporter = NULL;
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	AUTO_FCLOSE FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
	int result;

	if (!stream) {
		*write_error = -errno;
		close_descriptor(&copy);
		return 0;
	}
	exporter = calloc(1, sizeof(*exporter));
	if (!exporter)
		return error_no_memory(error);
	if (tapline_printer_create(-1, NULL, &exporter->printer) ||
	    page_open(&exporter->page, stream)) {
		result = error_no_memory(error);
	} else {
		result = write_page(exporter, recording, error);
		errno = EIO;
		*write_error = fflush(stream) || ferror(stream) ? -errno : 0;
		page_close(&exporter->page);
	}
	tapline_printer_destroy(exporter->printer);
	return result;
}

const struct export_ops html_export = { .check = check_size, .write = write_document };
