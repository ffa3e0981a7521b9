// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/datum.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/text.h"

#include <string.h>

struct datum_shape shape_word(void)
{
	return (struct datum_shape){
		.kind = SHAPE_WORD, .size = 8, .format = FIELD_HEX, .unit = 8, .name = "x64"
	};
}

struct datum_shape shape_integer(enum field_format format, uint8_t size)
{
	static const char *const names[][4] = {
		[FIELD_UNSIGNED] = { "u8", "u16", "u32", "u64" },
		[FIELD_SIGNED] = { "s8", "s16", "s32", "s64" },
		[FIELD_HEX] = { "x8", "x16", "x32", "x64" },
		[FIELD_CHAR] = { "char" },
		[FIELD_SYMBOL] = { [3] = "symbol" },
	};

	return (struct datum_shape){ .kind = SHAPE_INTEGER,
				     .size = size,
				     .format = format,
				     .unit = size,
				     .is_signed = format == FIELD_SIGNED,
				     .name = names[format][__builtin_ctz(size)] };
}

struct datum_shape shape_pointer(struct type inner)
{
	struct datum_shape shape = shape_word();

	shape.kind = SHAPE_POINTER;
	shape.inner = inner;
	shape.name = NULL;
	return shape;
}

struct datum_shape shape_text(uint64_t size, const char *name)
{
	return (struct datum_shape){
		.kind = SHAPE_TEXT, .size = size, .format = FIELD_CHAR, .unit = 1, .name = name
	};
}

static bool is_load_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct datum_shape shape_of_scalar(struct type type)
{
	uint64_t size = type_size(type);
	struct datum_shape shape;

	if (type_kind(type) == TYPE_POINTER)
		return shape_pointer(type_inner(type));
	if (!is_load_size(size) || type_kind(type) == TYPE_STRUCT || type_kind(type) == TYPE_ARRAY)
		return (struct datum_shape){ .kind = SHAPE_STRUCT,
					     .size = size,
					     .format = FIELD_HEX };
	if (type_kind(type) == TYPE_FLOAT)
		return shape_integer(FIELD_HEX, size);
	shape = shape_integer(type_is_signed(type) ? FIELD_SIGNED : FIELD_UNSIGNED, size);
	if (type_kind(type) == TYPE_ENUM)
		shape.format = FIELD_ENUM;
	return shape;
}

struct datum_shape shape_of_type(struct type type)
{
	bool is_array = type_kind(type) == TYPE_ARRAY;
	struct datum_shape shape = shape_of_scalar(is_array ? type_inner(type) : type);

	if (is_array) {
		shape.kind = type_is_char(type_inner(type)) ? SHAPE_TEXT : SHAPE_ARRAY;
		shape.size = type_size(type);
		shape.inner = type_inner(type);
	}
	shape.type = type;
	return shape;
}

struct datum_shape shape_of_event_field(const struct event_field *field)
{
	enum field_format format = field->is_signed ? FIELD_SIGNED : FIELD_UNSIGNED;
	struct datum_shape shape = field->is_pointer ? shape_pointer((struct type){ 0 }) :
						       shape_integer(format, field->element_size);

	if (type_kind(field->type) == TYPE_ENUM && type_size(field->type) == field->element_size)
		shape = shape_of_type(field->type);
	shape.name = field->type_name;
	if (field->kind == EVENT_FIELD_SCALAR)
		return shape;
	shape.kind = field->is_text ? SHAPE_TEXT : SHAPE_ARRAY;
	shape.size = field->kind == EVENT_FIELD_ARRAY ? field->size : 0;
	shape.inner = shape.type;
	shape.type = (struct type){ 0 };
	return shape;
}

struct datum_shape shape_of_element(const struct datum_shape *array)
{
	if (type_kind(array->inner) != TYPE_VOID)
		return shape_of_type(array->inner);
	return shape_integer(array->format == FIELD_BYTES ? FIELD_HEX : array->format, array->unit);
}

bool shape_member(const struct datum_shape *shape, size_t index, struct member *member)
{
	struct type type = type_strip(shape->type);

	if (type_kind(type) != TYPE_STRUCT || index >= btf_vlen(raw_type(type)))
		return false;
	*member = raw_member(type, index);
	return true;
}

bool shape_is_scalar(const struct datum_shape *shape)
{
	return shape->kind == SHAPE_WORD || shape->kind == SHAPE_INTEGER ||
	       shape->kind == SHAPE_POINTER;
}

char *shape_format(const struct datum_shape *shape)
{
	AUTO_FREE char *inner = NULL;

	if (shape->type.id)
		return type_format(shape->type, NULL);
	if (shape->name)
		return strdup(shape->name);
	inner = type_format(shape->inner, NULL);
	return inner ? text_format("%s *", inner) : NULL;
}

void datum_start(struct datum *datum, struct tapline_op op, struct datum_shape shape)
{
	memset(datum, 0, offsetof(struct datum, ops));
	datum->shape = shape;
	datum->width = 8 * shape.unit;
	datum_step(datum, op);
}

void datum_step(struct datum *datum, struct tapline_op op)
{
	datum->ops[datum->op_count++] = op;
	datum->is_dynamic = op.code == TAPLINE_OP_DYNAMIC || op.code == TAPLINE_OP_BOUND;
}

void datum_point(struct datum *datum, uint64_t offset, struct datum_shape shape)
{
	datum->is_user = type_is_user_pointer(datum->shape.type);
	datum->shape = shape;
	datum->storage = STORAGE_MEMORY;
	datum->offset = offset;
	datum->is_raw = false;
	datum->is_only_text = false;
	datum->may_be_row = false;
	datum->is_by_value = false;
	datum->is_result = false;
}

void datum_select(struct datum *datum, const struct member *member)
{
	const char *owner = type_name(datum->shape.type);

	datum->shape = shape_of_type(member->type);
	datum->shape.declared_in = owner;
	datum->shape.declared_as = member->name;
	datum->offset += member->bit_offset / 8;
	datum->bit_offset = member->bit_offset % 8;
	datum->bit_count = member->bit_count;
	datum->may_be_row = false;
	datum->is_raw = false;
	datum->is_by_value = false;
	datum->is_result = false;
}

void datum_take_bits(struct datum *datum, unsigned int offset, unsigned int count, bool is_signed)
{
	datum_step(datum, (struct tapline_op){
				  .code = is_signed ? TAPLINE_OP_SIGNED_BITS : TAPLINE_OP_BITS,
				  .size = count,
				  .index = offset,
			  });
	datum->width = count;
	datum->is_zero_extended = !is_signed;
	datum->is_sign_extended = is_signed;
}

/*
 * How many bytes to read for these bits, and in @lead how many of them come before @offset. An
 * aligned read cannot stray into the next page; only a packed struct needs another.
 */
static unsigned int choose_container(uint64_t offset, unsigned int end_bit, unsigned int *lead)
{
	unsigned int size;

	for (size = 1; size <= 8; size *= 2) {
		*lead = offset % size;
		if (8 * *lead + end_bit <= 8 * size)
			return size;
	}
	*lead = 0;
	for (size = 1; size < 8 && 8 * size < end_bit;)
		size *= 2;
	return size;
}

/* Returns how many bytes of the accumulator lie before the value. */
static unsigned int load_from_memory(struct datum *datum)
{
	unsigned int size = datum->shape.unit, lead = 0;

	if (datum->bit_count)
		size = choose_container(datum->offset, datum->bit_offset + datum->bit_count, &lead);
	datum_step(datum, (struct tapline_op){
				  .code = datum->is_user ? TAPLINE_OP_LOAD_USER : TAPLINE_OP_LOAD,
				  .size = size,
				  .operand = datum->offset - lead,
			  });
	return lead;
}

bool datum_load(struct datum *datum)
{
	unsigned int width = datum->bit_count ?: 8 * datum->shape.unit;
	unsigned int lead = datum->offset % 8, first_bit;

	if (datum->storage == STORAGE_ACCUMULATOR)
		return true;
	if (datum->storage == STORAGE_MEMORY)
		lead = load_from_memory(datum);
	else if (!datum->placement)
		datum->ops[0].index += datum->offset / 8;
	else if (datum_load_pieces(datum, width))
		lead = 0;
	else
		return false;
	first_bit = 8 * lead + datum->bit_offset;
	if (first_bit + width > 64)
		return false;

	datum->width = width;
	datum->is_zero_extended = datum->storage == STORAGE_MEMORY;
	datum->is_sign_extended = false;
	if (first_bit || datum->bit_count)
		datum_take_bits(datum, first_bit, width, datum->shape.is_signed);
	datum->storage = STORAGE_ACCUMULATOR;
	datum->offset = datum->bit_offset = datum->bit_count = 0;
	datum->is_user = datum->is_raw = false;
	return true;
}

void datum_extend(struct datum *datum)
{
	bool is_signed = datum->shape.is_signed;

	if (datum->width < 64 && !(is_signed ? datum->is_sign_extended : datum->is_zero_extended))
		datum_take_bits(datum, 0, datum->width, is_signed);
}

void datum_convert(struct datum *datum, struct datum_shape shape)
{
	unsigned int width = 8 * shape.unit;

	if (width > datum->width) {
		datum_extend(datum);
		datum->is_zero_extended = !datum->shape.is_signed;
		datum->is_sign_extended = true;
	} else if (width < datum->width) {
		datum->is_zero_extended = datum->is_sign_extended = false;
	}
	datum->width = width;
	datum->shape = shape;
}

void datum_swap_bytes(struct datum *datum)
{
	datum_step(datum,
		   (struct tapline_op){ .code = TAPLINE_OP_SWAP_BYTES, .size = datum->shape.unit });
	datum->is_zero_extended = true;
	datum->is_sign_extended = false;
}

void datum_take_address(struct datum *datum)
{
	if (datum->offset)
		datum_step(datum,
			   (struct tapline_op){ .code = TAPLINE_OP_ADD, .operand = datum->offset });
	datum->storage = STORAGE_ACCUMULATOR;
	datum->offset = 0;
	datum->width = 64;
}
