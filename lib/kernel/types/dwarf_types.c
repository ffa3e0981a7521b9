// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * BTF numbers types in the order that they are added, while they may refer to later ones. So an
 * entry gets its id when it joins a queue, and each entry of the queue becomes exactly one type.
 */
#include "kernel/types/dwarf_types.h"

#include <dwarf.h>
#include <search.h>

#include "kernel/types/raw.h"
#include "util/cleanup.h"

struct pending {
	Dwarf_Die die;
	unsigned int dimension; /* of an array, which takes a type for each */
	uint32_t id;
};

struct unit_types {
	struct btf *btf;
	void *tree; /* of the entries, by die and dimension */
	struct pending **queue;
	size_t count;
	bool is_exhausted;
};

static int compare_entries(const void *left, const void *right)
{
	const struct pending *a = left, *b = right;

	if (a->die.addr != b->die.addr)
		return a->die.addr < b->die.addr ? -1 : 1;
	return (int)a->dimension - (int)b->dimension;
}

static uint32_t known_id(const struct unit_types *types, const struct pending *key)
{
	struct pending **found = tfind(key, &types->tree, compare_entries);

	return found ? (*found)->id : 0;
}

static int id_of(struct unit_types *types, const Dwarf_Die *die, unsigned int dimension)
{
	struct pending key = { .die = *die, .dimension = dimension }, *entry, **slot;

	key.id = known_id(types, &key);
	if (key.id)
		return (int)key.id;
	entry = malloc(sizeof(*entry));
	slot = entry ? APPEND(types->queue, types->count) : NULL;
	if (!slot) {
		free(entry);
		types->is_exhausted = true;
		return 0;
	}
	key.id = types->count;
	*entry = key;
	*slot = entry;
	types->is_exhausted |= !tsearch(entry, &types->tree, compare_entries);
	return (int)key.id;
}

static bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

/* The id of its DW_AT_type, the lack of which means void. */
static int referent_id(struct unit_types *types, Dwarf_Die *die)
{
	Dwarf_Die type;

	return die_type(die, &type) ? id_of(types, &type, 0) : 0;
}

static bool die_number(Dwarf_Die *die, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), number);
}

static Dwarf_Word die_number_or_zero(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Word number;

	return die_number(die, name, &number) ? number : 0;
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute attribute;

	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute),
				       &next))
			break;
		origin = next;
	}
	return origin;
}

const char *die_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name ? name : "";
}

/* Stands for what BTF cannot express, so that whatever needs it is refused. */
static int add_opaque(struct btf *btf, Dwarf_Die *die)
{
	const char *name = die_name(die);

	return btf__add_fwd(btf, name[0] ? name : "unknown",
			    dwarf_tag(die) == DW_TAG_union_type ? BTF_FWD_UNION : BTF_FWD_STRUCT);
}

static bool encodes_signed(Dwarf_Die *die)
{
	Dwarf_Word encoding = die_number_or_zero(die, DW_AT_encoding);

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static int add_base(struct btf *btf, Dwarf_Die *die)
{
	Dwarf_Word size = die_number_or_zero(die, DW_AT_byte_size);

	switch (die_number_or_zero(die, DW_AT_encoding)) {
	case DW_ATE_float:
		return btf__add_float(btf, die_name(die), size);
	case DW_ATE_boolean:
		return btf__add_int(btf, die_name(die), size, BTF_INT_BOOL);
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return btf__add_int(btf, die_name(die), size, BTF_INT_SIGNED);
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
		return btf__add_int(btf, die_name(die), size, 0);
	default:
		return -EINVAL;
	}
}

static int add_enum(struct btf *btf, Dwarf_Die *die)
{
	Dwarf_Die child, base;
	bool is_signed = encodes_signed(die) ||
			 (die_type(die, &base) && !dwarf_peel_type(&base, &base) &&
			  encodes_signed(&base));
	int result = btf__add_enum64(btf, die_name(die), die_number_or_zero(die, DW_AT_byte_size),
				     is_signed);

	for_each_child(&child, die)
	{
		/* Compilers write negative values in the signed form, which this extends. */
		if (result >= 0 && dwarf_tag(&child) == DW_TAG_enumerator)
			result = btf__add_enum64_value(btf, die_name(&child),
						       die_number_or_zero(&child,
									  DW_AT_const_value));
	}
	return result;
}

static uint64_t member_bit_offset(Dwarf_Die *member)
{
	Dwarf_Word offset = die_number_or_zero(member, DW_AT_data_member_location) * 8, bits;

	if (die_number(member, DW_AT_data_bit_offset, &bits))
		return bits;
	/* DWARF before version 5 counts from the top of the integer that holds the bits. */
	if (die_number(member, DW_AT_bit_offset, &bits))
		return offset + die_number_or_zero(member, DW_AT_byte_size) * 8 - bits -
		       die_number_or_zero(member, DW_AT_bit_size);
	return offset;
}

static int add_struct(struct unit_types *types, Dwarf_Die *die)
{
	int (*add)(struct btf *, const char *,
		   __u32) = dwarf_tag(die) == DW_TAG_union_type ? btf__add_union : btf__add_struct;
	Dwarf_Word size;
	Dwarf_Die child;
	int result;

	if (!die_number(die, DW_AT_byte_size, &size))
		return -EINVAL;
	result = add(types->btf, die_name(die), size);
	for_each_child(&child, die)
	{
		if (result >= 0 && dwarf_tag(&child) == DW_TAG_member)
			result = btf__add_field(types->btf, die_name(&child),
						referent_id(types, &child),
						member_bit_offset(&child),
						die_number_or_zero(&child, DW_AT_bit_size));
	}
	return result;
}

static int add_array(struct unit_types *types, Dwarf_Die *die, unsigned int dimension)
{
	unsigned int dimensions = 0;
	Dwarf_Word length = 0;
	Dwarf_Die child;

	for_each_child(&child, die)
	{
		if (dwarf_tag(&child) != DW_TAG_subrange_type || dimensions++ != dimension)
			continue;
		if (die_number(&child, DW_AT_upper_bound, &length))
			length++;
		else
			length = die_number_or_zero(&child, DW_AT_count);
	}
	return btf__add_array(types->btf, 0,
			      dimension + 1 < dimensions ? id_of(types, die, dimension + 1) :
							   referent_id(types, die),
			      length);
}

static int add_function(struct unit_types *types, Dwarf_Die *die)
{
	int result = btf__add_func_proto(types->btf, referent_id(types, die));
	Dwarf_Die child;

	for_each_child(&child, die)
	{
		int tag = dwarf_tag(&child);

		if (result >= 0 &&
		    (tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters))
			result = btf__add_func_param(types->btf, die_name(&child),
						     referent_id(types, &child));
	}
	return result;
}

static int add_entry(struct unit_types *types, struct pending *entry)
{
	struct btf *btf = types->btf;
	Dwarf_Die *die = &entry->die;

	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return add_base(btf, die);
	case DW_TAG_enumeration_type:
		return add_enum(btf, die);
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return add_struct(types, die);
	case DW_TAG_array_type:
		return add_array(types, die, entry->dimension);
	case DW_TAG_subprogram:
	case DW_TAG_subroutine_type:
		return add_function(types, die);
	case DW_TAG_pointer_type:
		return btf__add_ptr(btf, referent_id(types, die));
	case DW_TAG_typedef:
		return btf__add_typedef(btf, die_name(die), referent_id(types, die));
	case DW_TAG_const_type:
		return btf__add_const(btf, referent_id(types, die));
	case DW_TAG_volatile_type:
	case DW_TAG_atomic_type:
		return btf__add_volatile(btf, referent_id(types, die));
	case DW_TAG_restrict_type:
		return btf__add_restrict(btf, referent_id(types, die));
	default:
		return -EINVAL;
	}
}

/* The entry that holds the type of a child of the unit; false if it has none worth keeping. */
static bool find_root(Dwarf_Die *die, Dwarf_Die *root)
{
	*root = die_origin(die);
	if (dwarf_hasattr(die, DW_AT_declaration))
		return false;
	switch (dwarf_tag(die)) {
	case DW_TAG_variable:
		return die_type(die, root);
	case DW_TAG_subprogram:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_typedef:
		return true;
	default:
		return false;
	}
}

/* Adding a type later would move those that are in use, so every variable's is added at once. */
static void queue_variables(struct unit_types *types, Dwarf_Die *scope, unsigned int depth)
{
	Dwarf_Die child;

	for_each_child(&child, scope)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variable)
			referent_id(types, &child);
		else if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
			 depth < SCOPE_DEPTH_MAX)
			queue_variables(types, &child, depth + 1);
	}
}

static int convert(struct unit_types *types, Dwarf_Die *unit)
{
	Dwarf_Die child, root;

	for_each_child(&child, unit)
	{
		if (find_root(&child, &root))
			id_of(types, &root, 0);
	}
	queue_variables(types, unit, 0);
	for (size_t i = 0; i < types->count && !types->is_exhausted; i++) {
		struct pending *entry = types->queue[i];
		int result = add_entry(types, entry);

		if (result == -EINVAL && btf__type_cnt(types->btf) == entry->id)
			result = add_opaque(types->btf, &entry->die);
		if (result < 0)
			return result;
	}
	return types->is_exhausted ? -ENOMEM : 0;
}

int unit_types_create(Dwarf_Die *unit, struct unit_types **types)
{
	struct unit_types *created = calloc(1, sizeof(*created));
	int result;

	if (!created)
		return -ENOMEM;
	created->btf = btf__new_empty();
	result = created->btf ? convert(created, unit) : -ENOMEM;
	if (result)
		unit_types_destroy(created);
	else
		*types = created;
	return result;
}

static void keep_entry(void *entry)
{
	(void)entry;
}

bool unit_types_holds(const struct unit_types *types, struct type type)
{
	return types && types->btf == type.btf;
}

void unit_types_destroy(struct unit_types *types)
{
	if (!types)
		return;
	tdestroy(types->tree, keep_entry);
	for (size_t i = 0; i < types->count; i++)
		free(types->queue[i]);
	free(types->queue);
	btf__free(types->btf);
	free(types);
}

struct type unit_types_find(const struct unit_types *types, Dwarf_Die *die)
{
	struct pending key = {};

	return (struct type){ types->btf, find_root(die, &key.die) ? known_id(types, &key) : 0 };
}

struct type unit_types_find_variable(const struct unit_types *types, Dwarf_Die *variable)
{
	struct pending key = {};

	return (struct type){ types->btf,
			      die_type(variable, &key.die) ? known_id(types, &key) : 0 };
}
