/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Hashes names to positions in somebody else's array. Only the stem of a name counts, which is what
 * precedes any dot, so a function's copies come up together. The caller compares the names.
 */
#ifndef TAPLINE_KERNEL_SYMBOLS_NAME_INDEX_H
#define TAPLINE_KERNEL_SYMBOLS_NAME_INDEX_H

#include <stddef.h>
#include <stdint.h>

#define NAME_INDEX_END UINT32_MAX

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

#endif
