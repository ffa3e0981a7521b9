// SPDX-License-Identifier: GPL-2.0
#include "sink/stat/table.h"

static_assert(sizeof(struct table) <= TAPLINE_TABLE_HEADER * sizeof(u64));

void table_init(struct table *table, const struct tapline_stat_spec *spec,
		const struct tapline_stat_layout *layout)
{
	table->slot_shift = 64 - __builtin_ctz(layout->key_slots);
	table->key_limit = spec->keys;
	table->row_words = layout->row_words;
	table->scratch_at = TAPLINE_TABLE_HEADER + layout->key_slots / 2;
	table->rows_at = table->scratch_at + TAPLINE_LEVELS * layout->scratch_words;
}

u32 table_row_count(const struct table *table)
{
	return min_t(u64, table->row_count, table->key_limit + TAPLINE_SPARE_ROWS);
}

u64 *table_row(const struct table *table, u32 index)
{
	return table_words(table, table->rows_at + (size_t)index * table->row_words);
}

void table_forget_rows(struct table *table)
{
	if (!table->row_count)
		return;
	memset(table_slots(table), 0, sizeof(u32) << (64 - table->slot_shift));
	memset(table->spare, 0, sizeof(table->spare));
	table->key_count = 0;
	table->row_count = 0;
}
