// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a datum and its :TYPE to what the plan records or tests. */
#include "compile/compiler.h"
#include "util/cleanup.h"

/* Of an array or a struct that is recorded whole without being asked for by length. */
#define NATURAL_BYTES_MAX 4096

static int finish_word(struct compiler *c, struct text_span span, struct value *value)
{
	struct datum *datum = &value->datum;
	int err = load_scalar(c, span, datum);

	value->form.kind = TAPLINE_VALUE_WORD;
	value->form.length = datum->shape.unit;
	value->form.flags = datum->shape.is_signed ? TAPLINE_VALUE_SIGNED : 0;
	value->format = datum->shape.format;
	return err;
}

/* What is in memory becomes a ref of this kind. */
static void finish_reference(struct value *value, enum tapline_value_kind kind, uint64_t length)
{
	struct datum *datum = &value->datum;

	value->form.kind = kind;
	value->form.length = length;
	value->form.flags = datum->is_user ? TAPLINE_VALUE_USER : 0;
	value->format = kind == TAPLINE_VALUE_BYTES ? datum->shape.format : FIELD_STRING;
	value->is_array = kind != TAPLINE_VALUE_STRING;
	datum_take_address(datum);
}

static void finish_text(struct value *value)
{
	const struct datum *datum = &value->datum;
	bool is_bounded = !datum->is_raw && datum->shape.size <= TAPLINE_MAX_STRING;

	finish_reference(value, TAPLINE_VALUE_STRING, is_bounded ? datum->shape.size : 0);
}

/* Makes a struct, or an array of them, the widest integers that it divides into. */
static void split_into_units(struct datum_shape *shape)
{
	for (shape->unit = 8; shape->size % shape->unit;)
		shape->unit /= 2;
	shape->format = FIELD_HEX;
	shape->is_signed = false;
}

/* Such as atomic_t and kuid_t, which stand for the one integer that they hold. */
static void unwrap(struct datum *datum)
{
	const struct datum_shape *shape = &datum->shape;
	struct member member, other;

	for (int depth = 0; depth < LIMIT_DEPTH; depth++) {
		if (shape->size > 8 || !shape_member(shape, 0, &member) ||
		    shape_member(shape, 1, &other) || member.bit_count ||
		    type_size(member.type) != shape->size || type_kind(member.type) == TYPE_ARRAY)
			return;
		datum_select(datum, &member);
	}
}

static int finish_natural(struct compiler *c, struct text_span span, struct value *value)
{
	struct datum *datum = &value->datum;
	struct datum_shape *shape = &datum->shape;

	if (shape->format == FIELD_BYTES || shape->format == FIELD_LIST ||
	    shape->format == FIELD_STRUCT)
		return finish_contents(c, span, value);
	unwrap(datum);
	if (!shape_is_scalar(shape) && !shape->unit)
		split_into_units(shape);
	if (shape->kind == SHAPE_STRUCT && shape->size == shape->unit)
		shape->kind = SHAPE_INTEGER;
	if (shape_is_scalar(shape) || datum->storage != STORAGE_MEMORY)
		return finish_word(c, span, value);
	if (shape->kind == SHAPE_TEXT) {
		finish_text(value);
		return 0;
	}
	if (!datum->is_dynamic && (!shape->size || shape->size > NATURAL_BYTES_MAX))
		return FAIL_SHAPE(c, NOT_ONE_VALUE, span, shape);
	finish_reference(value, TAPLINE_VALUE_BYTES, shape->size);
	return 0;
}

static struct datum_shape shape_of_fetch_type(const struct fetch_type *type)
{
	static const enum field_format formats[] = {
		[FETCH_UNSIGNED] = FIELD_UNSIGNED, [FETCH_SIGNED] = FIELD_SIGNED,
		[FETCH_HEX] = FIELD_HEX,	   [FETCH_CHAR] = FIELD_CHAR,
		[FETCH_BITFIELD] = FIELD_UNSIGNED, [FETCH_SYMBOL] = FIELD_SYMBOL,
		[FETCH_SYMSTR] = FIELD_SYMBOL,	   [FETCH_BIG_ENDIAN] = FIELD_UNSIGNED,
	};

	return shape_integer(formats[type->kind], type->size);
}

/* Whether a :TYPE says what the bytes there are, rather than converting a value. */
static bool is_reinterpreted(const struct datum *datum, const struct fetch_type *type)
{
	if (datum->storage == STORAGE_ACCUMULATOR)
		return false;
	return datum->is_raw || !shape_is_scalar(&datum->shape) ||
	       (type->kind == FETCH_BITFIELD && datum->storage == STORAGE_MEMORY);
}

static int finish_integer(struct compiler *c, const struct fetch_type *type, struct text_span span,
			  struct value *value)
{
	struct datum_shape shape = shape_of_fetch_type(type);
	struct datum *datum = &value->datum;
	int err;

	if (!datum->is_raw)
		unwrap(datum);
	if (datum->storage == STORAGE_WORDS && !shape_is_scalar(&datum->shape) &&
	    shape.size > datum->shape.size)
		return FAIL(c, UNREADABLE, span, TEXT(c, span), "it is smaller than that type");
	if (is_reinterpreted(datum, type)) {
		datum->shape = shape;
		datum->bit_offset = datum->bit_count = 0;
	}
	err = load_scalar(c, span, datum);
	if (err)
		return err;
	datum_convert(datum, shape);
	if (type->kind == FETCH_BITFIELD)
		datum_take_bits(datum, type->bit_offset, type->bit_count, false);
	if (type->kind == FETCH_BIG_ENDIAN)
		datum_swap_bytes(datum);
	if (type->kind != FETCH_SYMSTR)
		return finish_word(c, span, value);
	value->form.kind = TAPLINE_VALUE_SYMBOL;
	value->format = FIELD_STRING;
	return 0;
}

static int refuse_array(struct compiler *c, const struct fetch_type *type, struct text_span span)
{
	return FAIL(c, ARRAY_NOT_IN_MEMORY, span, TEXT(c, span), type->count);
}

static int finish_integers(struct compiler *c, const struct fetch_type *type, struct text_span span,
			   struct value *value)
{
	struct datum *datum = &value->datum;

	if (datum->storage != STORAGE_MEMORY)
		return refuse_array(c, type, span);
	if (datum->is_dynamic && (type->kind == FETCH_SYMSTR || type->kind == FETCH_BITFIELD ||
				  type->kind == FETCH_BIG_ENDIAN))
		return FAIL_SHAPE(c, NOT_ONE_VALUE, span, &datum->shape);
	if (datum->is_dynamic && type->count)
		return FAIL(c, UNREADABLE, span, TEXT(c, span),
			    "the array's length varies, so its :TYPE takes no [N]");
	if (datum->may_be_row &&
	    compiler_warn(c, "\"%.*s\" is an element, and not a row: " FLAT_ARRAYS, TEXT(c, span)))
		return -ENOMEM;
	datum->shape = shape_of_fetch_type(type);
	finish_reference(value, TAPLINE_VALUE_BYTES, (uint64_t)type->count * type->size);
	return 0;
}

/* A word that is not known to be something else may be the address of text. */
static bool may_point_to_text(const struct datum_shape *shape, bool to_array)
{
	if (shape->kind == SHAPE_POINTER && to_array)
		return type_kind(shape->inner) == TYPE_VOID ||
		       type_kind(shape->inner) == TYPE_POINTER;
	if (shape->kind == SHAPE_POINTER)
		return type_kind(shape->inner) == TYPE_VOID || type_size(shape->inner) == 1;
	return shape_is_scalar(shape) && shape->unit == 8 && !shape->is_signed;
}

static int finish_string(struct compiler *c, const struct fetch_type *type, struct text_span span,
			 struct value *value)
{
	struct datum *datum = &value->datum;
	const struct datum_shape *shape = &datum->shape;
	bool is_array = shape->kind == SHAPE_TEXT || shape->kind == SHAPE_ARRAY;
	bool is_there = datum->storage == STORAGE_MEMORY &&
			(datum->is_raw ||
			 (is_array && (type->count ? shape->unit == 8 : shape->unit <= 1)));

	if (!is_there) {
		int err = may_point_to_text(shape, type->count) ?
				  load_scalar(c, span, datum) :
				  explain_flat_array(c, datum,
						     FAIL_SHAPE(c, NOT_TEXT, span, shape,
								TEXT(c, span)));

		if (err)
			return err;
		datum_point(datum, 0, *shape);
		datum->is_raw = true;
	}
	datum->is_user |= type->kind == FETCH_USTRING;
	if (type->count)
		finish_reference(value, TAPLINE_VALUE_STRINGS, type->count);
	else
		finish_text(value);
	return 0;
}

/* Goes from a pointer to @structure to its member @outer.@inner. */
static int follow(struct compiler *c, const char *structure, const char *outer, const char *inner,
		  struct text_span span, struct datum *datum)
{
	const char *const path[] = { outer, inner };
	struct type type;
	int err = load_address(c, span, datum) ?: find_kernel_struct(c, structure, span, &type);

	if (err)
		return err;
	datum_point(datum, 0, shape_of_type(type));
	for (size_t i = 0; i < ARRAY_SIZE(path); i++) {
		struct member member;

		if (!type_find_member(datum->shape.type, path[i], &member))
			return FAIL(c, NO_SUCH_MEMBER, span, structure, path[i]);
		datum_select(datum, &member);
	}
	return 0;
}

static int finish_file_name(struct compiler *c, bool is_file, struct text_span span,
			    struct value *value)
{
	static const struct fetch_type string = { .kind = FETCH_STRING };
	const char *wanted = is_file ? "file" : "dentry";
	struct datum *datum = &value->datum;
	int err = 0;

	if (datum->shape.kind == SHAPE_POINTER && type_kind(datum->shape.inner) != TYPE_VOID &&
	    strcmp(type_name(datum->shape.inner), wanted) != 0)
		return FAIL_SHAPE(c, WRONG_POINTER, span, &datum->shape, wanted);
	if (is_file)
		err = follow(c, "file", "f_path", "dentry", span, datum);
	if (!err)
		err = follow(c, "dentry", "d_name", "name", span, datum);
	return err ?: finish_string(c, &string, span, value);
}

int value_finish(struct compiler *c, const struct fetch_type *type, struct text_span span,
		 struct value *value)
{
	value->form = (struct tapline_value){ 0 };
	value->is_array = false;
	value->type = type && type->kind != FETCH_NATURAL ? type : NULL;
	if (!value->type && value->datum.shape.is_string)
		return finish_string(c, &(struct fetch_type){ .kind = FETCH_USTRING }, span, value);
	if (!value->type)
		return finish_natural(c, span, value);
	if (value->datum.is_only_text && (type->kind != FETCH_STRING || type->count))
		return FAIL(c, ONLY_TEXT, span, TEXT(c, span));

	if (value->datum.shape.format == FIELD_LIST) {
		int err = finish_contents(c, span, value);

		value_prefer_text(value);
		return err;
	}
	switch (type->kind) {
	case FETCH_PATH:
		return finish_path(c, span, value);
	case FETCH_IP4:
	case FETCH_IP6:
	case FETCH_MAC:
	case FETCH_SOCKADDR:
		return finish_net_address(c, type->kind, span, value);
	case FETCH_STRING:
	case FETCH_USTRING:
		return finish_string(c, type, span, value);
	case FETCH_DENTRY:
	case FETCH_FILE:
		return finish_file_name(c, type->kind == FETCH_FILE, span, value);
	case FETCH_UNSIGNED:
	case FETCH_SIGNED:
	case FETCH_HEX:
	case FETCH_BIG_ENDIAN:
	case FETCH_CHAR:
	case FETCH_BITFIELD:
	case FETCH_SYMBOL:
	case FETCH_SYMSTR:
		if (type->count || value->datum.is_dynamic)
			return finish_integers(c, type, span, value);
		return finish_integer(c, type, span, value);
	case FETCH_NATURAL:
		break;
	}
	return finish_natural(c, span, value);
}

int value_begin(struct compiler *c, const struct fetch *fetch, struct value *value,
		const struct fetch_type **type)
{
	const struct expr *bare = fetch->expr;
	const struct fetch *recorded;
	int err;

	while (!(recorded = find_recorded(c, bare)) && bare->kind == EXPR_PARENTHESES)
		bare = bare->inner;
	*type = recorded && fetch->type.kind == FETCH_NATURAL ? &recorded->type : &fetch->type;
	err = recorded ? evaluate_recorded(c, recorded->expr, &value->datum) :
			 evaluate(c, fetch->expr, &value->datum);
	if (err || (*type)->kind != FETCH_SOCKADDR)
		return err;
	return bound_sockaddr_argument(c, (recorded ?: fetch)->expr, fetch->expr->span,
				       &value->datum);
}

struct tapline_value value_emit(struct compiler *c, const struct value *value)
{
	struct tapline_plan *header = &c->builder.header;
	struct tapline_value form = value->form;

	for (size_t i = 0; i < value->datum.op_count; i++) {
		const struct tapline_op *op = &value->datum.ops[i];

		if (op->code == TAPLINE_OP_ARG && op->index >= header->arg_words)
			header->arg_words = op->index + 1;
		if (header->source == TAPLINE_SOURCE_EXIT &&
		    (op->code == TAPLINE_OP_REGISTER || op->code == TAPLINE_OP_STACK))
			header->flags |= TAPLINE_PLAN_REGISTERS;
	}
	builder_add_ops(&c->builder, value->datum.ops, value->datum.op_count, &form);
	return form;
}
