// SPDX-License-Identifier: GPL-2.0
/* The quick path against the general runner, on random plans. */
#include <setjmp.h>
#include <stdarg.h>

#include "made_up_memory.h"
#include "compile/builder.h"
#include "records.h"
#include "run/quick.h"
#include "run/value.h"
#include "twins.h"

#include <cmocka.h>

#define PLANS 1500
#define HITS_FOR_EACH_SINK 24
#define ARG_WORDS 10
#define VALUE_MAX_OPS 256

#define PICK(...) \
	(((const u64[]){ __VA_ARGS__ })[draw(sizeof((const u64[]){ __VA_ARGS__ }) / sizeof(u64))])

static uint64_t seed;
static struct builder builder;
/* How often a value reads memory, in eighths. Some plans never do. */
static unsigned int appetite;

static struct {
	struct tapline_op ops[VALUE_MAX_OPS];
	size_t count;
} draft;

static unsigned int draw(unsigned int count)
{
	return next_random(&seed) % count;
}

static bool is_event(void)
{
	return builder.header.source == TAPLINE_SOURCE_EVENT;
}

static void add_op(enum tapline_opcode code, unsigned int size, unsigned int index, u64 operand)
{
	assert_true(draft.count < VALUE_MAX_OPS);
	draft.ops[draft.count++] = (struct tapline_op){ code, size, index, 0, operand };
}

static u64 draw_constant(void)
{
	return PICK(0, 1, 2, 3, 31, 63, 64, 0x80, 0xffff, 1ULL << 31, ~0U, 1ULL << 32, 1ULL << 63,
		    -1, -2, 0x123456789a);
}

static void add_argument(void)
{
	if (is_event()) {
		add_op(TAPLINE_OP_EVENT, 0, 0, 0);
		add_op(TAPLINE_OP_LOAD, 8, 0, 32ULL * draw(4));
	} else {
		add_op(TAPLINE_OP_ARG, 0, 1 + draw(draw(8) ? 4 : ARG_WORDS - 1), 0);
	}
}

static void add_address(unsigned int depth)
{
	if (depth && draw(2)) {
		add_address(depth - 1);
		add_op(draw(12) ? TAPLINE_OP_LOAD : TAPLINE_OP_LOAD_USER, 8, 0, 8ULL * draw(2));
	} else if (draw(8)) {
		add_argument();
	} else {
		add_op(TAPLINE_OP_PLACE, 0, draw(2), 0);
		if (draw(2))
			add_op(TAPLINE_OP_THIS_CPU, 0, 0, 0);
	}
}

static void add_leaf(void)
{
	if (draw(8) >= appetite) {
		add_argument();
	} else if (draw(3)) {
		add_address(2);
		add_op(TAPLINE_OP_LOAD, PICK(1, 2, 4, 8), 0, PICK(0, 8, 3, -8));
	} else if (!draw(6)) {
		add_op(TAPLINE_OP_TASK, 0, draw(TAPLINE_TASK_VALUE_COUNT), 0);
	} else if (draw(3)) {
		add_op(PICK(TAPLINE_OP_PID, TAPLINE_OP_TID, TAPLINE_OP_CPU, TAPLINE_OP_TIME,
			    is_event() ? TAPLINE_OP_CURRENT : TAPLINE_OP_CALLER),
		       0, 0, 0);
	} else {
		add_op(is_event() ? TAPLINE_OP_EVENT : TAPLINE_OP_CURRENT, 0, 0, 0);
		add_op(TAPLINE_OP_LOAD, PICK(1, 2, 4, 8), 0, draw(TWINS_EVENT_SIZE + 8));
	}
}

static void add_integer(unsigned int depth)
{
	unsigned int first_bit = draw(2) ? 0 : draw(64);

	switch (depth ? draw(9) : 0) {
	case 1:
		add_integer(depth - 1);
		add_op(PICK(TAPLINE_OP_BITS, TAPLINE_OP_SIGNED_BITS), 1 + draw(64 - first_bit),
		       first_bit, 0);
		break;
	case 2:
		add_integer(depth - 1);
		add_op(TAPLINE_OP_ADD, 0, 0, draw_constant());
		break;
	case 3:
	case 4:
		add_integer(depth - 1);
		if (draw(2))
			add_op(TAPLINE_OP_CONSTANT, 0, 0, draw_constant());
		else
			add_integer(depth - 1);
		add_op(TAPLINE_OP_PLUS + draw(TAPLINE_OP_COUNT - TAPLINE_OP_PLUS), 0, 0, 0);
		break;
	case 5:
		add_integer(depth - 1);
		add_op(TAPLINE_OP_SWAP_BYTES, PICK(2, 4, 8), 0, 0);
		break;
	default:
		add_leaf();
	}
}

static struct tapline_value finish(enum tapline_value_kind kind, unsigned int flags,
				   unsigned int length)
{
	struct tapline_value value = { .kind = kind, .flags = flags, .length = length };

	builder_add_ops(&builder, draft.ops, draft.count, &value);
	draft.count = 0;
	return value;
}

static struct tapline_value draw_integer(void)
{
	add_integer(3);
	return finish(TAPLINE_VALUE_WORD, draw(2) ? TAPLINE_VALUE_SIGNED : 0, PICK(1, 2, 4, 8, 8));
}

/* A STRING, or BYTES. */
static struct tapline_value draw_data(enum tapline_value_kind kind)
{
	unsigned int length = PICK(16, 16, 3, 8, 20, 70, kind == TAPLINE_VALUE_STRING ? 0 : 600);

	if (is_event() && draw(2)) {
		add_op(TAPLINE_OP_EVENT, 0, 0, 0);
		if (draw(2)) {
			add_op(TAPLINE_OP_ADD, 0, 0, 8 + 32ULL * draw(3));
			return finish(kind, 0, length);
		}
		add_op(TAPLINE_OP_DYNAMIC, 0, !draw(4), 24 + 32ULL * draw(3));
		return finish(kind, 0, 0);
	}
	if (!draw(3)) {
		add_op(TAPLINE_OP_COMM, 0, 0, 0);
		return finish(kind, 0, draw(4) ? 16 : length);
	}
	if (!draw(12))
		add_op(TAPLINE_OP_DATA, 0, 0, builder_add_string(&builder, "tapline", draw(8)));
	else
		add_address(2);
	if (!draw(8)) {
		add_integer(1);
		add_op(TAPLINE_OP_SIGNED_BITS, PICK(3, 6, 14), 0, 0);
		add_op(TAPLINE_OP_BOUND, 0, 0, 0);
		return finish(kind, 0, 0);
	}
	if (!draw(12))
		return finish(kind,
			      kind == TAPLINE_VALUE_BYTES ?
				      TAPLINE_VALUE_LIST :
				      PICK(TAPLINE_VALUE_LIST, TAPLINE_VALUE_PATH,
					   TAPLINE_VALUE_DENTRY),
			      0);
	if (!draw(16)) {
		add_op(TAPLINE_OP_DYNAMIC, 0, draw(2), 0);
		return finish(kind, 0, 0);
	}
	return finish(kind, draw(8) ? 0 : TAPLINE_VALUE_USER,
		      kind == TAPLINE_VALUE_STRING && draw(2) ? 0 : length);
}

static struct tapline_value draw_field(void)
{
	switch (draw(8) < appetite ? draw(12) : 12) {
	case 0 ... 3:
		return draw_data(TAPLINE_VALUE_STRING);
	case 4:
		return draw_data(TAPLINE_VALUE_BYTES);
	case 5:
		add_address(1);
		return finish(TAPLINE_VALUE_STRINGS, 0, 1 + draw(3));
	case 6:
		add_integer(1);
		return finish(TAPLINE_VALUE_SYMBOL, 0, 0);
	case 7:
		return finish(TAPLINE_VALUE_STACK, PICK(0, TAPLINE_VALUE_USER),
			      PICK(2, 8, TAPLINE_MAX_FRAMES));
	default:
		return draw_integer();
	}
}

static u16 draw_jump(unsigned int from, unsigned int count, u16 end)
{
	unsigned int to = from + 1 + draw(2);

	return to < count && draw(2) ? to : draw(6) ? end : TAPLINE_ACCEPT;
}

static void draw_test(unsigned int index, unsigned int count)
{
	static const char *const globs[] = { "tap*",	 "*et*e*s",   "**t**", "t*e", "*a*a*",
					     "*letters", "*of*than*", "*",     "*s",  "t?p*",
					     "[ft]*e*",	 "taplines*", "tap" };
	struct tapline_test test = {
		.kind = draw(8) < appetite && draw(2) ? TAPLINE_TEST_TEXT + draw(2) :
			draw(2)			      ? TAPLINE_TEST_RANGE :
							draw(TAPLINE_TEST_TEXT),
		.negate = draw(2),
		.on_true = draw_jump(index, count, TAPLINE_ACCEPT),
		.on_false = draw_jump(index, count, TAPLINE_REJECT),
	};

	if (test.kind >= TAPLINE_TEST_TEXT) {
		const char *text = test.kind == TAPLINE_TEST_TEXT ?
					   made_up_texts[draw(MADE_UP_TEXTS)] :
					   globs[draw(sizeof(globs) / sizeof(*globs))];

		test.left = draw_data(TAPLINE_VALUE_STRING);
		test.low = builder_add_string(&builder, text, strlen(text));
	} else if (test.kind == TAPLINE_TEST_RANGE) {
		test.left = draw_integer();
		test.low = draw_constant();
		test.mask = PICK(~0ULL, ~0ULL, ~0U, ~0U, 0xff, 0x18, 1ULL << 63);
		test.span = draw(2) ? 0 : draw_constant();
	} else {
		test.left = draw_integer();
		test.right = draw_integer();
	}
	builder_add_test(&builder, &test);
}

static struct tapline_plan *draw_plan(void)
{
	unsigned int test_count = PICK(0, 0, 1, 1, 2, 4), field_count = PICK(0, 1, 2, 3, 4, 5, 9);
	struct tapline_plan *plan;

	appetite = PICK(0, 1, 2, 5);
	builder =
		(struct builder){ .header = { draw(4) ? TAPLINE_SOURCE_ENTRY : TAPLINE_SOURCE_EVENT,
					      .arg_words = ARG_WORDS } };
	for (unsigned int i = 0; i < 2; i++)
		builder_add_place(&builder,
				  &(struct place){ .module = "", .symbol = "", .offset = i });
	for (unsigned int i = 0; i < test_count; i++)
		draw_test(i, test_count);
	for (unsigned int i = 0; i < field_count; i++) {
		struct tapline_value field = draw_field();

		builder_add_field(&builder, &field);
	}
	plan = builder_pack(&builder);
	builder_release(&builder);
	return plan;
}

static void the_runners_agree_record_for_record_and_row_for_row(void **state)
{
	struct twins_run run = { .hits = HITS_FOR_EACH_SINK };
	const struct twins_tally *tally = &run.tally;

	for (run.seed = 1; run.seed <= PLANS; run.seed++) {
		struct tapline_plan *plan;

		seed = run.seed * 0x9e3779b97f4a7c15ULL;
		plan = draw_plan();
		assert_true(twins_compare(plan, tapline_plan_size(plan), &run));
		free(plan);
	}
	print_message(
		"%lu hits: %lu recorded and %lu filtered on the quick path, %lu nested, %lu faults\n",
		tally->hits, tally->quick_recorded, tally->quick_filtered, tally->nested,
		tally->faults);
	/* No plan is too odd to compile, and each way through a hit was taken often. */
	assert_int_equal(tally->compiled, tally->programs);
	assert_true(tally->quick_recorded > tally->hits / 8);
	assert_true(tally->quick_filtered > tally->hits / 50);
	assert_true(tally->faults > tally->hits / 50);
	assert_true(tally->nested > tally->hits / 50);
	assert_true(tally->shadow_rows > PLANS / 20);
	assert_true(tally->spans > PLANS);
}

static void stars_match_as_in_fnmatch(void **state)
{
	static struct workspace workspace;
	char pattern[8], *text = (char *)workspace.scratch[0];
	unsigned int matches = 0;

	workspace.hit.program = &(struct program){ .data = pattern };
	seed = 1;
	for (int round = 0; round < 100000; round++) {
		for (size_t i = 0; i < sizeof(pattern); i++) {
			pattern[i] = "aab**"[draw(5)];
			text[i] = "aabb*"[draw(5)];
		}
		pattern[draw(sizeof(pattern))] = text[draw(sizeof(pattern))] = '\0';
		matches += quick_glob_of_stars(&workspace, 0);
		assert_int_equal(quick_glob_of_stars(&workspace, 0), !fnmatch(pattern, text, 0));
	}
	assert_true(matches > 10000);
}

/* Both runners get these from one function, so they could agree on a mistake. */
static void steps_with_two_operands_give_what_c_does(void **state)
{
	static const struct {
		enum tapline_opcode code;
		s64 left, right, result;
	} cases[] = {
		{ TAPLINE_OP_PLUS, INT64_MAX, 1, INT64_MIN },
		{ TAPLINE_OP_MINUS, 3, 5, -2 },
		{ TAPLINE_OP_MULTIPLY, -3, 5, -15 },
		{ TAPLINE_OP_DIVIDE, -2, 2, INT64_MAX },
		{ TAPLINE_OP_SIGNED_DIVIDE, -7, 2, -3 },
		{ TAPLINE_OP_SIGNED_DIVIDE, INT64_MIN, -1, INT64_MIN },
		{ TAPLINE_OP_REMAINDER, -1, 10, 5 },
		{ TAPLINE_OP_SIGNED_REMAINDER, -7, 2, -1 },
		{ TAPLINE_OP_SIGNED_REMAINDER, INT64_MIN, -1, 0 },
		{ TAPLINE_OP_SHIFT_LEFT, 3, 63, INT64_MIN },
		{ TAPLINE_OP_SHIFT_RIGHT, -1, 62, 3 },
		{ TAPLINE_OP_SIGNED_SHIFT_RIGHT, -8, 2, -2 },
		{ TAPLINE_OP_AND, 6, 3, 2 },
		{ TAPLINE_OP_OR, 6, 3, 7 },
		{ TAPLINE_OP_XOR, 6, 3, 5 },
	};
	u64 word;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		word = cases[i].left;
		assert_true(value_combine(cases[i].code, &word, cases[i].right));
		assert_int_equal(word, cases[i].result);
	}
	for (int code = TAPLINE_OP_DIVIDE; code <= TAPLINE_OP_SIGNED_REMAINDER; code++)
		assert_false(value_combine(code, &word, 0));
	for (int code = TAPLINE_OP_SHIFT_LEFT; code <= TAPLINE_OP_SIGNED_SHIFT_RIGHT; code++)
		assert_false(value_combine(code, &word, 64));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_runners_agree_record_for_record_and_row_for_row),
		cmocka_unit_test(stars_match_as_in_fnmatch),
		cmocka_unit_test(steps_with_two_operands_give_what_c_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
