/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Memory that is freed all at once. All zeros is an empty arena. */
#ifndef TAPLINE_UTIL_ARENA_H
#define TAPLINE_UTIL_ARENA_H

#include "util/error.h"

struct arena {
	void **blocks;
	size_t block_count;
	char *room; /* for strings, in the latest block of them */
	size_t room_size;
	bool is_exhausted; /* an allocation has failed, so no result since can be trusted */
};

void arena_release(struct arena *arena);
/* Takes over a malloc'ed block and returns it. NULL if that is NULL, or for lack of memory. */
void *arena_adopt(struct arena *arena, void *block);
/* Zeroed; NULL for lack of memory. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);

/* For lack of memory these return "", so that one look at is_exhausted serves for many. */
const char *arena_copy_part(struct arena *arena, const char *text, size_t length);
const char *arena_copy(struct arena *arena, const char *text);
PRINTF_LIKE(2) const char *arena_format(struct arena *arena, const char *format, ...);

#endif
