// SPDX-License-Identifier: LGPL-2.1-or-later
/* A big-endian value is compared as it lies in memory, which is rarely what was meant. */
#include "compile/lowering.h"

/* With a :TYPE, the user has said what the bytes mean. */
static bool is_big_endian(const struct comparand *side)
{
	const struct datum_shape *shape = &side->value.datum.shape;

	return !side->value.type && (type_is_big_endian(shape->type) ||
				     (shape->name && is_big_endian_name(shape->name)));
}

static bool is_ordering(enum comparison comparison)
{
	return comparison == COMPARE_LESS || comparison == COMPARE_AT_MOST ||
	       comparison == COMPARE_GREATER || comparison == COMPARE_AT_LEAST;
}

static int warn_of_ordering(struct compiler *c, const struct comparand *side)
{
	return compiler_warn(
		c,
		"\"%.*s\" is big-endian, so \"%.*s\" does not order it by its value; compare it with ==, != or &, and a constant such as htons(80)",
		TEXT(c, side->span), TEXT(c, side->filter->comparison_span));
}

int check_constant_byte_order(struct compiler *c, const struct comparand *left,
			      const struct fetch *constant, wide_int number)
{
	unsigned int bits = left->value.datum.width,
		     swapped_bits = 8 * constant->expr->swapped_size;
	uint64_t stored = (uint64_t)number & UINT64_MAX >> (64 - bits);
	const char *swap = bits == 16 ? "htons" : bits == 32 ? "htonl" : "cpu_to_be64";

	if (!is_big_endian(left))
		return 0;
	if (swapped_bits && swapped_bits != bits)
		return FAIL(c, SWAPPED_OTHER_SIZE, constant->span, TEXT(c, left->span), bits,
			    TEXT(c, constant->span), swapped_bits);
	if (is_ordering(left->comparison) && stored)
		return warn_of_ordering(c, left);
	if (swapped_bits || __builtin_bswap64(stored) >> (64 - bits) == stored)
		return 0;
	if (constant->expr->kind == EXPR_NUMBER && number > 0)
		return compiler_warn(c, "\"%.*s\" is big-endian, but %.*s is not; write %s(%.*s)",
				     TEXT(c, left->span), TEXT(c, constant->span), swap,
				     TEXT(c, constant->expr->number_span));
	return compiler_warn(c, "\"%.*s\" is big-endian, but %.*s is not; write %s(%llu)",
			     TEXT(c, left->span), TEXT(c, constant->span), swap,
			     (unsigned long long)stored);
}

int check_byte_orders(struct compiler *c, const struct comparand *left,
		      const struct comparand *right)
{
	const struct comparand *big = is_big_endian(left) ? left : right;
	const struct comparand *other = big == left ? right : left;

	if (!is_big_endian(big))
		return 0;
	if (is_ordering(left->comparison))
		return warn_of_ordering(c, big);
	if (is_big_endian(other) || other->value.type)
		return 0;
	return compiler_warn(
		c,
		"\"%.*s\" is big-endian, but the type of \"%.*s\" is not; if it holds such a value anyway, give it a :TYPE",
		TEXT(c, big->span), TEXT(c, other->span));
}
