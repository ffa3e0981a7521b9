// SPDX-License-Identifier: GPL-2.0
#include "sink/stat/table.h"

static_assert(sizeof(struct table) <= TAPLINE_TABLE_HEADER * sizeof(u64));

void key_shape_init(struct key_shape *shape, const struct tapline_stat_spec *spec,
		    const struct tapline_stat_layout *layout)
{
	u32 count = 0;

	for (u32 i = 0; i < spec->column_count; i++) {
		if (spec->columns[i].role != TAPLINE_COLUMN_KEY ||
		    !column_ends_early(&spec->columns[i]))
			continue;
		shape->run_ends[count++] = layout->columns[i].at;
		shape->run_ends[count++] = layout->columns[i].at + layout->columns[i].words;
	}
	if (!count || shape->run_ends[count - 1] < layout->key_words)
		shape->run_ends[count++] = layout->key_words;
	shape->run_count = count;
}

static __always_inline u64 hash_key(const u64 *key, const struct key_shape *shape)
{
	size_t at = 0;
	u64 hash = 0;

	for (size_t run = 0;;) {
		for (; at < shape->run_ends[run]; at++)
			hash = hash_word(hash, key[at]);
		if (++run == shape->run_count)
			return hash;
		for (; at < shape->run_ends[run] && key[at]; at++)
			hash = hash_word(hash, key[at]);
		at = shape->run_ends[run];
		if (++run == shape->run_count)
			return hash;
	}
}

static __always_inline bool keys_are_equal(const u64 *a, const u64 *b,
					   const struct key_shape *shape)
{
	size_t at = 0;

	for (size_t run = 0;;) {
		for (; at < shape->run_ends[run]; at++)
			if (a[at] != b[at])
				return false;
		if (++run == shape->run_count)
			return true;
		do {
			if (a[at] != b[at])
				return false;
		} while (a[at] && ++at < shape->run_ends[run]);
		at = shape->run_ends[run];
		if (++run == shape->run_count)
			return true;
	}
}

/* Whatever follows an early end becomes zeros. */
static void copy_key(u64 *to, const u64 *from, const struct key_shape *shape)
{
	size_t at = 0;

	for (size_t run = 0; run < shape->run_count; run++) {
		bool has_ended = false;

		for (; at < shape->run_ends[run]; at++) {
			has_ended |= run % 2 && !from[at];
			to[at] = has_ended ? 0 : from[at];
		}
	}
}

/* A row that no slot leads to yet, or 0. */
static u32 spare_row(struct table *table, unsigned int level)
{
	u64 index;

	if (unlikely(table->spare[level]))
		return table->spare[level];
	index = word_add(&table->row_count, 1) - 1;
	if (unlikely(index >= table->key_limit + TAPLINE_SPARE_ROWS))
		return 0;
	table->spare[level] = table->rows_at + index * table->row_words;
	return table->spare[level];
}

/* Returns the row that the slot then leads to, which may be another key's, or 0. */
static noinline u32 fill_slot(struct table *table, u32 *slot, const u64 *key,
			      const struct key_shape *shape, unsigned int level)
{
	u32 spare, taken;

	if (READ_ONCE(table->key_count) < table->key_limit)
		spare = spare_row(table, level);
	else
		spare = 0;
	/* The last key that fits may be this very one, from a hit that has just interrupted. */
	if (!spare)
		return READ_ONCE(*slot);
	copy_key(table_words(table, spare) + TAPLINE_ROW_KEY, key, shape);
	/* A hit that interrupts must find the key whole, or not at all. */
	barrier();
	taken = cmpxchg_local(slot, 0, spare);
	if (unlikely(taken))
		return taken;
	table->spare[level] = 0;
	word_increment(&table->key_count);
	return spare;
}

u64 *table_claim(struct table *table, const u64 *key, const struct key_shape *shape,
		 unsigned int level)
{
	u64 hash = hash_key(key, shape);

	/* Keys that meet in one slot go on to different ones, so there are no clusters. */
	for (unsigned int probe = 1; probe <= TABLE_PROBES_MAX; hash = hash_again(hash + probe++)) {
		u32 *slot = table_slots(table) + (hash >> table->slot_shift);
		u32 offset = READ_ONCE(*slot);

		if (unlikely(!offset))
			offset = fill_slot(table, slot, key, shape, level);
		if (unlikely(!offset))
			break;
		if (likely(keys_are_equal(table_words(table, offset) + TAPLINE_ROW_KEY, key,
					  shape)))
			return table_words(table, offset);
	}
	return NULL;
}

static void move_word(u64 *to, u64 *from)
{
	if (*from)
		word_add(to, *from);
	*from = 0;
}

static void move_measure(const struct gauge *gauge, u64 *row, u64 *shadow)
{
	struct tapline_measure *to = gauge_measure(gauge, row),
			       *from = gauge_measure(gauge, shadow);
	u64 least = ~from->not_least ^ gauge->bias, most = from->most ^ gauge->bias;
	size_t first = tapline_bucket_of(least), end = tapline_bucket_of(most) + 1;

	if (least & gauge->bias) {
		first = 0;
		end = 2 * (size_t)gauge->bucket_count;
	}
	for (size_t i = first; gauge->bucket_count && from->most >= ~from->not_least && i < end;
	     i++)
		move_word(&to->buckets[i], &from->buckets[i]);
	from->sum_high += word_add(&to->sum_low, from->sum_low) < from->sum_low;
	move_word(&to->sum_high, &from->sum_high);
	move_word(&to->unreadable, &from->unreadable);
	word_raise(&to->most, from->most);
	word_raise(&to->not_least, from->not_least);
	from->sum_low = from->most = from->not_least = 0;
}

/* Its last values are never in a shadow, as each level has a place for those. */
static void empty_shadow(const struct tapline_stat_spec *spec,
			 const struct tapline_stat_layout *layout, u64 *row, u64 *shadow)
{
	move_word(&row[TAPLINE_ROW_COUNT], &shadow[TAPLINE_ROW_COUNT]);
	for (u32 i = 0; i < spec->column_count; i++) {
		struct gauge gauge = gauge_of(&spec->columns[i], layout->columns[i].at);

		if (spec->columns[i].role >= TAPLINE_COLUMN_MEASURE)
			move_measure(&gauge, row, shadow);
	}
}

u64 *table_row_for_nested(struct table *table, const struct tapline_stat_spec *spec,
			  const struct tapline_stat_layout *layout, u64 *row, unsigned int level)
{
	u32 offset = row - table_words(table, 0);
	u64 *shadow;

	if (!table->shadow[level]) {
		table->shadow[level] = spare_row(table, level);
		table->spare[level] = 0;
		if (!table->shadow[level])
			return NULL;
	}
	shadow = table_words(table, table->shadow[level]);
	if (table->shadowed[level] == offset)
		return shadow;
	/* The quick path has moved on from that row, and cannot go back while it is interrupted. */
	if (table->shadowed[level])
		empty_shadow(spec, layout, table_words(table, table->shadowed[level]), shadow);
	words_copy(shadow + TAPLINE_ROW_KEY, row + TAPLINE_ROW_KEY, layout->key_words);
	table->shadowed[level] = offset;
	return shadow;
}

void table_init(struct table *table, const struct tapline_stat_spec *spec,
		const struct tapline_stat_layout *layout)
{
	table->slot_shift = table_slot_shift(layout);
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
	memset(table->shadow, 0, sizeof(table->shadow));
	memset(table->shadowed, 0, sizeof(table->shadowed));
	table->key_count = 0;
	table->row_count = 0;
}
