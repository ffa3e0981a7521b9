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
static_assert(sizeof(struct task_struct) <= 0xffff);

enum key_shape {
	NO_KEY,
	FRAME_KEY, /* a word of the frame */
	TASK_KEY, /* the pid or the tid, as the task itself has it */
	WORD_KEY,
	COMM_KEY,
	ANY_KEY,
	KEY_SHAPES
};

enum value_shape {
	NO_VALUE,
	ONE_MEASURE, /* of a word of the frame */
	LAST_WORDS, /* of the frame, and the time */
	ANY_VALUES,
	VALUE_SHAPES
};

static __always_inline u64 extend(const struct input *input, u64 word)
{
	return ((word & input->mask) ^ input->sign) - input->sign;
}

static __always_inline u64 read_simple(const struct plan *plan, const struct input *input,
				       const u64 *frame)
{
	return extend(input, simple_value(plan, input->code, input->index, frame));
}

static __always_inline u64 read_value(const struct plan *plan, const struct input *input,
				      const u64 *frame)
{
	if (input->code == TAPLINE_OP_TIME)
		return extend(input, ktime_get_mono_fast_ns());
	return read_simple(plan, input, frame);
}

/* The kernel pads a name with zeros. Where it has not, the reader merges the rows. */
static __always_inline void put_comm(u64 *to)
{
	__builtin_memcpy(&to[0], current->comm, sizeof(u64));
	__builtin_memcpy(&to[1], current->comm + sizeof(u64), sizeof(u64));
}

/* Returns how many words it has. */
static __always_inline unsigned int put_key(const struct plan *plan, const struct feed *feed,
					    const u64 *frame, enum key_shape shape, u64 *key)
{
	key[0] = 0;
	switch (shape) {
	case NO_KEY:
		return 1;
	case FRAME_KEY:
		key[1] = extend(feed->inputs, frame[feed->inputs->index]);
		return 2;
	case TASK_KEY:
		key[1] = *(const u32 *)((const char *)current + feed->inputs->index);
		return 2;
	case WORD_KEY:
		key[1] = read_simple(plan, feed->inputs, frame);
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
			key[input->gauge.at] = read_value(plan, input, frame);
	}
	return feed->stats->layout.key_words;
}

/* Where no column is the time, stamp_at names the stamp itself. */
static __always_inline void stamp_lasts(const struct feed *feed, u64 *block)
{
	u64 *column = &block[feed->stamp_at];

	block[TAPLINE_LAST_MARKS] = 0;
	*column = likely(feed->stamp_at) ? ktime_get_mono_fast_ns() : clock_now();
	block[TAPLINE_LAST_STAMP] = *column;
}

static __always_inline void put_last_words(const struct feed *feed, const u64 *frame, u64 *block)
{
	for (const struct input *input = feed->lasts; input < feed->end; input++)
		block[input->gauge.at] = extend(input, frame[input->index]);
	hit_begin_call();
	stamp_lasts(feed, block);
	hit_end_call();
}

static __always_inline void put_any_values(const struct plan *plan, const struct feed *feed,
					   const u64 *frame, unsigned int level, u64 *row)
{
	u64 *block = row + feed->last_at + level * feed->last_words;
	const struct input *input = feed->measures;

	for (; input < feed->lasts; input++)
		gauge_add(&input->gauge, row, read_value(plan, input, frame));
	for (; input < feed->end; input++)
		block[input->gauge.at] = read_value(plan, input, frame);
	if (feed->last_words)
		stamp_lasts(feed, block);
}

/* Only ANY_VALUES is for a hit that came through hit_enter(); the other shapes are at level 0. */
static __always_inline void update_row(const struct plan *plan, const struct feed *feed,
				       const u64 *frame, unsigned int level, enum value_shape shape,
				       u64 *row)
{
	const struct input *measure = feed->measures;

	word_increment(&row[TAPLINE_ROW_COUNT]);
	plan_count(plan, recorded);
	if (shape == ONE_MEASURE)
		gauge_add(&measure->gauge, row, extend(measure, frame[measure->index]));
	else if (shape == LAST_WORDS)
		put_last_words(feed, frame, row + feed->last_at);
	else if (shape == ANY_VALUES)
		put_any_values(plan, feed, frame, level, row);
}

static __always_inline void add_hit(const struct plan *plan, const u64 *frame, unsigned int level,
				    enum key_shape keys, enum value_shape values)
{
	const struct feed *feed = plan->sink_data;
	struct table *table = feed_table(feed);
	u64 key[KEY_WORDS_MAX];
	u64 *row = table_claim(table, key, put_key(plan, feed, frame, keys, key), level);

	if (likely(row))
		update_row(plan, feed, frame, level, values, row);
	else
		count_overflow(plan, table);
	feed_leave_table();
}

/* At any level, and free to call the clock. */
static __always_inline void add_carefully(const struct plan *plan, const u64 *frame,
					  enum key_shape keys)
{
	int level = hit_enter(plan);

	if (level < 0)
		return;
	if (plan_wants_current(plan))
		add_hit(plan, frame, level, keys, ANY_VALUES);
	else
		plan_count(plan, filtered);
	hit_leave(level);
}

#define DEFINE_CAREFUL(name, keys)                                                               \
	static noinline void name(const struct tap *tap, const u64 *frame, unsigned long caller) \
	{                                                                                        \
		add_carefully(plan_of(tap), frame, keys);                                        \
	}

DEFINE_CAREFUL(add_by_any_key, ANY_KEY)

/* The outermost hit of a key that is in its first slot. It saves few registers. */
static __always_inline void add_quickly(const struct tap *tap, const u64 *frame,
					unsigned long caller, enum key_shape keys,
					enum value_shape values, tap_handler *search)
{
	const struct plan *plan = plan_of(tap);
	const struct feed *feed = plan->sink_data;
	u64 key[1 + COMM_WORDS];
	struct table *table;
	u64 *row;

	if (unlikely(!plan_wants_current(plan))) {
		plan_count(plan, filtered);
		return;
	}
	if (!hit_enter_outermost()) {
		add_by_any_key(tap, frame, caller);
		return;
	}
	table = feed_table(feed);
	if (!table_peek(table, key, put_key(plan, feed, frame, keys, key), &row)) {
		search(tap, frame, caller);
		return;
	}
	update_row(plan, feed, frame, 0, values, row);
	feed_leave_table();
	hit_leave_outermost();
}

#define DEFINE_QUICK(name, keys, values)                                                \
	static noinline void name##_search(const struct tap *tap, const u64 *frame,     \
					   unsigned long caller)                        \
	{                                                                               \
		add_hit(plan_of(tap), frame, 0, keys, values);                          \
		hit_leave_outermost();                                                  \
	}                                                                               \
	static void name(const struct tap *tap, const u64 *frame, unsigned long caller) \
	{                                                                               \
		add_quickly(tap, frame, caller, keys, values, name##_search);           \
	}

#define DEFINE_HANDLERS(name, keys)                     \
	DEFINE_QUICK(count_##name, keys, NO_VALUE)      \
	DEFINE_QUICK(measure_##name, keys, ONE_MEASURE) \
	DEFINE_QUICK(last_##name, keys, LAST_WORDS)     \
	DEFINE_CAREFUL(add_##name, keys)

/* By value shape. */
#define HANDLERS(name) count_##name, measure_##name, last_##name, add_##name

DEFINE_HANDLERS(without_key, NO_KEY)
DEFINE_HANDLERS(by_frame_word, FRAME_KEY)
DEFINE_HANDLERS(by_task, TASK_KEY)
DEFINE_HANDLERS(by_word, WORD_KEY)
DEFINE_HANDLERS(by_comm, COMM_KEY)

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
	if (op->code == TAPLINE_OP_PID)
		input->index = offsetof(struct task_struct, tgid);
	if (op->code == TAPLINE_OP_TID)
		input->index = offsetof(struct task_struct, pid);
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
		if (!describe_input(plan, i, feed->end))
			return false;
		if (spec->columns[i].flags & TAPLINE_COLUMN_STAMP && !feed->stamp_at &&
		    feed->end->code == TAPLINE_OP_TIME)
			feed->stamp_at = feed->end->gauge.at;
		else
			feed->end++;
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

static enum key_shape key_shape_of(const struct feed *feed, const struct scope *scope)
{
	const struct input *key = feed->inputs;

	if (feed->measures == key)
		return NO_KEY;
	if (feed->measures > key + 1)
		return ANY_KEY;
	if (key->code == TAPLINE_OP_COMM)
		return COMM_KEY;
	if (key->code == OP_FRAME)
		return FRAME_KEY;
	/* These numbers are never negative, so a type of 32 bits or more leaves them as they are. */
	if ((key->code == TAPLINE_OP_PID || key->code == TAPLINE_OP_TID) && !scope->namespace &&
	    key->mask >= ~0U)
		return TASK_KEY;
	return op_is_simple(key->code) ? WORD_KEY : ANY_KEY;
}

static enum value_shape value_shape_of(const struct feed *feed)
{
	for (const struct input *input = feed->measures; input < feed->end; input++)
		if (input->code != OP_FRAME)
			return ANY_VALUES;
	if (feed->measures == feed->lasts)
		return feed->last_words ? LAST_WORDS : NO_VALUE;
	return feed->measures + 1 == feed->lasts && !feed->last_words ? ONE_MEASURE : ANY_VALUES;
}

tap_handler *stat_specialize(struct plan *plan)
{
	static tap_handler *const handlers[KEY_SHAPES][VALUE_SHAPES] = {
		[NO_KEY] = { HANDLERS(without_key) },
		[FRAME_KEY] = { HANDLERS(by_frame_word) },
		[TASK_KEY] = { HANDLERS(by_task) },
		[WORD_KEY] = { HANDLERS(by_word) },
		[COMM_KEY] = { HANDLERS(by_comm) },
		[ANY_KEY] = { add_by_any_key, add_by_any_key, add_by_any_key, add_by_any_key },
	};
	const struct feed *feed = plan->sink_data;

	if (feed->stats->spec.spans || feed->stats->layout.key_words > KEY_WORDS_MAX ||
	    !describe_feed(plan))
		return NULL;
	return handlers[key_shape_of(feed, plan->scope)][value_shape_of(feed)];
}
