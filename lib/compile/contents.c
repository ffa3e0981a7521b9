// SPDX-License-Identifier: LGPL-2.1-or-later
/* What lies at an address: text(), bytes(), strings() and *VALUE. */
#include "abi/record.h"
#include "compile/arithmetic.h"
#include "compile/layout.h"
#include "util/cleanup.h"

int follow_pointer(struct compiler *c, struct text_span span, struct datum_shape shape,
		   struct datum *datum)
{
	/* A program must not be able to pass a kernel address, and have what is there recorded. */
	bool is_from_program = c->builder.header.flags & TAPLINE_PLAN_SYSTEM_CALL &&
			       datum->ops[0].code == TAPLINE_OP_EVENT;
	bool is_in_user_memory = datum->storage == STORAGE_MEMORY && datum->is_user;
	int err = load_address(c, span, datum);

	if (err)
		return err;
	datum_point(datum, 0, shape);
	datum->is_user |= is_from_program || is_in_user_memory;
	return 0;
}

/* How many more operands are waiting after @op than before it. */
static int operands_added(const struct tapline_op *op)
{
	return (op->code < TAPLINE_OP_FIRST_STEP) - tapline_op_has_two_operands(op->code);
}

int bound_datum(struct compiler *c, struct text_span span, struct datum *length,
		struct datum *datum)
{
	datum_extend(length);
	datum_take_address(datum);
	datum->storage = STORAGE_MEMORY;
	return append_operation(c, span, datum, TAPLINE_OP_BOUND, length);
}

void take_bound(const struct datum *datum, struct datum *length)
{
	size_t end = datum->op_count - 1, first = 0;
	struct tapline_op last = datum->ops[end];

	if (last.code == TAPLINE_OP_BOUND) {
		first = end;
		for (int operands = 0; operands < 1;)
			operands += operands_added(&datum->ops[--first]);
	}
	datum_start(length, datum->ops[first], shape_word());
	while (++first < end)
		datum_step(length, datum->ops[first]);
	/* The length of an event's dynamic array is the high half of its word. */
	if (last.code == TAPLINE_OP_DYNAMIC)
		datum_step(length,
			   (struct tapline_op){ .code = TAPLINE_OP_LOAD,
						.size = sizeof(uint16_t),
						.operand = last.operand + sizeof(uint16_t) });
}

/* ---- Expressions ---- */

static struct datum_shape shape_bytes(enum field_format format, uint64_t size, const char *name)
{
	return (struct datum_shape){
		.kind = SHAPE_ARRAY, .size = size, .format = format, .unit = 1, .name = name
	};
}

/* As for :string, an array, a struct or +OFFSET() is the memory itself, and a word points to it. */
static int evaluate_memory(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const struct datum_shape *shape = &datum->shape;
	int err = evaluate_with_c_type(c, expr, datum);

	if (err)
		return err;
	if (datum->storage == STORAGE_MEMORY && shape->format != FIELD_LIST &&
	    (!shape_is_scalar(shape) || (datum->is_raw && shape->kind != SHAPE_POINTER)))
		return 0;
	if (!shape_is_scalar(shape) || shape->unit != sizeof(uint64_t) || datum->bit_count)
		return FAIL_SHAPE(c, NOT_AN_ADDRESS, expr->span, shape);
	return follow_pointer(c, expr->span, shape_word(), datum);
}

/* A length that is known now makes an array of a fixed size, which is quicker and never cut. */
static int evaluate_sized(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct datum length;
	wide_int size = 0;
	int err = evaluate_memory(c, expr->inner, datum) ?:
							   evaluate_integer(c, expr->right, &length);

	if (err)
		return err;
	if (datum_is_constant(&length, &size) && size < 0)
		return FAIL(c, NEGATIVE_LENGTH, expr->right->span);
	if (size > TAPLINE_MAX_STRING || datum->is_dynamic)
		size = 0;
	datum->shape = expr->kind == EXPR_TEXT ? shape_text(size, "text") :
						 shape_bytes(FIELD_BYTES, size, "bytes");
	datum->is_raw = datum->is_only_text = datum->may_be_row = datum->is_by_value = false;
	return size ? 0 : bound_datum(c, expr->span, &length, datum);
}

/* An array of a known length need not end with a NULL. */
static bool may_be_list(const struct datum *datum)
{
	const struct datum_shape *shape = &datum->shape;

	if (shape->kind == SHAPE_POINTER)
		return type_kind(shape->inner) == TYPE_VOID ||
		       type_kind(shape->inner) == TYPE_POINTER;
	if (shape->kind == SHAPE_ARRAY)
		return datum->storage == STORAGE_MEMORY && !shape->size &&
		       type_kind(shape->inner) == TYPE_POINTER;
	return shape_is_scalar(shape) && shape->unit == sizeof(uint64_t);
}

static int evaluate_strings(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct text_span span = expr->inner->span;
	int err = evaluate_with_c_type(c, expr->inner, datum);

	if (err)
		return err;
	if (!may_be_list(datum))
		return FAIL_SHAPE(c, NOT_A_LIST, span, &datum->shape);
	if (datum->shape.kind == SHAPE_POINTER ||
	    (shape_is_scalar(&datum->shape) && !datum->is_raw))
		err = follow_pointer(c, span, shape_word(), datum);
	datum->shape = shape_bytes(FIELD_LIST, 0, "strings");
	datum->is_dynamic = datum->is_only_text = true;
	return err;
}

/* A struct that is in memory already, as after a cast, stands for itself. */
static int evaluate_pointee(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct datum_shape *shape = &datum->shape;
	struct text_span span = expr->inner->span;
	int err = evaluate_with_c_type(c, expr->inner, datum);
	struct type type;

	if (err)
		return err;
	if (type_kind(shape->type) != TYPE_STRUCT || datum->storage != STORAGE_MEMORY) {
		type = target_complete_type(c->target, c->site->place.module, shape->inner);
		if (shape->kind != SHAPE_POINTER || !type_size(type))
			return FAIL_SHAPE(c, NOTHING_POINTED_TO, span, shape);
		err = follow_pointer(c, span, shape_of_type(type), datum);
	}
	if (!err && type_kind(shape->type) == TYPE_STRUCT) {
		depend_on_type(c, shape->type);
		shape->format = FIELD_STRUCT;
		datum->is_by_value = false;
	}
	return err;
}

int evaluate_contents(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	if (expr->kind == EXPR_POINTEE)
		return evaluate_pointee(c, expr, datum);
	return (expr->kind == EXPR_STRINGS ? evaluate_strings : evaluate_sized)(c, expr, datum);
}

/* ---- Values ---- */

void finish_bytes(struct value *value, enum field_format format, uint16_t length)
{
	struct datum *datum = &value->datum;

	value->form = (struct tapline_value){ .kind = TAPLINE_VALUE_BYTES,
					      .flags = datum->is_user ? TAPLINE_VALUE_USER : 0,
					      .length = length };
	value->format = format;
	value->is_array = true;
	datum->shape.unit = 1;
	datum->shape.is_signed = false;
	datum_take_address(datum);
}

int finish_contents(struct compiler *c, struct text_span span, struct value *value)
{
	const struct datum_shape *shape = &value->datum.shape;

	if (shape->size > TAPLINE_RECORD_MAX)
		return FAIL_SHAPE(c, STRUCT_TOO_BIG, span, shape, (unsigned long long)shape->size,
				  TAPLINE_RECORD_MAX);
	if (shape->format == FIELD_STRUCT && !shape->size)
		return FAIL(c, UNREADABLE, span, TEXT(c, span), "that struct is empty");
	finish_bytes(value, shape->format, shape->size);
	if (value->format == FIELD_LIST)
		value->form.flags |= TAPLINE_VALUE_LIST;
	return 0;
}

void value_prefer_text(struct value *value)
{
	if (!(value->form.flags & TAPLINE_VALUE_WALKS))
		return;
	value->form.kind = TAPLINE_VALUE_STRING;
	value->format = FIELD_STRING;
	value->is_array = false;
}

int describe_struct(struct compiler *c, struct text_span span, const struct value *value,
		    struct field *field)
{
	int err = layout_build(value->datum.shape.type, field);

	if (err == -E2BIG)
		return FAIL_SHAPE(c, STRUCT_TOO_COMPLEX, span, &value->datum.shape,
				  LAYOUT_MAX_MEMBERS, LAYOUT_MAX_DEPTH);
	return err ? compiler_no_memory(c) : 0;
}
