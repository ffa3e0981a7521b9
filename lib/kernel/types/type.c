// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/type.h"

#include <string.h>

#include "kernel/types/raw.h"
#include "util/errno_names.h"
#include "util/suggest.h"

struct type type_strip(struct type type)
{
	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		const struct btf_type *raw = raw_type(type);

		if (!btf_is_mod(raw) && !btf_is_typedef(raw))
			return type;
		type.id = raw->type;
	}
	return type_at(type, 0);
}

static const struct btf_type *stripped(struct type type)
{
	return raw_type(type_strip(type));
}

enum type_kind type_kind(struct type type)
{
	switch (btf_kind(stripped(type))) {
	case BTF_KIND_INT:
		return TYPE_INTEGER;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return TYPE_ENUM;
	case BTF_KIND_PTR:
		return TYPE_POINTER;
	case BTF_KIND_ARRAY:
		return TYPE_ARRAY;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return TYPE_STRUCT;
	case BTF_KIND_FWD:
		return TYPE_FORWARD;
	case BTF_KIND_FUNC_PROTO:
		return TYPE_FUNCTION;
	case BTF_KIND_FLOAT:
		return TYPE_FLOAT;
	default:
		return TYPE_VOID;
	}
}

uint64_t type_size(struct type type)
{
	uint64_t count = 1;

	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		switch (type_kind(type)) {
		case TYPE_ARRAY:
			count *= type_length(type);
			if (count > UINT32_MAX)
				return 0;
			type = type_inner(type);
			break;
		case TYPE_POINTER:
			return count * POINTER_SIZE;
		case TYPE_INTEGER:
		case TYPE_ENUM:
		case TYPE_STRUCT:
		case TYPE_FLOAT:
			return count * stripped(type)->size;
		default:
			return 0;
		}
	}
	return 0;
}

const char *type_name(struct type type)
{
	return raw_name(type_strip(type));
}

bool type_is_union(struct type type)
{
	const struct btf_type *raw = stripped(type);

	return btf_is_union(raw) || (btf_is_fwd(raw) && btf_kflag(raw));
}

/* pahole has marked signed enums since 1.24, and every kernel has some. */
static bool marks_signed_enums(struct type any)
{
	for (uint32_t id = 1; id < btf__type_cnt(any.btf); id++) {
		const struct btf_type *raw = raw_type(type_at(any, id));

		if (btf_is_enum64(raw) || (btf_is_enum(raw) && btf_kflag(raw)))
			return true;
	}
	return false;
}

static bool enum_is_signed(struct type type)
{
	const struct btf_type *raw = raw_type(type);

	if (btf_kflag(raw) || btf_is_enum64(raw))
		return btf_kflag(raw);
	/* With no mark to go by, -1 is taken for a negative number and 1 << 31 for a flag. */
	for (uint32_t i = 0; i < btf_vlen(raw); i++)
		if (btf_enum(raw)[i].val < 0 && btf_enum(raw)[i].val >= -MAX_ERRNO)
			return !marks_signed_enums(type);
	return false;
}

bool type_is_signed(struct type type)
{
	const struct btf_type *raw = stripped(type);

	if (btf_is_any_enum(raw))
		return enum_is_signed(type_strip(type));
	return btf_is_int(raw) && (btf_int_encoding(raw) & BTF_INT_SIGNED);
}

bool is_big_endian_name(const char *name)
{
	return !strcmp(name, "__be16") || !strcmp(name, "__be32") || !strcmp(name, "__be64");
}

bool type_is_char(struct type type)
{
	return type_kind(type) == TYPE_INTEGER && !strcmp(type_name(type), "char");
}

bool type_has_typedef(struct type type, const char *name)
{
	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		const struct btf_type *raw = raw_type(type);

		if (btf_is_typedef(raw) && !strcmp(raw_name(type), name))
			return true;
		if (!btf_is_mod(raw) && !btf_is_typedef(raw))
			break;
		type.id = raw->type;
	}
	return false;
}

bool type_is_big_endian(struct type type)
{
	return type_has_typedef(type, "__be16") || type_has_typedef(type, "__be32") ||
	       type_has_typedef(type, "__be64");
}

bool type_is_user_pointer(struct type type)
{
	if (type_kind(type) != TYPE_POINTER)
		return false;
	type = type_inner(type);
	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		const struct btf_type *raw = raw_type(type);

		if (btf_is_type_tag(raw) && !strcmp(raw_name(type), "user"))
			return true;
		if (!btf_is_mod(raw) && !btf_is_typedef(raw))
			break;
		type.id = raw->type;
	}
	return false;
}

struct type type_inner(struct type type)
{
	const struct btf_type *raw = stripped(type);

	if (btf_is_array(raw))
		return type_at(type, btf_array(raw)->type);
	return type_at(type, btf_is_ptr(raw) ? raw->type : 0);
}

uint32_t type_length(struct type type)
{
	const struct btf_type *raw = stripped(type);

	return btf_is_array(raw) ? btf_array(raw)->nelems : 0;
}

struct member raw_member(struct type type, uint32_t index)
{
	const struct btf_type *raw = btf__type_by_id(type.btf, type.id);
	struct member member = {
		.name = raw_string(type, btf_members(raw)[index].name_off),
		.type = type_at(type, btf_members(raw)[index].type),
		.bit_offset = btf_member_bit_offset(raw, index),
		.bit_count = btf_member_bitfield_size(raw, index),
	};
	const struct btf_type *integer = stripped(member.type);

	/* BTF's older way to make a bitfield is an integer type of that width. */
	if (!btf_kflag(raw) && btf_is_int(integer) && btf_int_bits(integer) != integer->size * 8) {
		member.bit_offset += btf_int_offset(integer);
		member.bit_count = btf_int_bits(integer);
	}
	return member;
}

typedef bool (*member_fn)(const struct member *member, void *context);

/* Visits the named members until @visit returns true. @budget ends a walk of cyclic types. */
static bool walk_members(struct type type, uint64_t bit_offset, unsigned int *budget,
			 member_fn visit, void *context)
{
	type = type_strip(type);
	if (!btf_is_composite(raw_type(type)) || !*budget)
		return false;
	--*budget;
	for (uint32_t i = 0; i < btf_vlen(raw_type(type)); i++) {
		struct member member = raw_member(type, i);

		member.bit_offset += bit_offset;
		if (member.name[0] ?
			    visit(&member, context) :
			    walk_members(member.type, member.bit_offset, budget, visit, context))
			return true;
	}
	return false;
}

static bool for_each_member(struct type type, member_fn visit, void *context)
{
	unsigned int unnamed_structs = 1024;

	return walk_members(type, 0, &unnamed_structs, visit, context);
}

static bool take_if_named(const struct member *member, void *context)
{
	struct member *wanted = context;

	if (strcmp(member->name, wanted->name) != 0)
		return false;
	*wanted = *member;
	return true;
}

bool type_find_member(struct type type, const char *name, struct member *member)
{
	struct member wanted = { .name = name };

	if (!for_each_member(type, take_if_named, &wanted))
		return false;
	*member = wanted;
	return true;
}

static bool offer_member(const struct member *member, void *suggestion)
{
	suggest_offer(suggestion, member->name);
	return false;
}

void type_suggest_member(struct type type, struct suggestion *suggestion)
{
	for_each_member(type, offer_member, suggestion);
}

size_t type_enumerator_count(struct type type)
{
	return type_kind(type) == TYPE_ENUM ? btf_vlen(stripped(type)) : 0;
}

static const char *enumerator_name(struct type type, const struct btf_type *raw, size_t index)
{
	return raw_string(type, btf_is_enum(raw) ? btf_enum(raw)[index].name_off :
						   btf_enum64(raw)[index].name_off);
}

const char *type_enumerator(struct type type, size_t index, int64_t *value)
{
	const struct btf_type *raw = stripped(type);
	uint64_t bits = btf_is_enum(raw) ? (uint64_t)(int64_t)btf_enum(raw)[index].val :
					   btf_enum64_value(&btf_enum64(raw)[index]);

	if (raw->size && raw->size < sizeof(bits)) {
		uint64_t sign = 1ULL << (raw->size * 8 - 1);

		bits &= 2 * sign - 1;
		if ((bits & sign) && type_is_signed(type))
			bits |= ~(sign - 1);
	}
	*value = (int64_t)bits;
	return enumerator_name(type, raw, index);
}

bool type_find_enumerator(struct type type, const char *name, int64_t *value)
{
	const struct btf_type *raw = stripped(type);
	size_t count = type_enumerator_count(type);

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(enumerator_name(type, raw, i), name)) {
			type_enumerator(type, i, value);
			return true;
		}
	}
	return false;
}
