// SPDX-License-Identifier: LGPL-2.1-or-later
#include "stat/result.h"

#include <search.h>

#include "compile/layout.h"
#include "session/event.h"
#include "user/stacks.h"
#include "util/cleanup.h"
#include "util/order.h"

static struct row *row_create(const struct schema *schema)
{
	struct row *row = calloc(1, sizeof(*row) + schema->count * sizeof(union cell));

	if (row)
		row->schema = schema;
	return row;
}

void row_destroy(struct row *row)
{
	for (size_t i = 0; row && i < row->schema->count; i++) {
		if (role_is_measure(row->schema->columns[i].role))
			measure_release(&row->cells[i].measure);
		else
			free(row->cells[i].value.bytes);
	}
	free(row);
}

static int value_set(struct cell_value *cell, struct cell_value value)
{
	char *copy = value.size ? malloc(value.size) : NULL;

	if (value.size && !copy)
		return -ENOMEM;
	if (copy)
		memcpy(copy, value.bytes, value.size);
	free(cell->bytes);
	*cell = value;
	cell->bytes = copy;
	return 0;
}

struct row *row_create_like(const struct row *like)
{
	struct row *row = row_create(like->schema);

	for (size_t i = 0; row && i < like->schema->key_count; i++)
		if (value_set(&row->cells[i].value, like->cells[i].value))
			row_destroy(TAKE(row));
	return row;
}

int row_add(struct row *total, const struct row *more)
{
	const struct schema *schema = total->schema;
	bool is_later = more->stamp && more->stamp >= total->stamp;
	int err = 0;

	total->count += more->count;
	if (is_later)
		total->stamp = more->stamp;
	for (size_t i = schema->key_count; !err && i < schema->count; i++) {
		if (role_is_measure(schema->columns[i].role))
			err = measure_add(&total->cells[i].measure, &more->cells[i].measure);
		else if (is_later)
			err = value_set(&total->cells[i].value, more->cells[i].value);
	}
	return err;
}

static int compare_values(const struct field *field, const struct cell_value *a,
			  const struct cell_value *b)
{
	size_t shared = a->size < b->size ? a->size : b->size;

	if (a->fault != b->fault)
		return ORDER(a->fault, b->fault);
	if (field->format == FIELD_IP4)
		return ORDER(__builtin_bswap32(a->word), __builtin_bswap32(b->word));
	if (!field_is_ref(field))
		return field_is_signed(field) ? ORDER((int64_t)a->word, (int64_t)b->word) :
						ORDER(a->word, b->word);
	return (shared ? memcmp(a->bytes, b->bytes, shared) : 0) ?:
		       ORDER(a->size, b->size)			 ?:
								   ORDER(a->cut, b->cut);
}

static int compare_keys(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < a->schema->key_count; i++)
		order = compare_values(&a->schema->columns[i].field, &a->cells[i].value,
				       &b->cells[i].value);
	return order;
}

static int compare_means(const struct measure *a, const struct measure *b)
{
	return ORDER((long double)a->sum / a->count, (long double)b->sum / b->count);
}

/* A cell with no value is less than any other. */
static int compare_cells(const struct order *order, const union cell *a, const union cell *b)
{
	const struct measure *x = &a->measure, *y = &b->measure;

	if (role_is_measure(order->column->role) && (!x->count || !y->count))
		return ORDER(x->count, y->count);
	switch (order->column->role) {
	case ROLE_SUM:
		return ORDER(x->sum, y->sum);
	case ROLE_MIN:
		return ORDER(x->min, y->min);
	case ROLE_MAX:
		return ORDER(x->max, y->max);
	case ROLE_MEAN:
		return compare_means(x, y);
	case ROLE_HIST:
		return ORDER(measure_percentile(x, order->per_mille),
			     measure_percentile(y, order->per_mille));
	case ROLE_KEY:
	case ROLE_LAST:
	case ROLE_MATCH:
	case ROLE_COUNT:
		break;
	}
	return ORDER(b->value.fault, a->value.fault) ?:
		       compare_values(&order->column->field, &a->value, &b->value);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	const struct order *order = &a->schema->order;
	size_t index = order->column ? order->column - a->schema->columns : 0;
	int rank = order->column ? compare_cells(order, &b->cells[index], &a->cells[index]) : 0;

	return rank ?: ORDER(b->count, a->count) ?: compare_keys(a, b);
}

void result_sort(struct tapline_result *result)
{
	if (result->row_count)
		qsort(result->rows, result->row_count, sizeof(struct row *), compare_ranks);
}

int result_take_top(const struct tapline_result *result, struct tapline_result *top)
{
	size_t most = result->schema->top;
	int err;

	*top = *result;
	if (!most || result->row_count <= most)
		return 0;
	top->row_count = most;
	top->rest_rows = result->row_count - most;
	top->rest = row_create(result->schema);
	err = top->rest ? 0 : -ENOMEM;
	for (size_t i = most; !err && i < result->row_count; i++)
		err = row_add(top->rest, result->rows[i]);
	return err;
}

/* Takes the row over, whatever happens. */
static int absorb(struct tapline_result *result, struct row *row)
{
	struct row **found = row ? tsearch(row, &result->index, compare_keys) : NULL;
	struct row **slot;
	int err = -ENOMEM;

	if (found && *found != row) {
		err = row_add(*found, row);
	} else if (found) {
		slot = APPEND(result->rows, result->row_count);
		if (slot) {
			*slot = row;
			return 0;
		}
		tdelete(row, &result->index, compare_keys);
	}
	row_destroy(row);
	return err;
}

struct tapline_result *result_create(const struct schema *schema)
{
	struct tapline_result *result = calloc(1, sizeof(*result));

	if (!result)
		return NULL;
	result->schema = schema;
	if (!schema->key_count && absorb(result, row_create(schema)))
		tapline_result_destroy(TAKE(result));
	return result;
}

static void destroy_node(void *row)
{
	row_destroy(row);
}

void tapline_result_destroy(struct tapline_result *result)
{
	if (!result)
		return;
	tdestroy(result->index, destroy_node);
	free(result->rows);
	free(result);
}

static int decode_value(const struct schema *schema, size_t index, const __u64 *words,
			uint64_t marks, struct cell_value *cell)
{
	const struct tapline_column *column = &schema->spec.columns[index];
	const struct field *field = &schema->columns[index].field;
	char shown[TAPLINE_STAT_MAX_ROOM];
	struct cell_value value = { .fault = marks & TAPLINE_MARK_FAULT(index),
				    .cut = marks & TAPLINE_MARK_CUT(index) };

	words += schema->layout.columns[index].at;
	value.bytes = (char *)words;
	switch (column->kind) {
	case TAPLINE_VALUE_WORD:
		value.word = *words;
		break;
	case TAPLINE_VALUE_STRING:
		value.size = strnlen(value.bytes, column->size);
		break;
	case TAPLINE_VALUE_BYTES:
		value.bytes += sizeof(*words);
		value.size = *words < column->size ? *words : column->size;
		break;
	default:
		while (value.size < column->size && words[value.size / sizeof(*words)])
			value.size += sizeof(*words);
	}
	/* Structs that differ only in their padding are one key. */
	if (field->format == FIELD_STRUCT && value.size == field->extent) {
		layout_copy_shown(field, value.bytes, memset(shown, 0, value.size));
		value.bytes = shown;
	}
	return value_set(cell, value);
}

static const __u64 *latest_block(const struct tapline_stat_layout *layout, const __u64 *words)
{
	const __u64 *latest = words + layout->last_at;

	for (size_t level = 1; level < TAPLINE_LEVELS; level++) {
		const __u64 *block = words + layout->last_at + level * layout->last_words;

		if (block[TAPLINE_LAST_STAMP] > latest[TAPLINE_LAST_STAMP])
			latest = block;
	}
	return latest;
}

static int decode_cell(struct row *row, size_t index, const __u64 *words)
{
	const struct schema *schema = row->schema;
	union cell *cell = &row->cells[index];

	switch (schema->columns[index].role) {
	case ROLE_KEY:
		words += TAPLINE_ROW_KEY;
		return decode_value(schema, index, words, words[0], &cell->value);
	case ROLE_LAST:
		words = latest_block(&schema->layout, words);
		row->stamp = words[TAPLINE_LAST_STAMP];
		return decode_value(schema, index, words, words[TAPLINE_LAST_MARKS], &cell->value);
	default:
		words += schema->layout.columns[index].at;
		return measure_decode((const struct tapline_measure *)words,
				      &schema->spec.columns[index], row->count, &cell->measure);
	}
}

/* Rows of different processes then become one. A span's start may be from any earlier interval. */
static void resolve_stack(const struct tapline_result *result, const struct column *column,
			  struct cell_value *stack)
{
	struct period period = { result->schema->spec.spans ? 0 : result->from, result->to };

	stack->size = sizeof(uint64_t) *
		      user_stacks_resolve(column->user_stacks, (uint64_t *)stack->bytes,
					  stack->size / sizeof(uint64_t), period, &stack->cut);
}

int result_add_raw(struct tapline_result *result, const __u64 *words)
{
	struct row *row;

	if (!words[TAPLINE_ROW_COUNT])
		return 0;
	row = row_create(result->schema);
	if (row)
		row->count = words[TAPLINE_ROW_COUNT];
	for (size_t i = 0; row && i < result->schema->count; i++) {
		if (decode_cell(row, i, words))
			row_destroy(TAKE(row));
		else if (result->schema->columns[i].user_stacks)
			resolve_stack(result, &result->schema->columns[i], &row->cells[i].value);
	}
	return absorb(result, row);
}

int tapline_result_add(struct tapline_result *total, const struct tapline_result *later)
{
	if (total->schema != later->schema || total == later)
		return -EINVAL;
	total->to = later->to;
	total->open_spans = later->open_spans;
	for (size_t i = 0; i < TAPLINE_STAT_EVENT_COUNT; i++)
		total->events[i] += later->events[i];
	for (size_t i = 0; i < TAPLINE_LOSS_COUNT; i++)
		total->lost[i] += later->lost[i];
	for (size_t i = 0; i < later->row_count; i++) {
		struct row *copy = row_create_like(later->rows[i]);

		if (copy && row_add(copy, later->rows[i]))
			row_destroy(TAKE(copy));
		if (absorb(total, copy))
			return -ENOMEM;
	}
	result_sort(total);
	return 0;
}
