// SPDX-License-Identifier: GPL-2.0
/*
 * Statistics of values that need no reading of memory, straight from the frame into a row. Context:
 * see tap_handler.
 */
#include "clock.h"
#include "stat/stats.h"

#define KEY_WORDS_MAX 12
#define COMM_WORDS 2

static_assert(sizeof(((struct task_struct *)NULL)->comm) >= COMM_WORDS * sizeof(u64));

enum key_shape {
	NO_KEY,
	WORD_KEY,
	COMM_KEY,
	ANY_KEY,
	KEY_SHAPES
};

enum value_shape {
	NO_VALUE,
	ONE_MEASURE, /* of a word of the frame */
	ANY_VALUES,
	VALUE_SHAPES
};

static __always_inline u64 extend(const struct input *input, u64 word)
{
	return ((word & input->mask) ^ input->sign) - input->sign;
}

static __always_inline u64 read_simple(const struct plan *plan, const struct input *input,
				       const u64 *frame, unsigned long caller)
{
	return extend(input, simple_value(plan, input->code, input->index, frame, caller));
}

static __always_inline u64 read_value(const struct plan *plan, const struct input *input,
				      const u64 *frame, unsigned long caller)
{
	if (input->code == TAPLINE_OP_TIME)
		return extend(input, ktime_get_mono_fast_ns());
	return read_simple(plan, input, frame, caller);
}

/* The kernel pads a name with zeros. Where it has not, the reader merges the rows. */
static __always_inline void put_comm(u64 *to)
{
	__builtin_memcpy(&to[0], current->comm, sizeof(u64));
	__builtin_memcpy(&to[1], current->comm + sizeof(u64), sizeof(u64));
}

/* Returns how many words it has. */
static __always_inline unsigned int put_key(const struct plan *plan, const struct feed *feed,
					    const u64 *frame, unsigned long caller,
					    enum key_shape shape, u64 *key)
{
	key[0] = 0;
	switch (shape) {
	case NO_KEY:
		return 1;
	case WORD_KEY:
		key[1] = read_simple(plan, feed->inputs, frame, caller);
		return 2;
	case COMM_KEY:
		put_comm(&key[1]);
		return 1 + COMM_WORDS;
	default:
		break;
	}
	for (const struct input *input = feed->inputs; input < feed->measures; input++) {
		if (input->code == TAPLINE_OP_COMM)
			put_comm(&key[input->gauge.at]);
		else if (input->code == TAPLINE_OP_CONSTANT)
			key[input->gauge.at] = feed->tag;
		else
			key[input->gauge.at] = read_value(plan, input, frame, caller);
	}
	return feed->stats->layout.key_words;
}

static __always_inline void read_lasts(const struct plan *plan, const struct feed *feed,
				       const u64 *frame, unsigned long caller, u64 *block)
{
	for (const struct input *input = feed->lasts; input < feed->end; input++)
		block[input->gauge.at] = read_value(plan, input, frame, caller);
	block[TAPLINE_LAST_MARKS] = 0;
	block[TAPLINE_LAST_STAMP] = feed->stamp_at ? block[feed->stamp_at] : clock_now();
}

static __always_inline void update_row(const struct plan *plan, const struct feed *feed,
				       const u64 *frame, unsigned long caller, unsigned int level,
				       enum value_shape shape, u64 *row)
{
	const struct input *input = feed->measures;

	word_increment(&row[TAPLINE_ROW_COUNT]);
	plan_count(plan, recorded);
	if (shape == ONE_MEASURE)
		gauge_add(&input->gauge, row, extend(input, frame[input->index]));
	if (shape != ANY_VALUES)
		return;
	for (; input < feed->lasts; input++)
		gauge_add(&input->gauge, row, read_value(plan, input, frame, caller));
	if (feed->last_words)
		read_lasts(plan, feed, frame, caller,
			   row + feed->last_at + level * feed->last_words);
}

static __always_inline void add_hit(const struct plan *plan, const u64 *frame, unsigned long caller,
				    unsigned int level, enum key_shape keys,
				    enum value_shape values)
{
	const struct feed *feed = plan->sink_data;
	struct table *table = feed_table(feed);
	u64 key[KEY_WORDS_MAX];
	u64 *row = table_claim(table, key, put_key(plan, feed, frame, caller, keys, key), level);

	if (likely(row))
		update_row(plan, feed, frame, caller, level, values, row);
	else
		count_overflow(plan, table);
	feed_leave_table();
}

/* At any level, and free to call the clock. */
static __always_inline void add_carefully(const struct plan *plan, const u64 *frame,
					  unsigned long caller, enum key_shape keys)
{
	int level = hit_enter(plan);

	if (level < 0)
		return;
	if (plan_wants_current(plan))
		add_hit(plan, frame, caller, level, keys, ANY_VALUES);
	else
		plan_count(plan, filtered);
	hit_leave(level);
}

#define DEFINE_CAREFUL(name, keys)                                                               \
	static noinline void name(const struct tap *tap, const u64 *frame, unsigned long caller) \
	{                                                                                        \
		add_carefully(plan_of(tap), frame, caller, keys);                                \
	}

DEFINE_CAREFUL(add_without_key, NO_KEY)
DEFINE_CAREFUL(add_by_word, WORD_KEY)
DEFINE_CAREFUL(add_by_comm, COMM_KEY)
DEFINE_CAREFUL(add_by_any_key, ANY_KEY)

/* The outermost hit of a key that has a row. It calls nothing, and so saves few registers. */
static __always_inline void add_quickly(const struct tap *tap, const u64 *frame,
					unsigned long caller, enum key_shape keys,
					enum value_shape values, tap_handler *add_new_key)
{
	const struct plan *plan = plan_of(tap);
	const struct feed *feed = plan->sink_data;
	u64 key[1 + COMM_WORDS];
	u64 *row;

	if (unlikely(!plan_wants_current(plan))) {
		plan_count(plan, filtered);
		return;
	}
	if (!hit_enter_outermost()) {
		add_by_any_key(tap, frame, caller);
		return;
	}
	row = table_find(feed_table(feed), key, put_key(plan, feed, frame, caller, keys, key));
	if (unlikely(!row)) {
		add_new_key(tap, frame, caller);
		return;
	}
	update_row(plan, feed, frame, caller, 0, values, row);
	feed_leave_table();
	hit_leave_outermost();
}

#define DEFINE_QUICK(name, keys, values)                                                \
	static noinline void name##_new(const struct tap *tap, const u64 *frame,        \
					unsigned long caller)                           \
	{                                                                               \
		add_hit(plan_of(tap), frame, caller, 0, keys, values);                  \
		hit_leave_outermost();                                                  \
	}                                                                               \
	static void name(const struct tap *tap, const u64 *frame, unsigned long caller) \
	{                                                                               \
		add_quickly(tap, frame, caller, keys, values, name##_new);              \
	}

DEFINE_QUICK(count_without_key, NO_KEY, NO_VALUE)
DEFINE_QUICK(count_by_word, WORD_KEY, NO_VALUE)
DEFINE_QUICK(count_by_comm, COMM_KEY, NO_VALUE)
DEFINE_QUICK(measure_without_key, NO_KEY, ONE_MEASURE)
DEFINE_QUICK(measure_by_word, WORD_KEY, ONE_MEASURE)
DEFINE_QUICK(measure_by_comm, COMM_KEY, ONE_MEASURE)

static bool is_comm(const struct tapline_value *field, const struct tapline_op *op,
		    const struct tapline_column *column)
{
	return op->code == TAPLINE_OP_COMM && field->kind == TAPLINE_VALUE_STRING &&
	       !field->flags && field->length == COMM_WORDS * sizeof(u64) &&
	       column->size == field->length && column->role == TAPLINE_COLUMN_KEY;
}

/* False if the column is not that simple. */
static bool describe_input(const struct plan *plan, unsigned int index, struct input *input)
{
	const struct feed *feed = plan->sink_data;
	const struct tapline_column *column = &feed->stats->spec.columns[index];
	const struct tapline_value *field;
	const struct tapline_op *op;

	input->gauge = gauge_of(column, feed->stats->layout.columns[index].at);
	if (column->source == TAPLINE_FROM_TAG) {
		input->code = TAPLINE_OP_CONSTANT;
		return true;
	}
	field = &plan->fields[feed->fields[index]];
	if (field->op_count != 1)
		return false;
	op = &plan->ops[field->first_op];
	input->code = op->code;
	input->index = op->index;
	if (field->kind != TAPLINE_VALUE_WORD)
		return is_comm(field, op, column);
	input->mask = ~0ULL >> (64 - 8 * field->length);
	input->sign = field->flags & TAPLINE_VALUE_SIGNED ? input->mask ^ input->mask >> 1 : 0;
	return op_is_simple(op->code) || op->code == TAPLINE_OP_TIME;
}

/* Appends the inputs of one role. */
static bool describe_inputs(const struct plan *plan, enum tapline_column_role role)
{
	struct feed *feed = plan->sink_data;
	const struct tapline_stat_spec *spec = &feed->stats->spec;

	for (unsigned int i = 0; i < spec->column_count; i++) {
		if (spec->columns[i].role != role)
			continue;
		if (spec->columns[i].flags & TAPLINE_COLUMN_STAMP)
			feed->stamp_at = feed->stats->layout.columns[i].at;
		if (!describe_input(plan, i, feed->end++))
			return false;
	}
	return true;
}

static bool describe_feed(const struct plan *plan)
{
	struct feed *feed = plan->sink_data;
	bool is_simple;

	feed->last_at = feed->stats->layout.last_at;
	feed->last_words = feed->stats->layout.last_words;
	feed->end = feed->inputs;
	is_simple = describe_inputs(plan, TAPLINE_COLUMN_KEY);
	feed->measures = feed->end;
	is_simple &= describe_inputs(plan, TAPLINE_COLUMN_MEASURE);
	is_simple &= describe_inputs(plan, TAPLINE_COLUMN_HISTOGRAM);
	feed->lasts = feed->end;
	return describe_inputs(plan, TAPLINE_COLUMN_LAST) && is_simple;
}

static enum key_shape key_shape_of(const struct feed *feed)
{
	if (feed->measures == feed->inputs)
		return NO_KEY;
	if (feed->measures > feed->inputs + 1)
		return ANY_KEY;
	if (feed->inputs->code == TAPLINE_OP_COMM)
		return COMM_KEY;
	return op_is_simple(feed->inputs->code) ? WORD_KEY : ANY_KEY;
}

static enum value_shape value_shape_of(const struct feed *feed)
{
	if (feed->measures == feed->end)
		return NO_VALUE;
	if (feed->lasts == feed->end && feed->measures + 1 == feed->end &&
	    feed->measures->code == OP_FRAME)
		return ONE_MEASURE;
	return ANY_VALUES;
}

tap_handler *stat_specialize(struct plan *plan)
{
	static tap_handler *const handlers[KEY_SHAPES][VALUE_SHAPES] = {
		[NO_KEY] = { count_without_key, measure_without_key, add_without_key },
		[WORD_KEY] = { count_by_word, measure_by_word, add_by_word },
		[COMM_KEY] = { count_by_comm, measure_by_comm, add_by_comm },
		[ANY_KEY] = { add_by_any_key, add_by_any_key, add_by_any_key },
	};
	const struct feed *feed = plan->sink_data;

	if (feed->stats->spec.spans || feed->stats->layout.key_words > KEY_WORDS_MAX ||
	    !describe_feed(plan))
		return NULL;
	return handlers[key_shape_of(feed)][value_shape_of(feed)];
}
