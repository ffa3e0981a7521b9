// SPDX-License-Identifier: GPL-2.0
/* Code for a program's tests. */
#include "run/generate.h"

/* Where a test goes. One of them may be the code that follows it. */
struct branch {
	unsigned int if_true;
	unsigned int if_false;
	unsigned int next;
};

static struct branch inverted(struct branch branch)
{
	return (struct branch){ branch.if_false, branch.if_true, branch.next };
}

static void go_to(struct generator *g, unsigned int label, struct branch branch)
{
	if (label != branch.next)
		asm_jump(&g->as, label);
}

/* Turns it round if need be, so that the jump is to if_true and the rest goes on to if_false. */
static u8 choose_jump(struct branch *branch, u8 test, u8 opposite)
{
	if (branch->if_true != branch->next)
		return test;
	*branch = inverted(*branch);
	return opposite;
}

static void test_range(struct generator *g, const struct tapline_test *test, struct branch branch)
{
	bool is_half = test->mask == ~0U && test->span <= ~0U;
	bool is_exact = !test->span && (is_half || test->mask == ~0ULL);
	u8 jump = is_exact ? choose_jump(&branch, BPF_JEQ, BPF_JNE) :
			     choose_jump(&branch, BPF_JLE, BPF_JGT);
	u64 right = is_exact ? test->low : test->span;
	enum reg left = generate_any_word(g, &test->left);

	if (!is_exact)
		asm_op_constant(&g->as, BPF_SUB, left, is_half ? (u64)(s32)test->low : test->low);
	if (is_half) {
		asm_jump_if_half(&g->as, jump, left, right, branch.if_true);
	} else {
		asm_op_constant(&g->as, BPF_AND, left, test->mask);
		asm_jump_if_constant(&g->as, jump, left, right, branch.if_true);
	}
	go_to(g, branch.if_false, branch);
}

static void test_pair(struct generator *g, const struct tapline_test *test, struct branch branch,
		      u8 jump, u8 opposite)
{
	jump = choose_jump(&branch, jump, opposite);
	generate_pair(g, &test->left, &test->right);
	if (test->kind == TAPLINE_TEST_OVERLAP) {
		asm_op(&g->as, BPF_AND, R0, R4);
		asm_jump_if_constant(&g->as, jump, R0, 0, branch.if_true);
	} else {
		asm_jump_if(&g->as, jump, R0, R4, branch.if_true);
	}
	go_to(g, branch.if_false, branch);
}

/* Whether the first @size bytes at @text are those of @pattern, a word at a time. */
static void compare_bytes(struct generator *g, struct address text, const char *pattern,
			  size_t size, struct branch branch)
{
	for (size_t at = 0; at < size; at += sizeof(u64)) {
		size_t count = min_t(size_t, size - at, sizeof(u64));
		size_t load_size = roundup_pow_of_two(count);
		u64 wanted = 0;

		memcpy(&wanted, pattern + at, count);
		asm_load(&g->as, load_size, R0, text.base, text.offset + (int)at);
		if (count < load_size)
			asm_bits(&g->as, R0, 0, 8 * count, false);
		asm_jump_if_constant(&g->as, BPF_JNE, R0, wanted, branch.if_false);
	}
	go_to(g, branch.if_true, branch);
}

static void test_text(struct generator *g, const struct tapline_test *test, struct branch branch)
{
	const char *pattern = program_string(g->program, test->low);
	bool is_glob = test->kind == TAPLINE_TEST_GLOB;
	size_t literal = is_glob ? strcspn(pattern, "*?[\\") : strlen(pattern);
	bool is_prefix = !strcmp(pattern + literal, "*");
	/* A whole text must match in its NUL too. */
	size_t size = literal + !is_prefix;
	struct address text = { WORKSPACE, SCRATCH_AT };

	if (pattern[literal] && !is_prefix) {
		u8 jump = choose_jump(&branch, BPF_JNE, BPF_JEQ);

		generate_data(g, &test->left, SCRATCH_AT, TAPLINE_MAX_STRING);
		asm_set(&g->as, R2, test->low);
		generate_call(g, strpbrk(pattern, "?[\\") ? quick_glob : quick_glob_of_stars);
		asm_jump_if_constant(&g->as, jump, R0, 0, branch.if_true);
		go_to(g, branch.if_false, branch);
		return;
	}
	if (!value_is_at_hand(g, &test->left)) {
		generate_data(g, &test->left, SCRATCH_AT,
			      is_glob ? TAPLINE_MAX_STRING : TAPLINE_MAX_PATTERN);
	} else if (literal <= test->left.length) {
		/* Text that fills its array has no NUL. */
		size = min_t(size_t, size, test->left.length);
		text = generate_at_hand(g, &test->left);
	} else {
		go_to(g, branch.if_false, branch);
		return;
	}
	compare_bytes(g, text, pattern, size, branch);
}

static void generate_test(struct generator *g, const struct tapline_test *test,
			  struct branch branch)
{
	switch ((enum tapline_test_kind)test->kind) {
	case TAPLINE_TEST_RANGE:
		test_range(g, test, branch);
		return;
	case TAPLINE_TEST_EQUAL:
		test_pair(g, test, branch, BPF_JEQ, BPF_JNE);
		return;
	case TAPLINE_TEST_BELOW:
		test_pair(g, test, branch, BPF_JLT, BPF_JGE);
		return;
	case TAPLINE_TEST_LESS:
		test_pair(g, test, branch, BPF_JSLT, BPF_JSGE);
		return;
	case TAPLINE_TEST_OVERLAP:
		test_pair(g, test, branch, BPF_JNE, BPF_JEQ);
		return;
	case TAPLINE_TEST_TEXT:
	case TAPLINE_TEST_GLOB:
		test_text(g, test, branch);
		return;
	}
}

/* Accepting is going on to the test past the last. */
static unsigned int target_of(const struct generator *g, unsigned int jump)
{
	return jump == TAPLINE_ACCEPT ? g->program->spec->test_count : jump;
}

/* The level is taken at one place, so no test before that may jump past it. */
static unsigned int count_tests_without_level(const struct generator *g)
{
	unsigned int count = 0, farthest = 0;

	for (unsigned int i = 0; !g->has_level && i < g->program->spec->test_count; i++) {
		const struct tapline_test *test = &g->program->tests[i];

		if (!value_needs_no_level(g, &test->left) ||
		    (test->kind != TAPLINE_TEST_RANGE && !value_needs_no_level(g, &test->right)))
			break;
		if (test->on_true != TAPLINE_REJECT)
			farthest = max(farthest, target_of(g, test->on_true));
		if (test->on_false != TAPLINE_REJECT)
			farthest = max(farthest, target_of(g, test->on_false));
		if (farthest <= i + 1)
			count = i + 1;
	}
	return count;
}

static unsigned int label_of(const struct generator *g, unsigned int jump, unsigned int first_label,
			     struct rejection *rejection)
{
	rejection->is_used |= jump == TAPLINE_REJECT;
	return jump == TAPLINE_REJECT ? rejection->label : first_label + target_of(g, jump);
}

static void pass_on_loads(struct generator *g, unsigned int jump)
{
	if (jump != TAPLINE_REJECT)
		g->available_at[target_of(g, jump)] &= g->available;
}

void generate_filter(struct generator *g, struct rejection *without_level,
		     struct rejection *with_level)
{
	unsigned int count = g->program->spec->test_count, first_label = g->as.label_count;
	unsigned int early_count = count_tests_without_level(g);

	for (unsigned int i = 0; i <= count; i++) {
		asm_label(&g->as);
		g->available_at[i] = i ? 0xffff : 0;
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct tapline_test *test = &g->program->tests[i];
		struct rejection *rejection = i < early_count ? without_level : with_level;
		struct branch branch = { label_of(g, test->on_true, first_label, rejection),
					 label_of(g, test->on_false, first_label, rejection),
					 first_label + i + 1 };

		asm_bind(&g->as, first_label + i);
		g->available = g->available_at[i];
		if (i >= early_count)
			generate_enter(g);
		generate_test(g, test, test->negate ? inverted(branch) : branch);
		pass_on_loads(g, test->on_true);
		pass_on_loads(g, test->on_false);
	}
	asm_bind(&g->as, first_label + count);
	g->available = g->available_at[count];
}
