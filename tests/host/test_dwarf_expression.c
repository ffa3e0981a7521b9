// SPDX-License-Identifier: GPL-2.0
/* Random expressions of DWARF's, and values in random pieces, against a plain interpreter. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <dwarf.h>

#include "compile/datum.h"
#include "kernel/types/dwarf_variables.h"
#include "util/cleanup.h"

#define ROUNDS 20000
#define REGISTERS 4

static const struct expression_context on_arm64 = { .arch = ARCH_ARM64, .size = 8 };
static uint64_t registers[REGISTERS];

static uint64_t random_word(void)
{
	static const uint64_t edges[] = { 0, 1, 63, UINT64_MAX, INT64_MAX, 1ULL << 63 };

	if (random() % 2)
		return edges[random() % ARRAY_SIZE(edges)];
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ random();
}

/* False where a plan's value is unreadable, or C's undefined. */
static bool apply(unsigned int atom, uint64_t a, uint64_t b, uint64_t *result)
{
	int64_t x = (int64_t)a, y = (int64_t)b;
	bool divides = b && !(x == INT64_MIN && y == -1);
	const struct {
		unsigned int atom;
		bool exists;
		uint64_t value;
	} results[] = {
		{ DW_OP_plus, true, a + b },
		{ DW_OP_minus, true, a - b },
		{ DW_OP_mul, true, a * b },
		{ DW_OP_and, true, a & b },
		{ DW_OP_or, true, a | b },
		{ DW_OP_xor, true, a ^ b },
		{ DW_OP_div, divides, divides ? x / y : 0 },
		{ DW_OP_mod, b, b ? a % b : 0 },
		{ DW_OP_shl, b < 64, a << b % 64 },
		{ DW_OP_shr, b < 64, a >> b % 64 },
		{ DW_OP_shra, b < 64, x >> b % 64 },
		{ DW_OP_eq, true, x == y },
		{ DW_OP_ne, true, x != y },
		{ DW_OP_lt, true, x < y },
		{ DW_OP_le, true, x <= y },
		{ DW_OP_gt, true, x > y },
		{ DW_OP_ge, true, x >= y },
	};
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(results) && results[i].atom != atom)
		i++;
	assert_int_equal(results[i].atom, atom);
	*result = results[i].value;
	return results[i].exists;
}

static bool run_plan(const struct tapline_op *ops, size_t count, uint64_t *result)
{
	static const uint8_t atoms[TAPLINE_OP_COUNT] = {
		[TAPLINE_OP_PLUS] = DW_OP_plus,
		[TAPLINE_OP_MINUS] = DW_OP_minus,
		[TAPLINE_OP_MULTIPLY] = DW_OP_mul,
		[TAPLINE_OP_SIGNED_DIVIDE] = DW_OP_div,
		[TAPLINE_OP_DIVIDE] = DW_OP_div,
		[TAPLINE_OP_REMAINDER] = DW_OP_mod,
		[TAPLINE_OP_SHIFT_LEFT] = DW_OP_shl,
		[TAPLINE_OP_SHIFT_RIGHT] = DW_OP_shr,
		[TAPLINE_OP_SIGNED_SHIFT_RIGHT] = DW_OP_shra,
		[TAPLINE_OP_AND] = DW_OP_and,
		[TAPLINE_OP_OR] = DW_OP_or,
		[TAPLINE_OP_XOR] = DW_OP_xor,
	};
	uint64_t stack[TAPLINE_MAX_OPERANDS + 1] = { 0 }, *top = stack;

	for (const struct tapline_op *op = ops; op < ops + count; op++) {
		if (op->code < TAPLINE_OP_FIRST_STEP) {
			*++top = op->code == TAPLINE_OP_REGISTER ? registers[op->index] :
								   op->operand;
		} else if (op->code == TAPLINE_OP_ADD) {
			*top += op->operand;
		} else if (op->code == TAPLINE_OP_BITS) {
			*top = *top << (64 - op->index - op->size) >> (64 - op->size);
		} else if (op->code == TAPLINE_OP_LOAD) {
			uint64_t address = *top + op->operand;

			*top = 0;
			memcpy(top, (void *)address, op->size);
		} else {
			top--;
			if (!apply(atoms[op->code], top[0], top[1], top))
				return false;
		}
	}
	assert_ptr_equal(top, stack + 1);
	*result = *top;
	return true;
}

struct expression {
	Dwarf_Op ops[64];
	size_t count;
};

static void emit(struct expression *expression, unsigned int atom, uint64_t number)
{
	expression->ops[expression->count++] = (Dwarf_Op){ .atom = atom, .number = number };
}

static bool emit_random(struct expression *out, unsigned int depth, uint64_t *value)
{
	static const uint8_t binary[] = { DW_OP_plus, DW_OP_minus, DW_OP_mul, DW_OP_and, DW_OP_or,
					  DW_OP_xor,  DW_OP_div,   DW_OP_mod, DW_OP_shl, DW_OP_shr,
					  DW_OP_shra, DW_OP_eq,	   DW_OP_ne,  DW_OP_lt,	 DW_OP_le,
					  DW_OP_gt,   DW_OP_ge };
	unsigned int form = depth ? random() % 8 : random() % 2, which = random() % REGISTERS;
	unsigned int atom = binary[random() % ARRAY_SIZE(binary)];
	uint64_t a, b = random_word();

	if (form < 2) {
		emit(out, form ? DW_OP_breg0 + which : DW_OP_const8u, b);
		*value = b + (form ? registers[which] : 0);
		return true;
	}
	if (!emit_random(out, depth - 1, &a))
		return false;
	if (form == 2) {
		emit(out, which % 2 ? DW_OP_neg : DW_OP_not, 0);
		emit(out, DW_OP_plus_uconst, b);
		*value = (which % 2 ? -a : ~a) + b;
		return true;
	}
	if (form == 3) {
		emit(out, DW_OP_dup, 0);
		b = a;
	} else if (!emit_random(out, depth - 1, &b)) {
		return false;
	}
	if (form == 4)
		emit(out, DW_OP_swap, 0);
	emit(out, atom, 0);
	return form == 4 ? apply(atom, b, a, value) : apply(atom, a, b, value);
}

static void an_expression_keeps_its_value_or_is_refused(void **state)
{
	unsigned int translated = 0;

	srandom(1);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct expression expression = { 0 };
		struct placement placement = { 0 };
		uint64_t expected, found = 0;

		for (size_t i = 0; i < REGISTERS; i++)
			registers[i] = random_word();
		if (!emit_random(&expression, 1 + round % 3, &expected))
			continue;
		emit(&expression, DW_OP_stack_value, 0);
		translate_location(&on_arm64, expression.ops, expression.count, &placement);
		if (!placement.piece_count) {
			assert_non_null(placement.problem);
			continue;
		}
		assert_true(run_plan(placement.ops, placement.op_count, &found));
		assert_int_equal(found, expected);
		translated++;
	}
	assert_in_range(translated, ROUNDS / 2, ROUNDS);
}

static void any_operations_stay_within_bounds(void **state)
{
	srandom(2);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct expression expression = { 0 };
		struct placement placement = { 0 };

		/* The others need a unit of real DWARF. */
		for (long count = random() % 40; count >= 0; count--)
			emit(&expression,
			     random() % 8 ? DW_OP_deref + random() % (DW_OP_breg3 - DW_OP_deref) :
					    DW_OP_piece,
			     random() % 12);
		translate_location(&on_arm64, expression.ops, expression.count, &placement);
		assert_in_range(placement.op_count, 0, PLACEMENT_OPS_MAX);
		for (size_t i = 0; i < placement.piece_count; i++)
			assert_true(placement.pieces[i].is_in_memory ||
				    placement.pieces[i].size <= 64);
	}
}

/* Each piece is in a register, in memory, or lost. */
static void spread(const uint8_t *bytes, struct expression *expression, bool *is_lost)
{
	size_t at = 0;

	for (unsigned int i = 0; i < REGISTERS; i++) {
		size_t size = 1 + random() % 8;
		unsigned int form = random() % 5;

		registers[i] = form < 2 ? (uintptr_t)bytes : random_word();
		if (form < 2) {
			emit(expression, DW_OP_breg0 + i, at);
		} else if (form < 4) {
			memcpy(&registers[i], bytes + at, size);
			emit(expression, DW_OP_reg0 + i, 0);
		}
		emit(expression, DW_OP_piece, size);
		while (size--)
			is_lost[at++] = form == 4;
	}
	while (at < 8 * REGISTERS)
		is_lost[at++] = true;
}

static void a_member_is_put_together_unless_part_of_it_is_lost(void **state)
{
	srandom(3);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		size_t size = 1U << random() % 4, offset = random() % 16;
		struct expression expression = { 0 };
		struct placement placement = { 0 };
		uint8_t bytes[8 * (REGISTERS + 1)];
		bool is_lost[8 * REGISTERS], has_all;
		struct datum datum;
		uint64_t found;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = random();
		spread(bytes, &expression, is_lost);
		translate_location(&on_arm64, expression.ops, expression.count, &placement);
		datum_start_in_pieces(&datum, &placement, shape_integer(FIELD_UNSIGNED, size));
		datum.offset = offset;
		datum.allows_gaps = round % 2;
		has_all = !memchr(is_lost + offset, true, size);
		assert_int_equal(datum_load(&datum), has_all || round % 2);
		assert_int_equal(run_plan(datum.ops, datum.op_count, &found), has_all);
		if (has_all)
			assert_memory_equal(&found, bytes + offset, size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_expression_keeps_its_value_or_is_refused),
		cmocka_unit_test(any_operations_stay_within_bounds),
		cmocka_unit_test(a_member_is_put_together_unless_part_of_it_is_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
