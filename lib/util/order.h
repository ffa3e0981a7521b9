/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sorting, and searching what is sorted. */
#ifndef TAPLINE_UTIL_ORDER_H
#define TAPLINE_UTIL_ORDER_H

#include <stddef.h>
#include <stdint.h>

/* -1, 0 or 1, as qsort() wants it. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort() and tsearch(), where each item starts with its key, a uint64_t. */
static inline int compare_u64(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/*
 * A binary search for the first @index below @count at which @is_before is false, or else @count.
 * The items for which it is true must all come first.
 */
#define PARTITION_POINT(index, count, is_before)                  \
	({                                                        \
		size_t low_ = 0, high_ = (count);                 \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                            \
				low_ = (index) + 1;               \
			else                                      \
				high_ = (index);                  \
		}                                                 \
		low_;                                             \
	})

#endif
