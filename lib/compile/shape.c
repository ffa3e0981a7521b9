// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/datum.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/text.h"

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
	return shape_integer(array->format, array->unit);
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
