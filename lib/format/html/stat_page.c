// SPDX-License-Identifier: LGPL-2.1-or-later
/* stat's results as a page. Each is a block: a line with its times and losses, then its JSON. */
#include <inttypes.h>
#include <time.h>

#include "format/html/page.h"
#include "stat/result.h"
#include "util/cleanup.h"
#include "util/units.h"

static int write_result(struct page *page, const char *name, const struct tapline_result *result)
{
	const char *separator = "";
	int failure;

	page_begin_block(page, name);
	fprintf(page->data, "{\"from\":%" PRIu64 ",\"to\":%" PRIu64 ",\"lost\":{", result->from,
		result->to);
	for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++) {
		if (!result->lost[cause])
			continue;
		fprintf(page->data, "%s\"%s\":%" PRIu64, separator, tapline_loss_name(cause),
			result->lost[cause]);
		separator = ",";
	}
	fputs("}}\n", page->data);
	failure = tapline_result_print(result, TAPLINE_RESULT_JSON, page->data);
	page_end_block(page);
	return failure;
}

int tapline_page_add_interval(const struct tapline_result *result, FILE *stream)
{
	struct page page;
	int failure = page_open(&page, stream);

	if (failure)
		return failure;
	failure = write_result(&page, "interval", result);
	return page_close(&page) ?: failure;
}

static void write_columns(const struct schema *schema, FILE *out)
{
	fputs(",\"columns\":[", out);
	for (size_t i = 0; i < schema->count; i++) {
		const struct column *column = &schema->columns[i];

		fprintf(out, "%s{\"role\":\"%s\",\"label\":", i ? "," : "",
			role_name(column->role));
		tapline_print_json(column->label, out);
		fprintf(out, ",\"duration\":%s}", column->unit == UNIT_DURATION ? "true" : "false");
	}
	putc(']', out);
}

int tapline_page_end(const struct tapline_result *total, const struct tapline_tally *tally,
		     FILE *stream)
{
	struct manifest machine = { .wall_start = time(NULL) * NS_PER_SECOND -
						  (total->to - total->from) };
	struct page page;
	int failure = page_open(&page, stream);

	if (failure)
		return failure;
	failure = manifest_describe_machine(&machine) ?: write_result(&page, "total", total);
	if (!failure) {
		page_begin_about(&page, "stat", total->from, &machine, tally);
		write_columns(total->schema, page.data);
		page_end_about(&page);
	}
	manifest_release(&machine);
	return page_close(&page) ?: failure;
}
