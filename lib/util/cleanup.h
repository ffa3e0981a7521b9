/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Scope cleanup, and other small things that all of the library uses. */
#ifndef TAPLINE_UTIL_CLEANUP_H
#define TAPLINE_UTIL_CLEANUP_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/macros.h"

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void close_descriptor(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_pointer)
#define AUTO_FCLOSE AUTO(close_stream)
#define AUTO_CLOSE AUTO(close_descriptor)

/* Takes a pointer out of its scope's care. */
#define TAKE(pointer)                                  \
	({                                             \
		__typeof__(pointer) taken = (pointer); \
		(pointer) = NULL;                      \
		taken;                                 \
	})

/*
 * Appends a zeroed element to a malloc'ed array and returns it, or NULL for lack of memory. The
 * capacity is implied by the count, so the array must only ever grow through here.
 */
#define APPEND(array, count) \
	((__typeof__(array))append_element(&(array), &(count), sizeof(__typeof__(*(array)))))

static inline void *append_element(void *array_pointer, size_t *count, size_t size)
{
	char *array;

	memcpy(&array, array_pointer, sizeof(array));
	if (!(*count & (*count - 1))) {
		array = reallocarray(array, *count ? 2 * *count : 1, size);
		if (!array)
			return NULL;
		memcpy(array_pointer, &array, sizeof(array));
	}
	return memset(array + (*count)++ * size, 0, size);
}

/* Copies a caller's options struct, which may be NULL, older or newer, over a zeroed one of ours. */
static inline int copy_options(void *ours, size_t our_size, const void *theirs)
{
	size_t their_size = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, our_size);
	for (size_t at = our_size; at < their_size; at++)
		if (((const char *)theirs)[at])
			return -E2BIG;
	if (theirs)
		memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
	return 0;
}

#endif
