// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/result.h"

#include "stat/stat.h"
#include "util/cleanup.h"
#include "util/text.h"

static int check_folded(const struct schema *schema, struct tapline_error **error)
{
	size_t statistics = schema->count - schema->key_count;

	if (!schema->key_count)
		return error_usage(error, -EINVAL,
				   "folded stacks are made of keys; add one, such as --by stack");
	if (statistics > 1 || (statistics && schema->columns[schema->key_count].role != ROLE_SUM))
		return error_usage(error, -EINVAL,
				   "a folded stack has one number: the count, or a single --sum");
	return 0;
}

int tapline_stat_check_format(const struct tapline_stat *stat, enum tapline_result_format format,
			      struct tapline_error **error)
{
	return format == TAPLINE_RESULT_FOLDED ? check_folded(&stat->schema, error) : 0;
}

int tapline_result_print(const struct tapline_result *result, enum tapline_result_format format,
			 FILE *stream)
{
	/* A row does not say when in the interval its hits came. */
	result->schema->speller->live.from = result->from;
	result->schema->speller->live.to = result->to;
	switch (format) {
	case TAPLINE_RESULT_TEXT:
		return render_text(result, stream);
	case TAPLINE_RESULT_JSON:
		return render_json(result, stream);
	case TAPLINE_RESULT_OPENMETRICS:
		return render_openmetrics(result, stream);
	case TAPLINE_RESULT_FOLDED:
		return check_folded(result->schema, NULL) ? -EINVAL : render_folded(result, stream);
	default:
		return -EINVAL;
	}
}

const char *span_event_name(enum tapline_stat_event event)
{
	static const char *const names[TAPLINE_STAT_EVENT_COUNT] = {
		[TAPLINE_STAT_STARTED] = "started",	[TAPLINE_STAT_PAIRED] = "paired",
		[TAPLINE_STAT_RESTARTED] = "restarted", [TAPLINE_STAT_DISPLACED] = "displaced",
		[TAPLINE_STAT_UNPAIRED] = "unpaired",	[TAPLINE_STAT_UNMATCHABLE] = "unmatchable",
	};

	return names[event];
}

static int name_row(const struct row *row, void (*write_name)(const struct row *row, FILE *stream),
		    struct named_row *named)
{
	struct text name;

	if (text_open(&name))
		write_name(row, name.stream);
	named->name = text_close(&name);
	named->row = row_create_like(row);
	return named->name && named->row ? row_add(named->row, row) : -ENOMEM;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct named_row *)left)->name,
		      ((const struct named_row *)right)->name);
}

static int join_namesakes(struct named_rows *named)
{
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; i < named->count; i++) {
		struct named_row item = named->items[i];

		if (!kept || compare_names(&named->items[kept - 1], &item)) {
			named->items[kept++] = item;
			continue;
		}
		if (!err)
			err = row_add(named->items[kept - 1].row, item.row);
		free(item.name);
		row_destroy(item.row);
	}
	named->count = kept;
	return err;
}

int named_rows_make(const struct tapline_result *result,
		    void (*write_name)(const struct row *row, FILE *stream),
		    struct named_rows *named)
{
	*named = (struct named_rows){ calloc(result->row_count + 1, sizeof(*named->items)), 0 };
	if (!named->items)
		return -ENOMEM;
	for (size_t i = 0; i < result->row_count; i++)
		if (name_row(result->rows[i], write_name, &named->items[named->count++]))
			return -ENOMEM;
	qsort(named->items, named->count, sizeof(*named->items), compare_names);
	return join_namesakes(named);
}

void named_rows_release(struct named_rows *named)
{
	for (size_t i = 0; i < named->count; i++) {
		free(named->items[i].name);
		row_destroy(named->items[i].row);
	}
	free(named->items);
}
