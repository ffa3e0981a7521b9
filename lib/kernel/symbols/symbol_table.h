/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The symbols of the kernel or of one module, in the order that a place's ordinal counts. */
#ifndef TAPLINE_KERNEL_SYMBOLS_SYMBOL_TABLE_H
#define TAPLINE_KERNEL_SYMBOLS_SYMBOL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NAME_INDEX_END UINT32_MAX

/*
 * Hashes names to positions in somebody else's array. Only the stem of a name counts, which is what
 * precedes any dot, so a function's copies come up together. The caller compares the names.
 */
struct name_index {
	uint32_t *first; /* of each bucket; NULL until it is built */
	uint32_t *next; /* of each position */
	uint32_t mask;
};

/* Returns the name at a position, or NULL to leave it out. */
typedef const char *(*name_at_fn)(const void *array, uint32_t position);

/* Does nothing to one that is built already. */
int name_index_build(struct name_index *index, const void *array, uint32_t count,
		     name_at_fn name_at);
void name_index_release(struct name_index *index);

/* Positions come in rising order: this one, index->next[] of that, and so on. */
uint32_t name_index_first(const struct name_index *index, const char *name);

struct symbol {
	uint64_t address; /* in a file: its section's number << 32, plus its offset */
	const char *name;
	uint32_t size; /* 0 if unknown */
	uint32_t elf_index : 29; /* in a file */
	uint32_t is_global : 1; /* in a loaded module, only if it is exported */
	uint32_t is_code : 1;
	uint32_t is_init : 1; /* freed once its module, or the kernel, has started */
};

/* All zeros is an empty table. It does not own the names. */
struct symbol_table {
	struct symbol *items;
	size_t count;
	struct name_index index;
};

void symbol_table_release(struct symbol_table *table);
/* Call it once the table is complete, before any search. Further calls cost nothing. */
int symbol_table_index(struct symbol_table *table);

/* The next symbol past @after, which may be NULL, that has the same stem as @name. */
const struct symbol *symbol_next_kin(const struct symbol_table *table, const char *name,
				     const struct symbol *after);
/* The @ordinal'th of exactly that name, or NULL. */
const struct symbol *symbol_find(const struct symbol_table *table, const char *name,
				 uint32_t ordinal);
uint32_t symbol_ordinal(const struct symbol_table *table, const struct symbol *symbol);

/* The length of a name without the compiler's suffixes. */
size_t stem_length(const char *name);
/* What follows @prefix in @name, or NULL if it does not start so. */
const char *after_prefix(const char *name, const char *prefix);
/* Assemblers' labels and the padding before functions, which nobody would ask for. */
bool symbol_is_filler(const char *name);

#endif
