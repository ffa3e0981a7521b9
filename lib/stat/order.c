// SPDX-License-Identifier: LGPL-2.1-or-later
/* From the label of --sort to the column that it means. */
#include "stat/measure.h"
#include "stat/stat.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Whether those @length bytes name the column's role or, for a histogram, one of its percentiles. */
static bool names_role(const char *text, size_t length, const struct column *column,
		       struct order *order)
{
	for (size_t i = 0; column->role == ROLE_HIST && i < PERCENTILE_COUNT; i++) {
		if (length && text[0] == 'p' &&
		    is_word(text + 1, length - 1, percentiles[i].name)) {
			order->per_mille = percentiles[i].per_mille;
			return true;
		}
	}
	return is_word(text, length, role_name(column->role));
}

/* The ways to name a column. The first that fits any column is taken. */
enum naming {
	NAMING_KEY, /* comm */
	NAMING_ROLE, /* sum, or sum:$retval */
	NAMING_LABEL, /* $retval */
};

static bool names_column(const char *text, enum naming naming, const struct column *column,
			 struct order *order)
{
	size_t length = strcspn(text, ":");

	*order = (struct order){ column, 1000 };
	switch (naming) {
	case NAMING_KEY:
		return column->role == ROLE_KEY && !strcmp(text, column->label);
	case NAMING_ROLE:
		return names_role(text, length, column, order) &&
		       (!text[length] || !strcmp(text + length + 1, column->label));
	case NAMING_LABEL:
		break;
	}
	return !strcmp(text, column->label);
}

static int refuse_label(const struct schema *schema, const char *label, const char *problem,
			struct tapline_error **error)
{
	AUTO_FREE char *choices = NULL;
	struct text text;

	if (!text_open(&text))
		return error_no_memory(error);
	for (size_t i = 0; i < schema->count; i++)
		fprintf(text.stream, ", %s:%s", role_name(schema->columns[i].role),
			schema->columns[i].label);
	choices = text_close(&text);
	if (!choices)
		return error_no_memory(error);
	return error_usage(error, -EINVAL, "--sort \"%s\" names %s; the choices are count%s", label,
			   problem, choices);
}

int order_choose(struct schema *schema, const char *label, struct tapline_error **error)
{
	if (!label || !strcmp(label, "count"))
		return 0;
	for (enum naming naming = NAMING_KEY; naming <= NAMING_LABEL; naming++) {
		for (size_t i = 0; i < schema->count; i++) {
			struct order order;

			if (!names_column(label, naming, &schema->columns[i], &order))
				continue;
			if (schema->order.column)
				return refuse_label(schema, label, "several columns", error);
			schema->order = order;
		}
		if (schema->order.column)
			return 0;
	}
	return refuse_label(schema, label, "no key or statistic", error);
}
