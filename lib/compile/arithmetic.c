// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A plan computes in 64 bits. An int's upper half is left as it falls, and is put right only
 * before a step that it would change, such as a division or a conversion to long.
 */
#include "compile/arithmetic.h"

#include "util/cleanup.h"

/* ---- Constants ---- */

static struct datum_shape shape_of_c_integer(bool is_signed, uint8_t size)
{
	return shape_integer(is_signed ? FIELD_SIGNED : FIELD_UNSIGNED, size);
}

static wide_int wrap_to(uint64_t bits, unsigned int width, bool is_signed)
{
	bits <<= 64 - width;
	return is_signed ? (wide_int)((int64_t)bits >> (64 - width)) : bits >> (64 - width);
}

static void start_constant(struct datum *datum, wide_int number, struct datum_shape shape)
{
	number = wrap_to((uint64_t)number, 8 * shape.unit, shape.is_signed);
	datum_start(datum,
		    (struct tapline_op){ .code = TAPLINE_OP_CONSTANT, .operand = (uint64_t)number },
		    shape);
	datum->is_sign_extended = shape.is_signed;
	datum->is_zero_extended = number >= 0;
}

bool datum_is_constant(const struct datum *datum, wide_int *number)
{
	if (datum->op_count != 1 || datum->ops[0].code != TAPLINE_OP_CONSTANT)
		return false;
	*number = wrap_to(datum->ops[0].operand, datum->width, datum->shape.is_signed);
	return true;
}

/* The first of int, unsigned int, long and unsigned long that holds @number. */
static struct datum_shape shape_that_holds(wide_int number, bool may_be_unsigned_int)
{
	if (number >= INT32_MIN && number <= INT32_MAX)
		return shape_of_c_integer(true, 4);
	if (may_be_unsigned_int && number > 0 && number <= UINT32_MAX)
		return shape_of_c_integer(false, 4);
	return shape_of_c_integer(number <= INT64_MAX, 8);
}

/* As in C, the digits alone give the type, and a minus sign is an operator. */
static void start_literal(const struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const char *digits = compiler_text(c) + expr->number_span.start;
	wide_int magnitude = expr->number < 0 ? -expr->number : expr->number;
	bool is_decimal = digits[*digits == '-' || *digits == '+'] != '0';
	struct datum_shape shape = shape_that_holds(magnitude, !is_decimal || expr->is_unsigned);

	if (expr->is_long || shape.unit == 8)
		shape = shape_of_c_integer(magnitude <= INT64_MAX ||
						   (is_decimal && expr->number < 0),
					   8);
	if (expr->is_unsigned)
		shape = shape_of_c_integer(false, shape.unit);
	start_constant(datum, expr->number, shape);
}

bool expr_is_constant(const struct compiler *c, const struct expr *expr)
{
	if (expr->kind == EXPR_NAME)
		return !name_is_value(c, expr);
	if (expr->kind == EXPR_BINARY)
		return expr_is_constant(c, expr->inner) && expr_is_constant(c, expr->right);
	if (expr->kind == EXPR_NEGATE || expr->kind == EXPR_NEGATED_NAME ||
	    expr->kind == EXPR_COMPLEMENT || expr->kind == EXPR_PARENTHESES)
		return expr_is_constant(c, expr->inner);
	return expr->kind == EXPR_NUMBER;
}

/* ---- Operands ---- */

static int compute(struct compiler *c, const struct expr *expr, const struct datum *beside,
		   struct datum *datum);

/* An array stands for the address of its first element. */
static bool decay(struct datum *datum)
{
	struct datum_shape array = datum->shape;

	if ((array.kind != SHAPE_TEXT && array.kind != SHAPE_ARRAY) ||
	    datum->storage != STORAGE_MEMORY || datum->is_only_text || datum->is_dynamic)
		return false;
	datum_take_address(datum);
	datum->shape = shape_pointer(array.inner);
	if (!array.inner.id && array.unit != 1)
		datum->shape.name = array.name;
	datum->is_user = datum->is_raw = false;
	return true;
}

/* Loads @expr as @type, or if that is natural, as a field of that label has it. */
static int load_typed(struct compiler *c, const struct expr *expr, const struct fetch_type *type,
		      struct datum *datum)
{
	const struct fetch fetch = { .expr = (struct expr *)expr, .type = *type };
	struct datum_shape declared;
	struct value value;
	int err;

	if (type->kind == FETCH_NATURAL && !find_recorded(c, expr))
		err = evaluate_with_c_type(c, expr, &value.datum);
	else
		err = value_begin(c, &fetch, &value, &type);
	if (err)
		return err;
	declared = value.datum.shape;
	/* As in filename + 1, it is the pointer that is meant. */
	value.datum.shape.is_string = false;
	if (type->kind != FETCH_NATURAL || !decay(&value.datum)) {
		err = value_finish(c, type, expr->span, &value);
		if (err)
			return err;
		if (value.form.kind != TAPLINE_VALUE_WORD && type->kind != FETCH_NATURAL)
			return FAIL(c, NOT_AN_OPERAND, expr->span, TEXT(c, expr->span),
				    value.is_array ? "an array" : "text");
		if (value.form.kind != TAPLINE_VALUE_WORD)
			return FAIL_SHAPE(c, NOT_AN_OPERAND, expr->span, &declared);
	}
	*datum = value.datum;
	return 0;
}

static int load_named_constant(struct compiler *c, const struct expr *expr,
			       const struct datum *beside, struct datum *datum)
{
	wide_int number;
	int err = find_named_constant(c, expr, beside, &number);

	if (!err)
		start_constant(datum, number, shape_that_holds(number, true));
	return err;
}

/* @beside is the other operand, whose type may know the names in this one; or NULL. */
static int load_operand(struct compiler *c, const struct expr *expr, const struct datum *beside,
			struct datum *datum)
{
	static const struct fetch_type natural = { .kind = FETCH_NATURAL };

	while (expr->kind == EXPR_PARENTHESES && !find_recorded(c, expr))
		expr = expr->inner;
	if (!expr_is_constant(c, expr))
		return load_typed(c, expr, &natural, datum);
	if (expr->kind == EXPR_NAME)
		return load_named_constant(c, expr, beside, datum);
	if (expr->kind == EXPR_PARENTHESES)
		return load_operand(c, expr->inner, beside, datum);
	if (expr->kind != EXPR_NUMBER)
		return compute(c, expr, beside, datum);
	start_literal(c, expr, datum);
	return 0;
}

/* What is narrower than an int, even a bitfield of a long, becomes an int. */
static struct datum_shape promoted(const struct datum *datum)
{
	return shape_of_c_integer(datum->width < 32 || datum->shape.is_signed,
				  datum->width <= 32 ? 4 : 8);
}

/* C's usual arithmetic conversions. */
static struct datum_shape common_shape(const struct datum *left, const struct datum *right)
{
	struct datum_shape a = promoted(left), b = promoted(right);

	if (a.unit != b.unit)
		return a.unit > b.unit ? a : b;
	return a.is_signed ? b : a;
}

static void convert(struct datum *datum, struct datum_shape shape)
{
	wide_int number;

	if (datum_is_constant(datum, &number))
		start_constant(datum, number, shape);
	else
		datum_convert(datum, shape);
}

static void widen(struct datum *datum)
{
	convert(datum, shape_of_c_integer(promoted(datum).is_signed, 8));
}

/* The accumulator now holds a new value, of which nothing is known but its @shape. */
static void become(struct datum *datum, struct datum_shape shape)
{
	memset(datum, 0, offsetof(struct datum, op_count));
	datum->shape = shape;
	datum->width = 8 * shape.unit;
}

/* ---- Ops ---- */

static unsigned int most_operands(const struct datum *datum)
{
	unsigned int count = 0, most = 0;

	for (size_t i = 0; i < datum->op_count; i++) {
		count += datum->ops[i].code < TAPLINE_OP_FIRST_STEP;
		count -= tapline_op_has_two_operands(datum->ops[i].code);
		if (count > most)
			most = count;
	}
	return most;
}

int append_operation(struct compiler *c, struct text_span span, struct datum *left,
		     enum tapline_opcode code, const struct datum *right)
{
	if (left->op_count + right->op_count >= DATUM_MAX_ARITHMETIC_OPS)
		return FAIL(c, TOO_MANY_STEPS, span, DATUM_MAX_ARITHMETIC_OPS);
	if (most_operands(right) >= TAPLINE_MAX_OPERANDS)
		return FAIL(c, TOO_MANY_OPERANDS, span, TAPLINE_MAX_OPERANDS);
	for (size_t i = 0; i < right->op_count; i++)
		datum_step(left, right->ops[i]);
	datum_step(left, (struct tapline_op){ .code = code });
	return 0;
}

/* The same for words, where a constant is added without a second operand. */
static int append_cheaply(struct compiler *c, struct text_span span, struct datum *left,
			  enum tapline_opcode code, const struct datum *right)
{
	wide_int number;

	if ((code != TAPLINE_OP_PLUS && code != TAPLINE_OP_MINUS) ||
	    !datum_is_constant(right, &number) || left->op_count >= DATUM_MAX_ARITHMETIC_OPS)
		return append_operation(c, span, left, code, right);
	number = code == TAPLINE_OP_PLUS ? number : -number;
	datum_step(left,
		   (struct tapline_op){ .code = TAPLINE_OP_ADD, .operand = (uint64_t)number });
	return 0;
}

static enum tapline_opcode opcode_of(enum operation operation, bool is_signed)
{
	switch (operation) {
	case OPERATION_ADD:
		return TAPLINE_OP_PLUS;
	case OPERATION_SUBTRACT:
		return TAPLINE_OP_MINUS;
	case OPERATION_MULTIPLY:
		return TAPLINE_OP_MULTIPLY;
	case OPERATION_DIVIDE:
		return is_signed ? TAPLINE_OP_SIGNED_DIVIDE : TAPLINE_OP_DIVIDE;
	case OPERATION_REMAINDER:
		return is_signed ? TAPLINE_OP_SIGNED_REMAINDER : TAPLINE_OP_REMAINDER;
	case OPERATION_SHIFT_LEFT:
		return TAPLINE_OP_SHIFT_LEFT;
	case OPERATION_SHIFT_RIGHT:
		return is_signed ? TAPLINE_OP_SIGNED_SHIFT_RIGHT : TAPLINE_OP_SHIFT_RIGHT;
	case OPERATION_AND:
		return TAPLINE_OP_AND;
	case OPERATION_OR:
		return TAPLINE_OP_OR;
	case OPERATION_XOR:
		break;
	}
	return TAPLINE_OP_XOR;
}

/* ---- Integers ---- */

static bool is_shift(enum operation operation)
{
	return operation == OPERATION_SHIFT_LEFT || operation == OPERATION_SHIFT_RIGHT;
}

static bool is_division(enum operation operation)
{
	return operation == OPERATION_DIVIDE || operation == OPERATION_REMAINDER;
}

static bool has_result(enum operation operation, wide_int right)
{
	return is_shift(operation) ? right >= 0 && right < 64 : right || !is_division(operation);
}

/* The low 64 bits of the result, which there must be. */
static uint64_t fold(enum operation operation, wide_int left, wide_int right)
{
	switch (operation) {
	case OPERATION_ADD:
		return (uint64_t)(left + right);
	case OPERATION_SUBTRACT:
		return (uint64_t)(left - right);
	case OPERATION_MULTIPLY:
		return (uint64_t)left * (uint64_t)right;
	case OPERATION_DIVIDE:
		return (uint64_t)(left / right);
	case OPERATION_REMAINDER:
		return (uint64_t)(left % right);
	case OPERATION_SHIFT_LEFT:
		return (uint64_t)left << right;
	case OPERATION_SHIFT_RIGHT:
		return (uint64_t)(left >> right);
	case OPERATION_AND:
		return (uint64_t)(left & right);
	case OPERATION_OR:
		return (uint64_t)(left | right);
	case OPERATION_XOR:
		break;
	}
	return (uint64_t)(left ^ right);
}

/* Converts both operands, and gives the type of the result. */
static struct datum_shape balance(enum operation operation, struct datum *left, struct datum *right)
{
	struct datum_shape shape = is_shift(operation) ? promoted(left) : common_shape(left, right);
	wide_int count;

	/* C leaves $pid<<32 undefined, and it can only be meant as a long. */
	if (is_shift(operation) && datum_is_constant(right, &count) && count >= 32)
		shape = shape_of_c_integer(shape.is_signed, 8);
	convert(left, shape);
	if (is_shift(operation))
		widen(right);
	else
		convert(right, shape);
	return shape;
}

static int combine_integers(struct compiler *c, struct text_span span, enum operation operation,
			    struct datum *left, struct datum *right)
{
	struct datum_shape shape = balance(operation, left, right);
	bool needs_whole_words = is_division(operation) || operation == OPERATION_SHIFT_RIGHT;
	wide_int a, b;
	int err = 0;

	if (datum_is_constant(right, &b) && !has_result(operation, b)) {
		err = compiler_warn(c, "\"%.*s\" is never readable, since it %s", TEXT(c, span),
				    is_shift(operation) ? "shifts by a count outside 0 to 63" :
							  "divides by zero");
	} else if (datum_is_constant(left, &a) && datum_is_constant(right, &b)) {
		int64_t result = (int64_t)fold(operation, a, b);

		/* Likewise for constants that overflow an int, such as 4*1024*1024*1024. */
		if (shape.is_signed && result != (int32_t)result)
			shape = shape_of_c_integer(true, 8);
		start_constant(left, result, shape);
		return 0;
	}
	if (needs_whole_words) {
		datum_extend(left);
		datum_extend(right);
	}
	if (!err)
		err = append_cheaply(c, span, left, opcode_of(operation, shape.is_signed), right);
	become(left, shape);
	left->is_zero_extended = needs_whole_words && !shape.is_signed;
	/* The least int, divided by -1, is too big for an int. */
	left->is_sign_extended = needs_whole_words && shape.is_signed &&
				 operation != OPERATION_DIVIDE;
	return err;
}

static int combine_with_number(struct compiler *c, struct text_span span, enum operation operation,
			       struct datum *left, wide_int number)
{
	struct datum right;

	start_constant(&right, number, shape_that_holds(number, false));
	return combine_integers(c, span, operation, left, &right);
}

/* ---- Pointers ---- */

static bool is_pointer(const struct datum *datum)
{
	return datum->shape.kind == SHAPE_POINTER;
}

/* An event's format names a type that BTF may lack. */
static bool names_bytes(const char *name)
{
	return !name || (strchr(name, '*') == strrchr(name, '*') &&
			 (strstr(name, "void *") || strstr(name, "char *")));
}

/* As in the kernel's C, a pointer to void or to a function counts in bytes. */
static int find_stride(struct compiler *c, const struct expr *expr, const struct datum *pointer,
		       uint64_t *stride)
{
	struct type type = target_complete_type(c->target, c->site->place.module,
						pointer->shape.inner);

	depend_on_type(c, type);
	*stride = type_size(type);
	if (type_kind(type) == TYPE_FUNCTION ||
	    (type_kind(type) == TYPE_VOID && names_bytes(pointer->shape.name)))
		*stride = 1;
	return *stride ? 0 : FAIL_SHAPE(c, UNKNOWN_STRIDE, expr->span, &pointer->shape);
}

static int scale(struct compiler *c, struct text_span span, struct datum *count, uint64_t stride)
{
	widen(count);
	return stride == 1 ? 0 : combine_with_number(c, span, OPERATION_MULTIPLY, count, stride);
}

static int subtract_pointers(struct compiler *c, const struct expr *expr, struct datum *left,
			     struct datum *right)
{
	uint64_t stride, other;
	int err = find_stride(c, expr->inner, left, &stride) ?:
			  find_stride(c, expr->right, right, &other);

	if (err)
		return err;
	if (stride != other)
		return FAIL(c, UNLIKE_POINTERS, expr->operator_span, (unsigned long long)stride,
			    (unsigned long long)other);
	err = append_operation(c, expr->span, left, TAPLINE_OP_MINUS, right);
	become(left, shape_of_c_integer(true, 8));
	if (err || stride == 1)
		return err;
	return combine_with_number(c, expr->span, OPERATION_DIVIDE, left, stride);
}

static int move_pointer(struct compiler *c, const struct expr *expr, struct datum *left,
			struct datum *right)
{
	bool is_first = is_pointer(left);
	struct datum_shape shape = is_first ? left->shape : right->shape;
	uint64_t stride;
	int err = find_stride(c, is_first ? expr->inner : expr->right, is_first ? left : right,
			      &stride);

	if (!err)
		err = scale(c, expr->span, is_first ? right : left, stride);
	if (!err)
		err = append_cheaply(c, expr->span, left, opcode_of(expr->operation, false), right);
	become(left, shape);
	return err;
}

/* ---- Expressions ---- */

static int combine(struct compiler *c, const struct expr *expr, struct datum *left,
		   struct datum *right)
{
	bool subtracts = expr->operation == OPERATION_SUBTRACT;

	/* C has no other operators for pointers. Here they work on the address. */
	if ((!subtracts && expr->operation != OPERATION_ADD) ||
	    (!is_pointer(left) && !is_pointer(right)))
		return combine_integers(c, expr->span, expr->operation, left, right);
	if (subtracts && is_pointer(left) && is_pointer(right))
		return subtract_pointers(c, expr, left, right);
	if (is_pointer(right) && (subtracts || is_pointer(left)))
		return FAIL(c, POINTER_NOT_A_COUNT, expr->right->span, TEXT(c, expr->right->span),
			    subtracts ? "subtracted from a number" : "added to another");
	return move_pointer(c, expr, left, right);
}

static int compute_binary(struct compiler *c, const struct expr *expr, const struct datum *beside,
			  struct datum *left)
{
	bool is_left_constant = expr_is_constant(c, expr->inner);
	struct datum right;
	int err;

	/* A value comes before a constant, whose names it may know, as in O_CREAT&flags. */
	if (is_left_constant && !expr_is_constant(c, expr->right))
		err = load_operand(c, expr->right, NULL, &right) ?:
			      load_operand(c, expr->inner, &right, left);
	else
		err = load_operand(c, expr->inner, beside, left) ?:
			      load_operand(c, expr->right, is_left_constant ? beside : left,
					   &right);
	return err ?: combine(c, expr, left, &right);
}

static int compute(struct compiler *c, const struct expr *expr, const struct datum *beside,
		   struct datum *datum)
{
	enum operation operation = expr->kind == EXPR_COMPLEMENT ? OPERATION_XOR :
								   OPERATION_MULTIPLY;

	if (expr->kind == EXPR_BINARY)
		return compute_binary(c, expr, beside, datum);
	return load_operand(c, expr->inner, beside, datum) ?:
		       combine_with_number(c, expr->span, operation, datum, -1);
}

int evaluate_arithmetic(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	if (expr->kind == EXPR_TYPED)
		return load_typed(c, expr->inner, expr->type, datum);
	if (expr->kind == EXPR_PARENTHESES)
		return load_operand(c, expr, NULL, datum);
	return compute(c, expr, NULL, datum);
}

int evaluate_integer(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	int err = load_operand(c, expr, NULL, datum);

	if (err)
		return err;
	if (is_pointer(datum))
		return FAIL(c, POINTER_NOT_A_COUNT, expr->span, TEXT(c, expr->span),
			    "an index or a length");
	widen(datum);
	return 0;
}

int fold_constant(struct compiler *c, const struct expr *expr, const struct datum *beside,
		  wide_int *number)
{
	struct datum datum;
	int err = load_operand(c, expr, beside, &datum);

	if (err || datum_is_constant(&datum, number))
		return err;
	return FAIL(c, UNREADABLE, expr->span, TEXT(c, expr->span),
		    "it divides by zero, or shifts by a count outside 0 to 63");
}

/* Ops cannot copy an operand, so each bound reads the index again. */
static int bound_index(struct compiler *c, struct text_span span, struct datum *index,
		       uint64_t count)
{
	bool may_be_negative = !index->is_zero_extended || index->shape.is_signed;
	struct datum room, plain = *index;
	int err;

	start_constant(&room, count - 1, shape_of_c_integer(true, 8));
	err = append_operation(c, span, &room, TAPLINE_OP_MINUS, &plain) ?:
		      append_operation(c, span, index, TAPLINE_OP_BOUND, &room);
	if (err || !may_be_negative)
		return err;
	return append_operation(c, span, index, TAPLINE_OP_BOUND, &plain);
}

int append_index(struct compiler *c, struct text_span span, struct datum *array,
		 struct datum *index, uint64_t size, uint64_t count)
{
	int err = count ? bound_index(c, span, index, count) : 0;

	if (!err)
		err = scale(c, span, index, size);
	return err ?: append_operation(c, span, array, TAPLINE_OP_PLUS, index);
}

int evaluate_address_of(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct text_span span = expr->inner->span;
	struct datum_shape pointer;
	int err = evaluate_with_c_type(c, expr->inner, datum);

	if (err)
		return err;
	if (datum->bit_count)
		return FAIL(c, NO_ADDRESS, span, TEXT(c, span), "is a bitfield");
	if (datum->storage != STORAGE_MEMORY || datum->is_only_text)
		return FAIL(c, NO_ADDRESS, span, TEXT(c, span),
			    "is no member, element or @VARIABLE in memory");
	pointer = shape_pointer(datum->shape.type);
	datum_take_address(datum);
	become(datum, pointer);
	return 0;
}
