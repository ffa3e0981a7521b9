// SPDX-License-Identifier: LGPL-2.1-or-later
/* A recording as a page. Items come in blocks: their texts, then four numbers for each. */
#include <fcntl.h>
#include <inttypes.h>

#include "format/html/page.h"
#include "format/printer.h"
#include "recording/recording.h"
#include "util/cleanup.h"

/* A browser holds them all. */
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
};

struct export
{
	const struct tapline_recording *recording;
	struct page page;
	struct tapline_printer *speller; /* only its buffer is used */
	bool has_items;
	uint64_t origin;
	uint64_t written_time;
	size_t count;
	struct item items[BLOCK_ITEMS];
};

static void end_items(struct export *export)
{
	struct json *json = &export->page.data;

	if (!export->count)
		return;
	json_end_array(json);
	page_end_block(&export->page);
	page_begin_block(&export->page, "items");
	json_begin_array(json, NULL);
	for (size_t i = 0; i < export->count; i++) {
		const struct item *item = &export->items[i];

		json_unsigned(json, NULL, item->time - export->written_time);
		json_signed(json, NULL, item->cpu);
		json_signed(json, NULL, item->kind);
		json_signed(json, NULL, item->amount);
		export->written_time = item->time;
	}
	json_end_array(json);
	page_end_block(&export->page);
	export->count = 0;
}

static int add_item(struct export *export, struct item item, const char *text)
{
	if (!export->has_items)
		export->origin = export->written_time = item.time;
	export->has_items = true;
	if (!export->count) {
		page_begin_block(&export->page, "texts");
		json_begin_array(&export->page.data, NULL);
	}
	json_string(&export->page.data, NULL, text);
	export->items[export->count++] = item;
	if (export->count == BLOCK_ITEMS)
		end_items(export);
	return ferror(export->page.markup) ? -EIO : 0;
}

/* As in a line of text, from the task on. */
static const char *spell_event(struct tapline_printer *speller, const struct tapline_event *event)
{
	struct writer *writer = &printer_formatter(speller)->writer;

	writer_init(writer, -1);
	write_escaped(writer, ESCAPE_QUOTED, event->task->comm, event->task->comm_length);
	write_char(writer, '-');
	write_unsigned(writer, event->task->tid);
	printer_write_values(speller, event);
	write_char(writer, '\0');
	return writer->error ? "(too long to show here)" : writer->bytes;
}

static int add_event(void *context, const struct tapline_event *event)
{
	struct export *export = context;
	struct item item = { event->time, (int)event->cpu, (int)event->record->header.id, -1 };
	uint64_t duration;

	if (recording_duration(export->recording, event, &duration) && duration <= event->time)
		item.amount = (int64_t)duration;
	return add_item(export, item, spell_event(export->speller, event));
}

static int add_gap(void *export, const struct tapline_gap *gap)
{
	return add_item(export, (struct item){ gap->time, gap->cpu, KIND_GAP, (int64_t)gap->count },
			tapline_gap_cause(gap));
}

static int add_notice(void *export, const struct tapline_notice *notice)
{
	struct item item = { notice->time, NO_CPU, KIND_NOTICE, -1 };

	if (notice->snapshot)
		item.kind = strcmp(notice->state, "start") ? KIND_SNAPSHOT_END :
							     KIND_SNAPSHOT_START;
	return add_item(export, item, notice->message);
}

static void write_about(struct export *export, bool is_damaged)
{
	const struct manifest *manifest = &export->recording->manifest;
	struct json *json = &export->page.data;

	page_begin_about(&export->page, "recording", export->origin, manifest,
			 export->recording->tally);
	json_bool(json, "damaged", is_damaged);
	json_begin_array(json, "probes");
	for (size_t id = 0; id < manifest->probe_count; id++) {
		json_begin_object(json, NULL);
		json_string(json, "event", manifest->probes[id].probe->event);
		json_string(json, "name", manifest->probes[id].probe->symbol);
		json_bool(json, "trigger", manifest->probes[id].is_trigger);
		json_end_object(json);
	}
	json_end_array(json);
	page_end_about(&export->page);
}

static int count_event(void *count, const struct tapline_event *event __attribute__((unused)))
{
	++*(uint64_t *)count;
	return 0;
}

/* Whatever else is wrong shows again when the page is written. */
int export_check_html(struct tapline_recording *recording, struct tapline_error **error)
{
	uint64_t count = 0;
	struct tapline_handlers handlers = { sizeof(handlers), &count, count_event, NULL, NULL };

	if (!recording->selection.fits_page)
		tapline_recording_read(recording, &handlers, NULL);
	recording->selection.fits_page = count <= ITEMS_MAX;
	if (recording->selection.fits_page)
		return 0;
	error_usage(error, -E2BIG, "a page holds at most %d events, and these are %" PRIu64,
		    ITEMS_MAX, count);
	error_add_line(error, "Select fewer, with --from, --to, -e or -C.");
	return -E2BIG;
}

static int write_page(struct export *export, struct tapline_recording *recording,
		      struct tapline_error **error)
{
	struct tapline_handlers handlers = { sizeof(handlers), export, add_event, add_gap,
					     add_notice };
	FILE *stream = export->page.markup;
	int result;

	export->recording = recording;
	tapline_printer_use_recording(export->speller, recording);
	tapline_page_begin(stream);
	result = tapline_recording_read(recording, &handlers, error);
	end_items(export);
	write_about(export, result);
	errno = EIO;
	return export_conclude(result, fflush(stream) || ferror(stream) ? -errno : 0, error);
}

static int export_to_stream(struct tapline_recording *recording, FILE *stream,
			    struct tapline_error **error)
{
	struct export *export = calloc(1, sizeof(*export));
	int result;

	if (!export)
		return error_no_memory(error);
	if (tapline_printer_create(-1, NULL, &export->speller) ||
	    page_open(&export->page, stream)) {
		result = error_no_memory(error);
	} else {
		result = write_page(export, recording, error);
		page_close(&export->page);
	}
	tapline_printer_destroy(export->speller);
	free(export);
	return result;
}

int export_html(struct tapline_recording *recording, int fd, struct tapline_error **error)
{
	AUTO_FCLOSE FILE *stream = NULL;
	int result = export_check_html(recording, error);

	if (result)
		return result;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (stream)
		return export_to_stream(recording, stream, error);
	result = export_conclude(0, -errno, error);
	close_descriptor(&fd);
	return result;
}
