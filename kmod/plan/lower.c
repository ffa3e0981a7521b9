// SPDX-License-Identifier: GPL-2.0
/* Decides ahead of the first hit whatever can be decided then. */
#include "plan/check.h"
#include "plan/value.h"

static bool value_is_simple(const struct plan *plan, const struct tapline_value *value)
{
	return value->kind == TAPLINE_VALUE_WORD && value->op_count == 1 &&
	       op_is_simple(plan->ops[value->first_op].code);
}

static void lower_ops(struct plan *plan)
{
	for (unsigned int i = 0; i < plan->spec->op_count; i++) {
		plan->ops[i] = tapline_plan_ops(plan->spec)[i];
		if (plan->ops[i].code < TAPLINE_OP_FIRST_STEP)
			plan->frame_ops->lower(plan, &plan->ops[i]);
	}
}

static void lower_fields(struct plan *plan)
{
	plan->fields_are_simple = true;
	plan->fields_are_frame_words = plan->field_count <= PLAN_INLINE_FIELDS;
	for (unsigned int i = 0; i < plan->field_count; i++) {
		const struct tapline_value *field = &plan->fields[i];
		bool simple = value_is_simple(plan, field);

		plan->fields_are_simple &= simple;
		plan->fields_are_frame_words &= simple &&
						plan->ops[field->first_op].code == OP_FRAME;
		if (plan->fields_are_frame_words)
			plan->field_words[i] = plan->ops[field->first_op].index;
	}
}

static bool tests_are_ranges(const struct plan *plan)
{
	for (unsigned int i = 0; i < plan->spec->test_count; i++) {
		const struct tapline_test *test = &tapline_plan_tests(plan->spec)[i];

		if (test->kind != TAPLINE_TEST_RANGE || !value_is_simple(plan, &test->left))
			return false;
	}
	return true;
}

static const struct range_test *range_at(const struct plan *plan, unsigned int index)
{
	if (index == TAPLINE_ACCEPT)
		return RANGE_ACCEPT;
	return index == TAPLINE_REJECT ? RANGE_REJECT : &plan->ranges[index];
}

static int lower_tests(struct plan *plan)
{
	const struct tapline_test *tests = tapline_plan_tests(plan->spec);

	if (!plan->spec->test_count)
		return 0;
	if (!tests_are_ranges(plan)) {
		plan->tests = tests;
		return 0;
	}
	plan->ranges = kvcalloc(plan->spec->test_count, sizeof(*plan->ranges), GFP_KERNEL);
	if (!plan->ranges)
		return -ENOMEM;
	for (unsigned int i = 0; i < plan->spec->test_count; i++) {
		const struct tapline_test *test = &tests[i];

		plan->ranges[i] = (struct range_test){
			.low = test->low,
			.mask = test->mask,
			.span = test->span,
			.inside = range_at(plan, test->negate ? test->on_false : test->on_true),
			.outside = range_at(plan, test->negate ? test->on_true : test->on_false),
			.index = plan->ops[test->left.first_op].index,
			.code = plan->ops[test->left.first_op].code,
		};
	}
	plan->first_range = plan->ranges[0];
	return 0;
}

int plan_lower(struct plan *plan)
{
	const struct tapline_plan *spec = plan->spec;
	const struct task_struct *own_task = plan->scope->own_task;

	plan->data = tapline_plan_data(spec);
	plan->fields = tapline_plan_fields(spec);
	plan->field_count = spec->field_count;
	plan->header.size = sizeof(struct tapline_record) + spec->field_count * sizeof(u64);
	plan->spare_room = TAPLINE_RECORD_MAX - plan_least_record_size(spec);
	if (own_task && !(spec->flags & TAPLINE_PLAN_SCHEDULER))
		plan->own_process = own_task->signal;

	plan->counters = alloc_percpu(struct tapline_plan_counters);
	plan->addresses = kvcalloc(spec->place_count, sizeof(*plan->addresses), GFP_KERNEL);
	plan->ops = kvcalloc(spec->op_count, sizeof(*plan->ops), GFP_KERNEL);
	if (!plan->counters || !plan->addresses || !plan->ops)
		return -ENOMEM;
	lower_ops(plan);
	lower_fields(plan);
	return lower_tests(plan);
}

void plan_choose_handlers(struct plan *plan)
{
	plan->deliver = NULL;
	if (!plan->tests && plan->sink->specialize)
		plan->deliver = plan->sink->specialize(plan);
	if (!plan->deliver)
		plan->deliver = plan_run;
	plan->tap.fire = plan->ranges ? filter_handler(plan) : plan->deliver;
}

/* Also after plan_lower() has failed. */
void plan_free_lowered(struct plan *plan)
{
	kvfree(plan->ranges);
	kvfree(plan->ops);
	kvfree(plan->addresses);
	free_percpu(plan->counters);
}
