/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators, by C's rules for integers and pointers. */
#ifndef TAPLINE_COMPILE_ARITHMETIC_H
#define TAPLINE_COMPILE_ARITHMETIC_H

#include "compile/compiler.h"

/* Whether @expr is made of nothing but numbers, names that are no values, and operators. */
bool expr_is_constant(const struct compiler *c, const struct expr *expr);
/* The number that such an @expr stands for. Its names are first sought as those of @beside. */
int fold_constant(struct compiler *c, const struct expr *expr, const struct datum *beside,
		  wide_int *number);

/* An operator with its operands, an EXPR_TYPED, or a constant in parentheses. */
int evaluate_arithmetic(struct compiler *c, const struct expr *expr, struct datum *datum);
int evaluate_address_of(struct compiler *c, const struct expr *expr, struct datum *datum);
/* Loads @expr, which may be a named constant, as a signed or unsigned integer of 64 bits. */
int evaluate_integer(struct compiler *c, const struct expr *expr, struct datum *datum);
/* Whether a loaded datum is known before any hit, and if so its @number. */
bool datum_is_constant(const struct datum *datum, wide_int *number);

/* Appends the ops of @right, and then @code. Refuses @span if a value cannot have so many. */
int append_operation(struct compiler *c, struct text_span span, struct datum *left,
		     enum tapline_opcode code, const struct datum *right);
/*
 * Moves @array, which is in memory, on by @index elements of @size bytes. If @count is not 0, an
 * index outside that many makes the value unreadable.
 */
int append_index(struct compiler *c, struct text_span span, struct datum *array,
		 struct datum *index, uint64_t size, uint64_t count);

#endif
