// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/layout.h"

#include "compile/compiler.h"
#include "util/cleanup.h"

struct layout_builder {
	size_t member_count;
	unsigned int depth;
};

static int add_members(struct layout_builder *builder, struct type type, uint64_t bit_offset,
		       struct field *parent);

static int describe_element(struct layout_builder *builder, struct type type, struct field *field)
{
	struct datum_shape shape = shape_of_type(type);

	field->extent = shape.size;
	field->size = 1;
	if (type_kind(type) == TYPE_STRUCT) {
		field->format = FIELD_STRUCT;
		return add_members(builder, type, 0, field);
	}
	if (!shape_is_scalar(&shape)) {
		field->format = shape.kind == SHAPE_TEXT ? FIELD_STRING : FIELD_BYTES;
		return 0;
	}
	field->format = shape.format;
	field->size = shape.unit;
	field->is_signed = shape.is_signed;
	return shape.format != FIELD_ENUM || copy_enumerators(type, field) ? 0 : -ENOMEM;
}

static int add_member(struct layout_builder *builder, const struct member *member,
		      struct field *parent)
{
	struct type element = member->type;
	struct field *field;
	int err;

	if (++builder->member_count > LAYOUT_MAX_MEMBERS)
		return -E2BIG;
	field = APPEND(parent->members, parent->member_count);
	if (field)
		field->label = strdup(member->name);
	if (!field || !field->label)
		return -ENOMEM;
	/* Rows are run together, as BTF has them. */
	for (int depth = 0; depth < LIMIT_DEPTH && shape_of_type(element).kind == SHAPE_ARRAY;
	     depth++) {
		element = type_inner(element);
		field->is_array = true;
	}
	if (field->is_array)
		field->count = type_size(member->type) / (type_size(element) ?: 1);
	field->offset = member->bit_offset / 8;
	err = describe_element(builder, element, field);
	if (member->bit_count) {
		field->extent = (member->bit_offset % 8 + member->bit_count + 7) / 8;
		if (field->format != FIELD_BYTES) {
			field->bit_offset = member->bit_offset % 8;
			field->bit_count = member->bit_count;
		}
	}
	return err ?: layout_member_is_valid(parent, field) ? 0 : -E2BIG;
}

/* A member of no size, such as a flexible array, has nothing to show. */
static int add_members(struct layout_builder *builder, struct type type, uint64_t bit_offset,
		       struct field *parent)
{
	const struct datum_shape shape = shape_of_type(type);
	int err = ++builder->depth > LAYOUT_MAX_DEPTH ? -E2BIG : 0;
	struct member member;

	for (size_t i = 0; !err && shape_member(&shape, i, &member); i++) {
		member.bit_offset += bit_offset;
		if (!member.name[0])
			err = add_members(builder, member.type, member.bit_offset, parent);
		else if (type_size(member.type))
			err = add_member(builder, &member, parent);
	}
	builder->depth--;
	return err;
}

int layout_build(struct type type, struct field *field)
{
	return describe_element(&(struct layout_builder){ 0 }, type, field);
}

bool layout_member_is_valid(const struct field *parent, const struct field *member)
{
	size_t size = member->size, count = member_element_count(member);

	if (parent->format != FIELD_STRUCT || !member->extent || !count ||
	    member->offset + count * member->extent > parent->extent)
		return false;
	switch (member->format) {
	case FIELD_UNSIGNED:
	case FIELD_SIGNED:
	case FIELD_HEX:
	case FIELD_ENUM:
		if (size != 1 && size != 2 && size != 4 && size != 8)
			return false;
		if (!member->bit_count)
			return member->extent == size && !member->bit_offset;
		return !member->is_array && member->bit_offset < 8 &&
		       member->bit_count <= 8 * size &&
		       member->extent == (member->bit_offset + member->bit_count + 7) / 8;
	case FIELD_STRING:
	case FIELD_BYTES:
	case FIELD_STRUCT:
		return !member->bit_count && !member->bit_offset;
	case FIELD_CHAR:
	case FIELD_SYMBOL:
	case FIELD_STACK:
	case FIELD_IP4:
	case FIELD_IP6:
	case FIELD_MAC:
	case FIELD_SOCKADDR:
	case FIELD_LIST:
		break;
	}
	return false;
}

static void copy_bits(const struct field *member, const char *from, char *to)
{
	for (int bit = member->bit_offset; bit < member->bit_offset + member->bit_count; bit++)
		to[bit / 8] = (char)(to[bit / 8] | (from[bit / 8] & 1 << bit % 8));
}

void layout_copy_shown(const struct field *field, const char *from, char *to)
{
	for (size_t i = 0; i < field->member_count; i++) {
		const struct field *member = &field->members[i];

		for (size_t n = 0; n < member_element_count(member); n++) {
			size_t at = member->offset + n * member->extent;

			if (member->format == FIELD_STRUCT)
				layout_copy_shown(member, from + at, to + at);
			else if (member->format == FIELD_STRING)
				memcpy(to + at, from + at, strnlen(from + at, member->extent));
			else if (member->bit_count)
				copy_bits(member, from + at, to + at);
			else
				memcpy(to + at, from + at, member->extent);
		}
	}
}
