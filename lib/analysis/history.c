// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/history.h"

#include <stdlib.h>

#include "util/order.h"

#define FIRST_ROOM 4

void *history_add(struct history *history, size_t most)
{
	if (history_is_full(history, most)) {
		history->first = (history->first + 1) & (history->room - 1);
		history->has_forgotten = true;
		return history_last(history);
	}
	if (history->count == history->room) {
		size_t room = history->room ? 2 * history->room : FIRST_ROOM;
		char *items = reallocarray(history->items, room, history->item_size);

		if (!items)
			return NULL;
		history->items = items;
		history->room = room;
	}
	return history_at(history, history->count++);
}

size_t history_count_until(const struct history *history, uint64_t time)
{
	return PARTITION_POINT(i, history->count,
			       *(const uint64_t *)history_at(history, i) <= time);
}

void history_release(struct history *history)
{
	free(history->items);
}
