// SPDX-License-Identifier: LGPL-2.1-or-later
/* The page of a stat. Each result is a block: a line with its times and losses, then its rows. */
#include <time.h>

#include "format/format.h"
#include "format/html/page.h"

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
		json_bool(json, "stack", schema->columns[i].field.format == FIELD_STACK);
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
