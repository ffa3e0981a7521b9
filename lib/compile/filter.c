// SPDX-License-Identifier: LGPL-2.1-or-later
/* Turns a filter's tree into tests that jump forwards, with every negation moved to a leaf. */
#include "compile/filter.h"

uint16_t label_create(struct compiler *c)
{
	/* Labels only run out after tests have, and that is refused. */
	if (c->label_count == MAX_LABELS)
		return 0;
	return c->label_count++;
}

void label_bind(struct compiler *c, uint16_t label)
{
	c->label_targets[label] = c->builder.test_count;
}

struct chain chain_start(struct branch whole, bool needs_all)
{
	return (struct chain){ .whole = whole, .needs_all = needs_all != whole.negate };
}

struct branch chain_next(struct compiler *c, struct chain *chain, bool is_last)
{
	struct branch branch = chain->whole;

	if (chain->has_label)
		label_bind(c, chain->label);
	if (is_last)
		return branch;
	chain->label = label_create(c);
	chain->has_label = true;
	if (chain->needs_all)
		branch.on_true = chain->label;
	else
		branch.on_false = chain->label;
	return branch;
}

void emit_test(struct compiler *c, struct tapline_test test, const struct value *left,
	       const struct value *right, struct branch branch)
{
	test.left = value_emit(c, left);
	if (right)
		test.right = value_emit(c, right);
	test.negate = branch.negate;
	test.on_true = branch.on_true;
	test.on_false = branch.on_false;
	builder_add_test(&c->builder, &test);
}

static uint64_t width_mask(const struct value *value)
{
	return UINT64_MAX >> (64 - value->datum.width);
}

void emit_range(struct compiler *c, const struct value *value, wide_int low, wide_int high,
		struct branch branch)
{
	struct tapline_test test = { .kind = TAPLINE_TEST_RANGE,
				     .low = (uint64_t)low & width_mask(value),
				     .mask = width_mask(value),
				     .span = (uint64_t)(high - low) };

	emit_test(c, test, value, NULL, branch);
}

/* No borrow reaches the lowest bit that differs, so the subtraction leaves that bit set. */
void emit_masked(struct compiler *c, const struct value *value, uint64_t mask, uint64_t bits,
		 struct branch branch)
{
	struct tapline_test test = { .kind = TAPLINE_TEST_RANGE,
				     .low = bits & width_mask(value),
				     .mask = mask & width_mask(value) };

	emit_test(c, test, value, NULL, branch);
}

static int lower(struct compiler *c, const struct filter *filter, struct branch branch)
{
	struct chain chain;
	int err = 0;

	branch = branch_negated(branch, filter->negated);
	if (filter->kind == FILTER_COMPARE)
		return lower_comparison(c, filter, branch) ?: compiler_check_size(c, filter->span);
	chain = chain_start(branch, filter->kind == FILTER_ALL);
	for (const struct filter *child = filter->children; child && !err; child = child->next)
		err = lower(c, child, chain_next(c, &chain, !child->next));
	return err;
}

static uint16_t resolve(const struct compiler *c, uint16_t label)
{
	return label < MAX_LABELS ? c->label_targets[label] : label;
}

int compile_filter(struct compiler *c)
{
	struct branch branch = { .on_true = TAPLINE_ACCEPT, .on_false = TAPLINE_REJECT };
	int err;

	if (!c->syntax->filter)
		return 0;
	c->label_count = 0;
	c->names_are_loose = true;
	err = lower(c, c->syntax->filter, branch);
	c->names_are_loose = false;
	for (size_t i = 0; !err && i < c->builder.test_count; i++) {
		struct tapline_test *test = &c->builder.tests[i];

		test->on_true = resolve(c, test->on_true);
		test->on_false = resolve(c, test->on_false);
	}
	return err;
}
