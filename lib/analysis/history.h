/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The latest items of an endless series. Each starts with its time, a uint64_t, in rising order. */
#ifndef TAPLINE_ANALYSIS_HISTORY_H
#define TAPLINE_ANALYSIS_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start with all but @item_size zeroed. */
struct history {
	size_t item_size;
	char *items;
	size_t room; /* a power of two */
	size_t first;
	size_t count;
	bool has_forgotten;
};

/* Counts from the oldest. */
static inline void *history_at(const struct history *history, size_t index)
{
	return history->items +
	       ((history->first + index) & (history->room - 1)) * history->item_size;
}

/* NULL if it is empty. */
static inline void *history_last(const struct history *history)
{
	return history->count ? history_at(history, history->count - 1) : NULL;
}

/* Whether the next item takes the place of the oldest. */
static inline bool history_is_full(const struct history *history, size_t most)
{
	return history->count && history->count == history->room &&
	       (history->room >= most || history->first);
}

/* Returns room for one more, or NULL for lack of memory. It stops growing at @most items. */
void *history_add(struct history *history, size_t most);
/* How many items are from @time or before. */
size_t history_count_until(const struct history *history, uint64_t time);
void history_release(struct history *history);

#endif
