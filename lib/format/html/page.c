// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * An HTML page that needs no other file: the scripts of this directory, then blocks of JSON for
 * them to read. model.js has the types.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <tapline/page.h>
#include <time.h>

#include "format/format.h"
#include "format/printer.h"
#include "recording/recording.h"
#include "util/cleanup.h"
#include "util/json.h"

struct page {
	FILE *markup;
	struct json data; /* its stream leads to the same place, but lets no '<' through */
};

/* mk/user.mk makes this object depend on the files. */
#define EMBED(name, files)                                                          \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))
#define FILE_NAMED(name) ".incbin \"lib/format/html/" name "\"\n"

EMBED(page_style, FILE_NAMED("page.css"));
/* clang-format off */
EMBED(page_script,
      FILE_NAMED("model.js") FILE_NAMED("numbers.js") FILE_NAMED("elements.js")
      FILE_NAMED("view.js") FILE_NAMED("timeline.js") FILE_NAMED("charts.js")
      FILE_NAMED("events.js") FILE_NAMED("cpu_lane.js") FILE_NAMED("recording.js")
      FILE_NAMED("stat.js") FILE_NAMED("main.js"));
/* clang-format on */

void tapline_page_begin(FILE *stream)
{
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width\">\n"
		"<title>tapline</title>\n<style>\n%s</style>\n<script>\n%s</script>\n</head>\n"
		"<body>\n<noscript>This page needs JavaScript.</noscript>\n",
		page_style, page_script);
}

/* A '<' could end the script element. In JSON it can only be in a string, so it can be escaped. */
static ssize_t write_data(void *markup, const char *bytes, size_t size)
{
	const char *end = bytes + size, *bracket;

	for (; (bracket = memchr(bytes, '<', end - bytes)); bytes = bracket + 1) {
		fwrite(bytes, 1, bracket - bytes, markup);
		fputs("\\u003c", markup);
	}
	fwrite(bytes, 1, end - bytes, markup);
	return (ssize_t)size;
}

static int page_open(struct page *page, FILE *stream)
{
	page->markup = stream;
	page->data.stream = fopencookie(stream, "w",
					(cookie_io_functions_t){ .write = write_data });
	return page->data.stream ? 0 : -ENOMEM;
}

static int page_close(struct page *page)
{
	return fclose(TAKE(page->data.stream)) ? -ENOMEM : 0;
}

static void page_begin_block(struct page *page, const char *name)
{
	fprintf(page->markup, "<script type=\"text/plain\" class=\"%s\">", name);
	page->data.needs_comma = false;
}

static void page_end_block(struct page *page)
{
	fflush(page->data.stream);
	fputs("</script>\n", page->markup);
}

static void write_counters(const struct tapline_tally *tally, struct json *json)
{
	static const char *const names[] = {
		[TAPLINE_TALLY_HITS] = "hits",	       [TAPLINE_TALLY_FILTERED] = "filtered",
		[TAPLINE_TALLY_RECORDED] = "recorded", [TAPLINE_TALLY_LOST] = "lost",
		[TAPLINE_TALLY_FAULTS] = "faults",
	};

	json_begin_array(json, "counters");
	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		json_begin_object(json, NULL);
		json_string(json, "probe", tapline_tally_text(tally, i, TAPLINE_TALLY_PROBE));
		json_string(json, "event", tapline_tally_text(tally, i, TAPLINE_TALLY_EVENT));
		for (size_t which = 0; which < ARRAY_SIZE(names); which++)
			json_unsigned(json, names[which], tapline_tally_number(tally, i, which));
		json_end_object(json);
	}
	json_end_array(json);
}

/* The last block. The caller adds the members of its own kind of page before it ends the block. */
static void page_begin_about(struct page *page, const char *kind, uint64_t origin,
			     const struct manifest *machine, const struct tapline_tally *tally)
{
	struct json *json = &page->data;

	page_begin_block(page, "about");
	json_begin_object(json, NULL);
	json_string(json, "kind", kind);
	/* As a string, since JavaScript would round a number of this size. */
	json_string(json, "origin", format_decimal(origin).text);
	json_begin_array(json, "facts");
	for (size_t i = 0; i < machine->fact_count; i++) {
		json_begin_array(json, NULL);
		json_string(json, NULL, machine->facts[i].key);
		json_string(json, NULL, machine->facts[i].value);
		json_end_array(json);
	}
	json_end_array(json);
	if (tally)
		write_counters(tally, json);
	else
		json_null(json, "counters");
}

static void page_end_about(struct page *page)
{
	json_end_object(&page->data);
	page_end_block(page);
	fputs("</body>\n</html>\n", page->markup);
}

/* ---- A stat. Each result is a block: a line with its times and losses, then its rows ---- */

static int write_result(struct page *page, const char *name, const struct tapline_result *result)
{
	struct json *json = &page->data;
	int failure;

	page_begin_block(page, name);
	json_begin_object(json, NULL);
	json_unsigned(json, "from", result->from);
	json_unsigned(json, "to", result->to);
	json_begin_object(json, "lost");
	for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		if (result->lost[cause])
			json_unsigned(json, tapline_loss_name(cause), result->lost[cause]);
	json_end_object(json);
	json_end_object(json);
	json_end_line(json);
	failure = tapline_result_print(result, TAPLINE_RESULT_JSON, json->stream);
	page_end_block(page);
	return failure;
}

int tapline_page_add_interval(const struct tapline_result *result, FILE *stream)
{
	struct page page = { 0 };
	int failure = page_open(&page, stream);

	if (failure)
		return failure;
	failure = write_result(&page, "interval", result);
	return page_close(&page) ?: failure;
}

static void write_columns(const struct schema *schema, struct json *json)
{
	json_begin_array(json, "columns");
	for (size_t i = 0; i < schema->count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "role", role_name(schema->columns[i].role));
		json_string(json, "label", schema->columns[i].label);
		json_bool(json, "duration", schema->columns[i].unit == UNIT_DURATION);
		json_end_object(json);
	}
	json_end_array(json);
}

int tapline_page_end(const struct tapline_result *total, const struct tapline_tally *tally,
		     FILE *stream)
{
	struct manifest machine = { .wall_start = time(NULL) * NS_PER_SECOND -
						  (total->to - total->from) };
	struct page page = { 0 };
	int failure = page_open(&page, stream);

	if (failure)
		return failure;
	failure = manifest_describe_machine(&machine) ?: write_result(&page, "total", total);
	if (!failure) {
		page_begin_about(&page, "stat", total->from, &machine, tally);
		write_columns(total->schema, &page.data);
		page_end_about(&page);
	}
	manifest_release(&machine);
	return page_close(&page) ?: failure;
}

/* ---- A recording. Items come in pairs of blocks: their texts, then four numbers for each ---- */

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
};

struct exporter {
	const struct tapline_recording *recording;
	struct page page;
	struct tapline_printer *printer; /* only its buffer is used */
	bool has_items;
	uint64_t origin;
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
		exporter->written_time = item->time;
	}
	json_end_array(json);
	page_end_block(&exporter->page);
	exporter->count = 0;
}

static int add_item(struct exporter *exporter, struct item item, const char *text)
{
	if (!exporter->has_items)
		exporter->origin = exporter->written_time = item.time;
	exporter->has_items = true;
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

/* As in a line of text, from the task on. */
static const char *format_event(struct tapline_printer *printer, const struct tapline_event *event)
{
	struct writer *writer = &printer_formatter(printer)->writer;

	writer_init(writer, -1);
	write_escaped(writer, ESCAPE_QUOTED, event->task->comm, event->task->comm_length);
	write_char(writer, '-');
	write_unsigned(writer, event->task->tid);
	printer_write_values(printer, event);
	write_char(writer, '\0');
	return writer->error ? "(too long to show here)" : writer->bytes;
}

static int add_event(void *context, const struct tapline_event *event)
{
	struct exporter *exporter = context;
	struct item item = { event->time, (int)event->cpu, (int)event->record->header.id, -1 };
	uint64_t duration;

	if (event_duration(event, &duration) && duration <= event->time)
		item.amount = (int64_t)duration;
	return add_item(exporter, item, format_event(exporter->printer, event));
}

static int add_gap(void *exporter, const struct tapline_gap *gap)
{
	return add_item(exporter,
			(struct item){ gap->time, gap->cpu, KIND_GAP, (int64_t)gap->count },
			tapline_gap_cause(gap));
}

static int add_notice(void *exporter, const struct tapline_notice *notice)
{
	struct item item = { notice->time, NO_CPU, KIND_NOTICE, -1 };

	if (notice->snapshot)
		item.kind = strcmp(notice->state, "start") ? KIND_SNAPSHOT_END :
							     KIND_SNAPSHOT_START;
	return add_item(exporter, item, notice->message);
}

static void write_about(struct exporter *exporter, bool is_damaged)
{
	const struct manifest *manifest = &exporter->recording->manifest;
	struct json *json = &exporter->page.data;

	page_begin_about(&exporter->page, "recording", exporter->origin, manifest,
			 exporter->recording->tally);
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
	int result;

	exporter->recording = recording;
	tapline_printer_use_recording(exporter->printer, recording);
	tapline_page_begin(exporter->page.markup);
	result = tapline_recording_read(recording, &handlers, error);
	end_items(exporter);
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
