// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/dwarf_index.h"

#include <dwarf.h>

#include "kernel/types/catalog.h"
#include "kernel/types/dwarf_types.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

#define KERNEL_BUCKETS (1U << 18)
#define MODULE_BUCKETS (1U << 12)

static uint32_t kinds_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_structure_type:
		return KIND_BIT(BTF_KIND_STRUCT);
	case DW_TAG_union_type:
		return KIND_BIT(BTF_KIND_UNION);
	case DW_TAG_enumeration_type:
		return KIND_BIT(BTF_KIND_ENUM);
	case DW_TAG_typedef:
		return KIND_BIT(BTF_KIND_TYPEDEF);
	case DW_TAG_subprogram:
		return KIND_BIT(BTF_KIND_FUNC);
	case DW_TAG_variable:
		return KIND_BIT(BTF_KIND_VAR);
	default:
		return 0;
	}
}

static uint32_t *bucket_of(const struct dwarf_index *index, const char *name)
{
	uint32_t hash = 0;

	while (*name)
		hash = 31 * hash + (unsigned char)*name++;
	return &index->buckets[hash &
			       ((index->drops_copies ? KERNEL_BUCKETS : MODULE_BUCKETS) - 1)];
}

/* Its line, column and size. The name of its file would take a reading of the unit's line table. */
static uint64_t identity_of(Dwarf_Die *die)
{
	int line = 0, column = 0;

	dwarf_decl_line(die, &line);
	dwarf_decl_column(die, &column);
	return (uint64_t)line << 40 ^ (uint64_t)column << 32 ^ (uint32_t)dwarf_bytesize(die);
}

/* Returns whether it was new, or -ENOMEM. */
static int add_entry(struct dwarf_index *index, struct dwarf_entry entry)
{
	uint32_t *bucket = bucket_of(index, entry.name);
	struct dwarf_entry *slot;

	for (uint32_t at = *bucket; index->drops_copies && at; at = slot->next) {
		slot = &index->entries[at - 1];
		if (slot->identity == entry.identity && slot->kind == entry.kind &&
		    !strcmp(slot->name, entry.name))
			return false;
	}
	slot = APPEND(index->entries, index->count);
	if (!slot)
		return -ENOMEM;
	*slot = entry;
	slot->next = *bucket;
	*bucket = index->count;
	return true;
}

static int add_enumerators(struct dwarf_index *index, Dwarf_Die *die, struct dwarf_entry entry)
{
	int result = true;
	Dwarf_Die child;

	entry.kind = ENUMERATOR_KIND;
	for_each_child(&child, die)
	{
		entry.name = die_name(&child);
		result = add_entry(index, entry);
		if (result <= 0)
			break;
	}
	return result;
}

int dwarf_index_add(struct dwarf_index *index, Dwarf_Die *unit)
{
	int result = 0;
	Dwarf_Die die;

	if (!index->buckets)
		index->buckets = calloc(index->drops_copies ? KERNEL_BUCKETS : MODULE_BUCKETS,
					sizeof(*index->buckets));
	if (!index->buckets)
		return -ENOMEM;
	for_each_child(&die, unit)
	{
		struct dwarf_entry entry = { .die = die.addr,
					     .kind = kinds_of(&die),
					     .unit = index->unit_count };

		if (!entry.kind || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		entry.name = die_name(&die);
		entry.identity = identity_of(&die);
		result = entry.name[0] ? add_entry(index, entry) : true;
		if (result > 0 && entry.kind == KIND_BIT(BTF_KIND_ENUM))
			result = add_enumerators(index, &die, entry);
		if (result < 0)
			return result;
	}
	index->unit_count++;
	return 0;
}

size_t dwarf_index_find(const struct dwarf_index *index, const char *name, size_t from)
{
	size_t found = index->count;

	/* A bucket lists the newest first. */
	for (uint32_t at = index->count ? *bucket_of(index, name) : 0; at > from;
	     at = index->entries[at - 1].next)
		if (!strcmp(index->entries[at - 1].name, name))
			found = at - 1;
	return found;
}

void dwarf_index_release(struct dwarf_index *index)
{
	free(index->entries);
	free(index->buckets);
}
