// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/html/page.h"

#include <inttypes.h>

#include "util/cleanup.h"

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

/* In JSON a '<' can only be in a string, where it has another spelling. */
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
	page->data = fopencookie(stream, "w", (cookie_io_functions_t){ .write = write_data });
	return page->data ? 0 : -ENOMEM;
}

int page_close(struct page *page)
{
	return fclose(TAKE(page->data)) ? -ENOMEM : 0;
}

void page_begin_block(struct page *page, const char *name)
{
	fprintf(page->markup, "<script type=\"text/plain\" class=\"%s\">", name);
}

void page_end_block(struct page *page)
{
	fflush(page->data);
	fputs("</script>\n", page->markup);
}

static void write_counters(const struct tapline_tally *tally, FILE *out)
{
	static const char *const names[] = {
		[TAPLINE_TALLY_HITS] = "hits",	       [TAPLINE_TALLY_FILTERED] = "filtered",
		[TAPLINE_TALLY_RECORDED] = "recorded", [TAPLINE_TALLY_LOST] = "lost",
		[TAPLINE_TALLY_FAULTS] = "faults",
	};

	putc('[', out);
	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		fputs(i ? ",{\"probe\":" : "{\"probe\":", out);
		tapline_print_json(tapline_tally_text(tally, i, TAPLINE_TALLY_PROBE), out);
		fputs(",\"event\":", out);
		tapline_print_json(tapline_tally_text(tally, i, TAPLINE_TALLY_EVENT), out);
		for (size_t which = 0; which < ARRAY_SIZE(names); which++)
			fprintf(out, ",\"%s\":%" PRIu64, names[which],
				tapline_tally_number(tally, i, which));
		putc('}', out);
	}
	putc(']', out);
}

void page_begin_about(struct page *page, const char *kind, uint64_t origin,
		      const struct manifest *machine, const struct tapline_tally *tally)
{
	FILE *out = page->data;

	page_begin_block(page, "about");
	fprintf(out, "{\"kind\":\"%s\",\"origin\":\"%" PRIu64 "\",\"facts\":[", kind, origin);
	for (size_t i = 0; i < machine->fact_count; i++) {
		fputs(i ? ",[" : "[", out);
		tapline_print_json(machine->facts[i].key, out);
		putc(',', out);
		tapline_print_json(machine->facts[i].value, out);
		putc(']', out);
	}
	fputs("],\"counters\":", out);
	if (tally)
		write_counters(tally, out);
	else
		fputs("null", out);
}

void page_end_about(struct page *page)
{
	putc('}', page->data);
	page_end_block(page);
	fputs("</body>\n</html>\n", page->markup);
}
