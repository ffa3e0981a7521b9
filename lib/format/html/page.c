// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * An HTML page that needs no other file: the scripts of this directory, then blocks of JSON for
 * them to read. model.js has the types.
 */
#include "format/html/page.h"

#include "format/format.h"
#include "util/cleanup.h"

/* mk/user.mk makes this object depend on the files. */
#define EMBED(name, files)                                                          \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))
#define FILE_NAMED(name) ".incbin \"lib/format/html/" name "\"\n"

EMBED(page_style, FILE_NAMED("page.css"));
/* clang-format off */
EMBED(page_script,
      FILE_NAMED("model.js") FILE_NAMED("numbers.js") FILE_NAMED("colours.js")
      FILE_NAMED("elements.js") FILE_NAMED("list.js") FILE_NAMED("view.js")
      FILE_NAMED("pane.js") FILE_NAMED("timeline.js") FILE_NAMED("charts.js")
      FILE_NAMED("track.js") FILE_NAMED("events.js") FILE_NAMED("slices.js")
      FILE_NAMED("task_lane.js") FILE_NAMED("cpu_lane.js") FILE_NAMED("filter.js")
      FILE_NAMED("call_series.js") FILE_NAMED("recording.js") FILE_NAMED("stat.js")
      FILE_NAMED("explanation.js") FILE_NAMED("details.js") FILE_NAMED("event_list.js")
      FILE_NAMED("flame.js") FILE_NAMED("summary.js") FILE_NAMED("main.js"));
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

int page_open(struct page *page, FILE *stream)
{
	page->markup = stream;
	page->data.stream = fopencookie(stream, "w",
					(cookie_io_functions_t){ .write = write_data });
	return page->data.stream ? 0 : -ENOMEM;
}

int page_close(struct page *page)
{
	return fclose(TAKE(page->data.stream)) ? -ENOMEM : 0;
}

void page_begin_block(struct page *page, const char *name)
{
	fprintf(page->markup, "<script type=\"text/plain\" class=\"%s\">", name);
	page->data.needs_comma = false;
}

void page_end_block(struct page *page)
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

void page_begin_about(struct page *page, const char *kind, uint64_t origin,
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

void page_end_about(struct page *page)
{
	json_end_object(&page->data);
	page_end_block(page);
	fputs("</body>\n</html>\n", page->markup);
}
