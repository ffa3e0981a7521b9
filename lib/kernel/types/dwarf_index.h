/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What DWARF units define, by name. Units are added one at a time, as a search needs them. */
#ifndef TAPLINE_KERNEL_TYPES_DWARF_INDEX_H
#define TAPLINE_KERNEL_TYPES_DWARF_INDEX_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Beside the bits of BTF's kinds. Such an entry has an enumerator's name, and its enum's DIE. */
#define ENUMERATOR_KIND 1U

struct dwarf_entry {
	const char *name;
	void *die; /* for dwarf_die_addr_die() */
	uint64_t identity; /* equal in the copies that units have of one header's definition */
	uint32_t kind; /* a KIND_BIT() */
	uint32_t unit;
	uint32_t next; /* in its bucket, plus 1 */
};

/* Start with it zeroed. */
struct dwarf_index {
	/* A kernel has thousands of copies of each. A module has few, and keeps them all. */
	bool drops_copies;
	struct dwarf_entry *entries; /* in the order of their units */
	size_t count;
	uint32_t *buckets;
	uint32_t unit_count;
};

/* Adds unit number @index->unit_count. */
int dwarf_index_add(struct dwarf_index *index, Dwarf_Die *unit);
/* The position of the first entry of that name from position @from on, or else the count. */
size_t dwarf_index_find(const struct dwarf_index *index, const char *name, size_t from);
void dwarf_index_release(struct dwarf_index *index);

#endif
