// SPDX-License-Identifier: LGPL-2.1-or-later
/* A plan's tests. */
#include "engine/bpf/emit/emitter.h"

/* KSYM_SYMBOL_LEN is less. */
#define SYMBOL_TEXT_MAX 768

struct branch {
	unsigned int yes;
	unsigned int no;
	unsigned int unreadable;
};

static const char *pattern_of(const struct emitter *e, const struct tapline_test *test)
{
	return tapline_plan_data(e->plan->spec) + test->low;
}

/* How many bytes decide the test, with any NUL, if they must simply be equal; else -1. */
static ssize_t literal_size(const struct emitter *e, const struct tapline_test *test)
{
	const char *pattern = pattern_of(e, test);
	size_t length = test->kind == TAPLINE_TEST_TEXT ? strlen(pattern) :
							  strcspn(pattern, "*?[\\");

	if (!pattern[length])
		return (ssize_t)length + 1;
	return strcmp(pattern + length, "*") ? -1 : (ssize_t)length;
}

static bool is_about_text(const struct tapline_test *test)
{
	return test->kind == TAPLINE_TEST_TEXT || test->kind == TAPLINE_TEST_GLOB;
}

static bool is_compared_in_place(const struct emitter *e, const struct tapline_test *test)
{
	return literal_size(e, test) >= 0 && is_sure_array(e, &test->left);
}

bool filter_needs_lane(const struct emitter *e)
{
	const struct tapline_test *tests = tapline_plan_tests(e->plan->spec);

	for (size_t i = 0; i < e->plan->spec->test_count; i++)
		if (is_about_text(&tests[i]) ?
			    !is_compared_in_place(e, &tests[i]) :
			    needs_lane(e, &tests[i].left) || (tests[i].kind != TAPLINE_TEST_RANGE &&
							      needs_lane(e, &tests[i].right)))
			return true;
	return false;
}

static void emit_compare_bytes(struct emitter *e, const struct operand *text, const char *bytes,
			       size_t size, unsigned int different)
{
	for (size_t at = 0, step; at < size; at += step) {
		uint64_t wanted = 0;

		step = operand_step(text, (int64_t)at, size - at);
		memcpy(&wanted, bytes + at, step);
		ins_load_sized(&e->as, step, R0, text->spot.base, text->spot.offset + (int64_t)at);
		ins_jump_if_k(&e->as, BPF_JNE, R0, wanted, different);
	}
}

static void emit_test_in_place(struct emitter *e, const struct tapline_test *test,
			       struct branch branch)
{
	struct operand text = emit_ops(e, &test->left, branch.unreadable);
	const char *pattern = pattern_of(e, test);
	size_t size = literal_size(e, test);

	/* Text that fills its array has no NUL. */
	size -= size == test->left.length + 1U && !pattern[size - 1];
	if (size > test->left.length)
		ins_jump(&e->as, branch.no);
	else
		emit_compare_bytes(e, &text, pattern, size, branch.no);
}

/* The text is in the scratch memory, and has up to @longest characters. */
static void emit_automaton(struct emitter *e, const struct glob *glob, size_t longest,
			   struct branch branch)
{
	struct assembler *as = &e->as;
	unsigned int top = ins_label(as), end = ins_label(as);

	/* The first state comes from memory, so that the verifier does not work them all out. */
	ins_store_k(as, LANE, IN_LANE(step), 1);
	ins_load(as, R0, LANE, IN_LANE(step));
	ins_constant(as, R9, glob->steps, sizeof(glob->steps));
	ins_set(as, R4, glob->stars);
	ins_set(as, R3, glob->prefix_length);
	ins_bind(as, top);
	ins_jump_if_k(as, BPF_JGE, R3, longest, end);
	ins_move(as, R1, LANE);
	ins_op(as, BPF_ADD, R1, R3);
	ins_load_sized(as, 1, R1, R1, IN_LANE(scratch));
	ins_jump_if_k(as, BPF_JEQ, R1, 0, end);
	ins_op_k(as, BPF_LSH, R1, __builtin_ctz(WORD));
	ins_op(as, BPF_ADD, R1, R9);
	ins_load(as, R1, R1, 0);
	ins_move(as, R2, R0);
	ins_op_k(as, BPF_LSH, R2, 1);
	ins_op(as, BPF_AND, R2, R1);
	ins_op(as, BPF_AND, R0, R4);
	ins_op(as, BPF_OR, R0, R2);
	ins_op_k(as, BPF_ADD, R3, 1);
	ins_jump(as, top);
	ins_bind(as, end);
	ins_bits(as, R0, glob->length, 1, false);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, branch.no);
}

static size_t longest_text(const struct emitter *e, const struct tapline_value *value)
{
	unsigned int last =
		tapline_plan_ops(e->plan->spec)[value->first_op + value->op_count - 1].code;

	if (value->kind == TAPLINE_VALUE_SYMBOL)
		return SYMBOL_TEXT_MAX;
	if (!value->length || value->length > TAPLINE_MAX_STRING || last == TAPLINE_OP_BOUND ||
	    last == TAPLINE_OP_DYNAMIC)
		return TAPLINE_MAX_STRING;
	return value->length;
}

static void emit_test_of_copy(struct emitter *e, const struct tapline_test *test,
			      struct branch branch)
{
	struct operand text = operand_at((struct spot){ LANE, IN_LANE(scratch) },
					 LANE_SCRATCH_SIZE);
	bool is_glob = test->kind == TAPLINE_TEST_GLOB;
	struct assembler *as = &e->as;
	unsigned int cut = ins_label(as);
	ssize_t size = literal_size(e, test);
	struct glob glob;

	e->destination = (struct destination){ IN_LANE(scratch), false };
	ins_store_k(as, LANE, IN_LANE(room), is_glob ? TAPLINE_MAX_STRING : TAPLINE_MAX_PATTERN);
	emit_contents(e, &test->left, branch.unreadable);
	ins_load(as, R0, LANE, IN_LANE(flags));
	ins_jump_if_k(as, BPF_JNE, R0, 0, is_glob ? branch.unreadable : cut);
	if (size >= 0) {
		emit_compare_bytes(e, &text, pattern_of(e, test), size, branch.no);
	} else if (glob_compile(pattern_of(e, test), &glob)) {
		emit_compare_bytes(e, &text, glob.prefix, glob.prefix_length, branch.no);
		emit_automaton(e, &glob, longest_text(e, &test->left), branch);
	} else {
		ins_fail(as, -ENAMETOOLONG);
	}

	/* Text that is cut for lack of room is longer than any pattern. */
	ins_begin_rare(as, cut);
	ins_load(as, R0, LANE, IN_LANE(length));
	ins_jump_if_k(as, BPF_JLT, R0, TAPLINE_MAX_PATTERN, branch.unreadable);
	ins_jump(as, branch.no);
	ins_end_rare(as);
}

static void emit_whole_word(struct emitter *e, const struct tapline_value *value,
			    unsigned int fault)
{
	struct operand operand = emit_ops(e, value, fault);

	emit_number(e, &operand);
}

static void emit_comparison(struct emitter *e, const struct tapline_test *test, uint8_t jump,
			    struct branch branch)
{
	struct assembler *as = &e->as;

	emit_whole_word(e, &test->left, branch.unreadable);
	ins_store(as, FP, SLOT_TAG, R0);
	emit_whole_word(e, &test->right, branch.unreadable);
	ins_load(as, R1, FP, SLOT_TAG);
	ins_jump_if(as, jump, R1, R0, branch.yes);
	ins_jump(as, branch.no);
}

static void emit_test(struct emitter *e, const struct tapline_test *test, struct branch branch)
{
	struct assembler *as = &e->as;

	switch ((enum tapline_test_kind)test->kind) {
	case TAPLINE_TEST_RANGE:
		emit_whole_word(e, &test->left, branch.unreadable);
		ins_op_k(as, BPF_SUB, R0, test->low);
		ins_op_k(as, BPF_AND, R0, test->mask);
		ins_jump_if_k(as, BPF_JGT, R0, test->span, branch.no);
		break;
	case TAPLINE_TEST_EQUAL:
		emit_comparison(e, test, BPF_JEQ, branch);
		break;
	case TAPLINE_TEST_BELOW:
		emit_comparison(e, test, BPF_JLT, branch);
		break;
	case TAPLINE_TEST_LESS:
		emit_comparison(e, test, BPF_JSLT, branch);
		break;
	case TAPLINE_TEST_OVERLAP:
		emit_comparison(e, test, BPF_JSET, branch);
		break;
	case TAPLINE_TEST_TEXT:
	case TAPLINE_TEST_GLOB:
		(is_compared_in_place(e, test) ? emit_test_in_place : emit_test_of_copy)(e, test,
											 branch);
		break;
	}
	ins_jump(as, branch.yes);
}

void emit_filter(struct emitter *e, unsigned int rejected)
{
	const struct tapline_test *tests = tapline_plan_tests(e->plan->spec);
	size_t count = e->plan->spec->test_count;
	unsigned int labels[TAPLINE_MAX_TESTS + 1] = { 0 };
	struct assembler *as = &e->as;

	for (size_t i = 0; i <= count; i++)
		labels[i] = ins_label(as);
	for (size_t i = 0; i < count; i++) {
		const uint16_t targets[] = { tests[i].on_false, tests[i].on_true };
		unsigned int next[ARRAY_SIZE(targets)], unreadable = ins_label(as);

		for (size_t j = 0; j < ARRAY_SIZE(targets); j++)
			next[j] = targets[j] == TAPLINE_REJECT ?
					  rejected :
					  labels[targets[j] == TAPLINE_ACCEPT ? count : targets[j]];
		ins_bind(as, labels[i]);
		emit_test(e, &tests[i],
			  (struct branch){ next[!tests[i].negate], next[!!tests[i].negate],
					   unreadable });
		ins_begin_rare(as, unreadable);
		emit_count(e, faults);
		ins_jump(as, next[0]);
		ins_end_rare(as);
	}
	ins_bind(as, labels[count]);
}
