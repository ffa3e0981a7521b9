/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* The rules that a plan must keep. It comes from user space, and nothing checks it again. */
#ifndef TAPLINE_ABI_CHECK_H
#define TAPLINE_ABI_CHECK_H

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#endif

#include "abi/record.h"

#define ALL_SOURCES ((1UL << TAPLINE_SOURCE_COUNT) - 1)
#define RECORD_SOURCES \
	(1UL << TAPLINE_SOURCE_EVENT | 1UL << TAPLINE_SOURCE_WAIT | 1UL << TAPLINE_SOURCE_MARKER)
#define CALL_SOURCES (ALL_SOURCES & ~RECORD_SOURCES & ~(1UL << TAPLINE_SOURCE_PROFILE))
#define RETURN_SOURCES (1UL << TAPLINE_SOURCE_EXIT | 1UL << TAPLINE_SOURCE_URETPROBE)
#define REGISTER_SOURCES                                               \
	(1UL << TAPLINE_SOURCE_KPROBE | 1UL << TAPLINE_SOURCE_UPROBE | \
	 1UL << TAPLINE_SOURCE_URETPROBE | 1UL << TAPLINE_SOURCE_PROFILE)

/* Values may share ops, so the work of a hit needs a bound of its own. */
#define MAX_OPS_RUN (2 * TAPLINE_MAX_OPS)

static inline bool is_load_size(unsigned int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline bool has_source(const struct tapline_plan *spec, unsigned long sources)
{
	return sources & (1UL << spec->source);
}

static inline bool header_is_valid(const struct tapline_plan *spec, size_t size)
{
	const char *data;

	if (size < sizeof(*spec) || tapline_plan_size(spec) != size)
		return false;
	if (spec->source >= TAPLINE_SOURCE_COUNT || spec->flags & ~TAPLINE_PLAN_FLAGS ||
	    spec->arg_words > TAPLINE_MAX_ARG_WORDS || spec->max_active > TAPLINE_MAX_ACTIVE)
		return false;
	if (!spec->place_count || spec->place_count > TAPLINE_MAX_PLACES ||
	    spec->op_count > TAPLINE_MAX_OPS || spec->test_count > TAPLINE_MAX_TESTS ||
	    spec->field_count > TAPLINE_MAX_FIELDS || !spec->data_size ||
	    spec->data_size > TAPLINE_MAX_DATA)
		return false;
	data = tapline_plan_data(spec);
	return !data[0] && !data[spec->data_size - 1] && spec->name < spec->data_size &&
	       spec->text < spec->data_size && spec->user.path < spec->data_size;
}

static inline bool place_is_valid(const struct tapline_plan *spec,
				  const struct tapline_place *place)
{
	return place->module < spec->data_size && place->symbol < spec->data_size &&
	       place->build_id_size <= TAPLINE_BUILD_ID_MAX;
}

static inline bool has_registers(const struct tapline_plan *spec)
{
	return has_source(spec, REGISTER_SOURCES) ||
	       (spec->source == TAPLINE_SOURCE_EXIT && spec->flags & TAPLINE_PLAN_REGISTERS);
}

static inline bool op_is_valid(const struct tapline_plan *spec, const struct tapline_op *op,
			       size_t register_words)
{
	if (op->reserved)
		return false;
	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ARG:
		return has_source(spec, CALL_SOURCES) && op->index < spec->arg_words &&
		       (op->index || spec->source != TAPLINE_SOURCE_TRACEPOINT);
	case TAPLINE_OP_RETVAL:
		return has_source(spec, RETURN_SOURCES) && op->index < 2;
	case TAPLINE_OP_REGISTER:
		return has_registers(spec) && op->index < register_words;
	case TAPLINE_OP_STACK:
	case TAPLINE_OP_CALLER:
		return has_source(spec, CALL_SOURCES);
	case TAPLINE_OP_DURATION:
		if (spec->source == TAPLINE_SOURCE_WAIT)
			return !op->index;
		return has_source(spec, RETURN_SOURCES) && op->index <= TAPLINE_START_STAMP;
	case TAPLINE_OP_EVENT:
		return has_source(spec, RECORD_SOURCES);
	case TAPLINE_OP_PLACE:
		return op->index < spec->place_count;
	case TAPLINE_OP_DATA:
		return op->operand < spec->data_size;
	case TAPLINE_OP_LOAD:
	case TAPLINE_OP_LOAD_USER:
		return is_load_size(op->size);
	case TAPLINE_OP_BITS:
	case TAPLINE_OP_SIGNED_BITS:
		return op->size && op->index + op->size <= 64;
	case TAPLINE_OP_DYNAMIC:
		return op->index < 2;
	case TAPLINE_OP_TASK:
		return op->index < TAPLINE_TASK_VALUE_COUNT;
	case TAPLINE_OP_SWAP_BYTES:
		return is_load_size(op->size) && op->size > 1;
	case TAPLINE_OP_CONSTANT:
	case TAPLINE_OP_CURRENT:
	case TAPLINE_OP_COMM:
	case TAPLINE_OP_PID:
	case TAPLINE_OP_TID:
	case TAPLINE_OP_CPU:
	case TAPLINE_OP_TIME:
	case TAPLINE_OP_ADD:
	case TAPLINE_OP_THIS_CPU:
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		return true;
	}
	return false;
}

static inline bool ops_are_valid(const struct tapline_plan *spec, const struct tapline_value *value)
{
	const struct tapline_op *ops = tapline_plan_ops(spec);
	int operands = 0;

	if (!value->op_count || value->first_op + value->op_count > spec->op_count)
		return false;
	for (unsigned int i = 0; i < value->op_count; i++) {
		unsigned int code = ops[value->first_op + i].code;

		operands += (code < TAPLINE_OP_FIRST_STEP) - tapline_op_has_two_operands(code);
		if (operands < 1 || operands > TAPLINE_MAX_OPERANDS)
			return false;
	}
	return operands == 1;
}

static inline bool is_dynamic(const struct tapline_plan *spec, const struct tapline_value *value)
{
	unsigned int last = tapline_plan_ops(spec)[value->first_op + value->op_count - 1].code;

	return last == TAPLINE_OP_DYNAMIC || last == TAPLINE_OP_BOUND;
}

static inline bool walk_is_valid(const struct tapline_value *value)
{
	unsigned int walk = value->flags & TAPLINE_VALUE_WALKS;

	if (value->length || walk & (walk - 1))
		return false;
	return value->kind == TAPLINE_VALUE_STRING ||
	       (value->kind == TAPLINE_VALUE_BYTES &&
		walk & (TAPLINE_VALUE_LIST | TAPLINE_VALUE_SOCKADDR));
}

static inline bool value_is_valid(const struct tapline_plan *spec,
				  const struct tapline_value *value)
{
	if (value->flags & ~(TAPLINE_VALUE_SIGNED | TAPLINE_VALUE_USER | TAPLINE_VALUE_WALKS))
		return false;
	if (value->kind != TAPLINE_VALUE_STACK && !ops_are_valid(spec, value))
		return false;
	if (value->flags & TAPLINE_VALUE_WALKS)
		return walk_is_valid(value);
	switch ((enum tapline_value_kind)value->kind) {
	case TAPLINE_VALUE_WORD:
		return is_load_size(value->length);
	case TAPLINE_VALUE_STRING:
	case TAPLINE_VALUE_SYMBOL:
		return true;
	case TAPLINE_VALUE_BYTES:
		return value->length || is_dynamic(spec, value);
	case TAPLINE_VALUE_STRINGS:
		return value->length && value->length <= TAPLINE_MAX_STRINGS;
	case TAPLINE_VALUE_STACK:
		return !value->op_count && value->length && value->length <= TAPLINE_MAX_FRAMES;
	}
	return false;
}

static inline bool jump_is_valid(const struct tapline_plan *spec, unsigned int from,
				 unsigned int to)
{
	return to == TAPLINE_ACCEPT || to == TAPLINE_REJECT || (to > from && to < spec->test_count);
}

static inline bool pattern_is_valid(const struct tapline_plan *spec, __u64 offset)
{
	return offset < spec->data_size && strnlen(tapline_plan_data(spec) + offset,
						   TAPLINE_MAX_PATTERN + 1) <= TAPLINE_MAX_PATTERN;
}

static inline bool test_is_valid(const struct tapline_plan *spec, unsigned int index)
{
	const struct tapline_test *test = &tapline_plan_tests(spec)[index];

	if (test->negate > 1 || test->reserved || !jump_is_valid(spec, index, test->on_true) ||
	    !jump_is_valid(spec, index, test->on_false) || !value_is_valid(spec, &test->left))
		return false;
	switch ((enum tapline_test_kind)test->kind) {
	case TAPLINE_TEST_RANGE:
		return test->left.kind == TAPLINE_VALUE_WORD;
	case TAPLINE_TEST_TEXT:
	case TAPLINE_TEST_GLOB:
		return (test->left.kind == TAPLINE_VALUE_STRING ||
			test->left.kind == TAPLINE_VALUE_SYMBOL) &&
		       pattern_is_valid(spec, test->low);
	case TAPLINE_TEST_EQUAL:
	case TAPLINE_TEST_BELOW:
	case TAPLINE_TEST_LESS:
	case TAPLINE_TEST_OVERLAP:
		return test->left.kind == TAPLINE_VALUE_WORD &&
		       test->right.kind == TAPLINE_VALUE_WORD && value_is_valid(spec, &test->right);
	}
	return false;
}

/*
 * Returns 0 if an engine can follow these @size bytes safely, and -EINVAL if not. @register_words
 * is the size of the kernel's struct pt_regs.
 */
static inline int tapline_plan_check(const struct tapline_plan *spec, size_t size,
				     size_t register_words)
{
	size_t ops_run = 0;

	if (!header_is_valid(spec, size))
		return -EINVAL;
	for (unsigned int i = 0; i < spec->place_count; i++)
		if (!place_is_valid(spec, &tapline_plan_places(spec)[i]))
			return -EINVAL;
	for (unsigned int i = 0; i < spec->op_count; i++)
		if (!op_is_valid(spec, &tapline_plan_ops(spec)[i], register_words))
			return -EINVAL;
	for (unsigned int i = 0; i < spec->test_count; i++) {
		const struct tapline_test *test = &tapline_plan_tests(spec)[i];

		if (!test_is_valid(spec, i))
			return -EINVAL;
		ops_run += test->left.op_count + test->right.op_count;
	}
	for (unsigned int i = 0; i < spec->field_count; i++) {
		if (!value_is_valid(spec, &tapline_plan_fields(spec)[i]))
			return -EINVAL;
		ops_run += tapline_plan_fields(spec)[i].op_count;
	}
	if (ops_run > MAX_OPS_RUN ||
	    tapline_least_record_size(tapline_plan_fields(spec), spec->field_count) >
		    TAPLINE_RECORD_MAX)
		return -EINVAL;
	return 0;
}

#endif
