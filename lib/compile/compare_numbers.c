// SPDX-License-Identifier: LGPL-2.1-or-later
/* Comparisons of numbers. They use mathematical values: -1 is below any unsigned one, unlike in C. */
#include "compile/filter.h"
#include "util/cleanup.h"
#include "util/errno_names.h"

/* ---- A big-endian value is compared as it lies in memory, which is rarely what was meant ---- */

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
		"\"%.*s\" is big-endian, so \"%.*s\" does not order it by its value; write %.*s:be%u",
		TEXT(c, side->span), TEXT(c, side->filter->comparison_span), TEXT(c, side->span),
		side->value.datum.width);
}

static int check_constant_byte_order(struct compiler *c, const struct comparand *left,
				     const struct fetch *constant, wide_int number)
{
	unsigned int bits = left->value.datum.width,
		     swapped_bits = 8 * constant->expr->swapped_size;
	uint64_t stored = (uint64_t)number & UINT64_MAX >> (64 - bits);
	const char *swap = bits == 16 ? "htons" : bits == 32 ? "htonl" : "cpu_to_be64";

	if (swapped_bits && left->value.type && left->value.type->kind == FETCH_BIG_ENDIAN)
		return compiler_warn(c,
				     "\"%.*s:be%u\" is in host order, but %.*s is not; write %.*s",
				     TEXT(c, left->span), bits, TEXT(c, constant->span),
				     TEXT(c, constant->expr->number_span));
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
		return compiler_warn(
			c, "\"%.*s\" is big-endian, but %.*s is not; write %s(%.*s), or %.*s:be%u",
			TEXT(c, left->span), TEXT(c, constant->span), swap,
			TEXT(c, constant->expr->number_span), TEXT(c, left->span), bits);
	return compiler_warn(
		c, "\"%.*s\" is big-endian, but %.*s is not; write %s(%llu), or %.*s:be%u",
		TEXT(c, left->span), TEXT(c, constant->span), swap, (unsigned long long)stored,
		TEXT(c, left->span), bits);
}

static int check_byte_orders(struct compiler *c, const struct comparand *left,
			     const struct comparand *right)
{
	const struct comparand *big = is_big_endian(left) ? left : right;
	const struct comparand *other = big == left ? right : left;

	if (!is_big_endian(big))
		return 0;
	if (is_ordering(left->comparison))
		return warn_of_ordering(c, big);
	if (is_big_endian(other) ||
	    (other->value.type && other->value.type->kind != FETCH_BIG_ENDIAN))
		return 0;
	return compiler_warn(
		c,
		"\"%.*s\" is big-endian, but the type of \"%.*s\" is not; write %.*s:be%u, or if both are, give it a :TYPE",
		TEXT(c, big->span), TEXT(c, other->span), TEXT(c, big->span),
		big->value.datum.width);
}

/* ---- The comparisons ---- */

struct interval {
	wide_int low;
	wide_int high;
};

static struct interval interval_of(const struct datum *datum)
{
	wide_int count = (wide_int)1 << datum->width;

	if (datum->shape.is_signed)
		return (struct interval){ -count / 2, count / 2 - 1 };
	return (struct interval){ 0, count - 1 };
}

static int refuse_range(struct compiler *c, const struct comparand *left, struct text_span constant,
			wide_int number)
{
	const struct datum *datum = &left->value.datum;
	const char *fix = number < 0 ? "s64" : "u64";

	if (number < 0 && !datum->shape.is_signed && datum->width == 32)
		fix = "s32";
	else if (datum->shape.kind == SHAPE_WORD)
		fix = "s32 or :s64";
	else if (number > 0 && number <= UINT32_MAX && datum->width == 32)
		fix = "u32";
	return FAIL(c, CONSTANT_OUT_OF_RANGE, constant, TEXT(c, left->span),
		    datum->shape.is_signed ? "a signed" : "an unsigned", datum->width,
		    TEXT(c, constant), fix);
}

/* As bits, a constant may be written signed or unsigned, or as ~BITS. */
static int check_bits(struct compiler *c, const struct comparand *left,
		      const struct fetch *constant, wide_int number)
{
	wide_int count = (wide_int)1 << left->value.datum.width;
	wide_int least = constant->expr->kind == EXPR_NUMBER ? -count / 2 : -count;

	return number < least || number >= count ? refuse_range(c, left, constant->span, number) :
						   0;
}

static int warn_of_fixed_result(struct compiler *c, const struct comparand *left, wide_int number,
				bool result)
{
	struct text_span whole = span_join(left->filter->left.span, left->filter->right.span);
	const struct datum *datum = &left->value.datum;
	const char *fix = datum->shape.is_signed ? "" : "; a :TYPE such as :s64 makes it signed";

	/* Only "< 0" and ">= 0" are attempts to tell failure from success. */
	if (!number && !datum->shape.is_signed && datum->width >= 32 &&
	    (datum->is_result || datum->shape.kind == SHAPE_POINTER))
		return compiler_warn(
			c,
			"\"%.*s\" is always %s in %s, since \"%.*s\" is %s; %sIS_ERR(%.*s) works for integers and pointers alike",
			TEXT(c, whole), result ? "true" : "false", c->site->name,
			TEXT(c, left->span),
			datum->shape.kind == SHAPE_POINTER ? "a pointer" : "unsigned",
			result ? "!" : "", TEXT(c, left->span));
	return compiler_warn(c, "\"%.*s\" is always %s in %s, since \"%.*s\" is %s %u-bit value%s",
			     TEXT(c, whole), result ? "true" : "false", c->site->name,
			     TEXT(c, left->span),
			     datum->shape.is_signed ? "a signed" : "an unsigned", datum->width,
			     fix);
}

static struct interval interval_where(enum comparison comparison, wide_int number,
				      struct interval all)
{
	switch (comparison) {
	case COMPARE_LESS:
		return (struct interval){ all.low, number - 1 };
	case COMPARE_AT_MOST:
		return (struct interval){ all.low, number };
	case COMPARE_GREATER:
		return (struct interval){ number + 1, all.high };
	case COMPARE_AT_LEAST:
		return (struct interval){ number, all.high };
	case COMPARE_EQUAL:
	case COMPARE_UNEQUAL:
	case COMPARE_OVERLAP:
	case COMPARE_GLOB:
	case COMPARE_NONZERO:
	case COMPARE_IS_ERROR:
		break;
	}
	return (struct interval){ number, number };
}

int compare_with_number(struct compiler *c, struct comparand *left, wide_int number,
			struct branch branch)
{
	const struct value *value = &left->value;
	struct interval all, wanted;
	int err = comparand_finish_word(c, left) ?:
			  check_constant_byte_order(c, left, left->right, number);
	bool is_empty;

	if (err)
		return err;
	if (left->comparison == COMPARE_OVERLAP) {
		emit_masked(c, value, (uint64_t)number, 0, branch_negated(branch, true));
		return check_bits(c, left, left->right, number);
	}
	/* A negative number beside a pointer is the pointer that ERR_PTR() makes of it. */
	if (value->datum.shape.kind == SHAPE_POINTER)
		number = (uint64_t)number;
	all = interval_of(&value->datum);
	if (number < all.low || number > all.high)
		return refuse_range(c, left, left->right->span, number);

	wanted = interval_where(left->comparison, number, all);
	is_empty = wanted.low > wanted.high;
	if (is_empty)
		wanted = all;
	emit_range(c, value, wanted.low, wanted.high,
		   branch_negated(branch, is_empty || left->comparison == COMPARE_UNEQUAL));
	if (wanted.low == all.low && wanted.high == all.high)
		return warn_of_fixed_result(c, left, number, !is_empty);
	return 0;
}

int compare_masked(struct compiler *c, struct comparand *left, wide_int mask, wide_int bits,
		   struct branch branch)
{
	int err = comparand_finish_word(c, left);

	if (!err)
		err = check_bits(c, left, &left->filter->mask, mask) ?:
			      check_bits(c, left, left->right, bits);
	if (err)
		return err;
	if (bits & ~mask & (((wide_int)1 << left->value.datum.width) - 1))
		return FAIL(c, BITS_OUTSIDE_MASK, left->right->span);
	emit_masked(c, &left->value, (uint64_t)mask, (uint64_t)bits,
		    branch_negated(branch, left->comparison == COMPARE_UNEQUAL));
	return check_constant_byte_order(c, left, &left->filter->mask, mask) ?:
		       check_constant_byte_order(c, left, left->right, bits);
}

/* A word of no known type may hold an int, which a function leaves with zeros above it. */
static void emit_untyped_errors(struct compiler *c, const struct value *value, struct branch branch)
{
	struct chain chain = chain_start(branch, false);

	emit_range(c, value, -MAX_ERRNO, -1, chain_next(c, &chain, false));
	emit_range(c, value, (uint32_t)-MAX_ERRNO, UINT32_MAX, chain_next(c, &chain, true));
}

/* As in the kernel's IS_ERR_VALUE(), an unsigned value may hold an error too. */
int compare_with_errors(struct compiler *c, struct comparand *left, struct branch branch)
{
	const struct datum *datum = &left->value.datum;
	int err = comparand_finish_word(c, left);
	wide_int lowest = -MAX_ERRNO;

	if (err)
		return err;
	if (!datum->shape.is_signed && datum->width < 32)
		return FAIL_SHAPE(c, NEVER_AN_ERROR, left->span, &datum->shape);
	if (datum->shape.is_signed && interval_of(datum).low > lowest)
		lowest = interval_of(datum).low;
	if (datum->shape.kind == SHAPE_WORD)
		emit_untyped_errors(c, &left->value, branch);
	else
		emit_range(c, &left->value, lowest, -1, branch);
	return 0;
}

static void widen(struct value *value)
{
	datum_extend(&value->datum);
	value->datum.width = 64;
	value->form.length = 8;
}

/* Whether it may be past INT64_MAX. A pointer is just bits, so that it can equal a long. */
static bool is_huge(const struct value *value)
{
	return !value->datum.shape.is_signed && value->datum.width == 64 &&
	       value->datum.shape.kind != SHAPE_POINTER;
}

/*
 * No one instruction compares a signed word with an unsigned one, so this settles the negative case
 * first. @outcome is that of the comparison then, and counts only if @huge can be read.
 */
static void settle_negative(struct compiler *c, const struct value *signed_value,
			    const struct value *huge, bool outcome, struct branch branch)
{
	struct branch sign = { .on_true = branch.on_false, .on_false = label_create(c) };

	outcome ^= branch.negate;
	if (outcome)
		sign.on_true = label_create(c);
	emit_range(c, signed_value, INT64_MIN, -1, sign);
	if (outcome) {
		label_bind(c, sign.on_true);
		branch.negate = false;
		emit_range(c, huge, 0, UINT64_MAX, branch);
	}
	label_bind(c, sign.on_false);
}

static void emit_pair(struct compiler *c, uint8_t kind, struct value *a, struct value *b,
		      struct branch branch)
{
	bool a_is_signed = a->datum.shape.is_signed, b_is_signed = b->datum.shape.is_signed;
	bool is_mixed = (a_is_signed && is_huge(b)) || (b_is_signed && is_huge(a));

	widen(a);
	widen(b);
	if (is_mixed && kind != TAPLINE_TEST_OVERLAP)
		settle_negative(c, a_is_signed ? a : b, a_is_signed ? b : a,
				kind == TAPLINE_TEST_BELOW && a_is_signed, branch);
	else if (kind == TAPLINE_TEST_BELOW && (a_is_signed || b_is_signed) &&
		 a->datum.shape.kind != SHAPE_POINTER && b->datum.shape.kind != SHAPE_POINTER)
		kind = TAPLINE_TEST_LESS;
	emit_test(c, (struct tapline_test){ .kind = kind }, a, b, branch);
}

int compare_values(struct compiler *c, struct comparand *left, struct comparand *right,
		   struct branch branch)
{
	static const struct {
		uint8_t kind;
		bool swap;
		bool negate;
	} forms[] = {
		[COMPARE_EQUAL] = { TAPLINE_TEST_EQUAL, false, false },
		[COMPARE_UNEQUAL] = { TAPLINE_TEST_EQUAL, false, true },
		[COMPARE_LESS] = { TAPLINE_TEST_BELOW, false, false },
		[COMPARE_AT_MOST] = { TAPLINE_TEST_BELOW, true, true },
		[COMPARE_GREATER] = { TAPLINE_TEST_BELOW, true, false },
		[COMPARE_AT_LEAST] = { TAPLINE_TEST_BELOW, false, true },
		[COMPARE_OVERLAP] = { TAPLINE_TEST_OVERLAP, false, false },
	};
	int err = comparand_finish_word(c, left) ?: comparand_finish_word(c, right);
	bool swap;

	if (!err)
		err = check_byte_orders(c, left, right);
	if (err)
		return err;
	swap = forms[left->comparison].swap;
	emit_pair(c, forms[left->comparison].kind, swap ? &right->value : &left->value,
		  swap ? &left->value : &right->value,
		  branch_negated(branch, forms[left->comparison].negate));
	return 0;
}
