/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's rows, by key. Hits of every level share them: each word changes by one instruction that
 * an interrupt cannot split, which takes no bus lock since no other CPU is looking.
 */
#ifndef TAPLINE_SINK_STAT_TABLE_H
#define TAPLINE_SINK_STAT_TABLE_H

#include <tapline/uapi/stat.h>

#include "env.h"

/* With a quarter of the slots in use, no honest run comes near this. */
#define TABLE_PROBES_MAX 64

/* Followed by the slots, the scratch words and the rows. A row is named by its offset in words. */
struct table {
	u32 slot_shift; /* leaves as many bits of a hash as name a slot */
	u32 key_limit;
	u32 row_words;
	u32 scratch_at;
	u32 rows_at;
	u32 spare[TAPLINE_LEVELS]; /* a row that the level took, but has given no key yet */
	u64 key_count;
	u64 row_count;
	u64 events[TAPLINE_STAT_EVENT_COUNT];
};

static __always_inline u64 *table_words(const struct table *table, size_t offset)
{
	return (u64 *)table + offset;
}

static __always_inline u32 *table_slots(const struct table *table)
{
	return (u32 *)table_words(table, TAPLINE_TABLE_HEADER);
}

/* Context for all from here to table_init(): any, on the table's own CPU, with preemption off. */

static __always_inline void word_increment(u64 *word)
{
	local64_inc((local64_t *)word);
}

static __always_inline u64 word_add(u64 *word, u64 amount)
{
	return local64_add_return(amount, (local64_t *)word);
}

/* It goes round again only if a hit that interrupted it has raised the same word. */
static __always_inline void word_raise(u64 *word, u64 value)
{
	u64 seen;

	while (unlikely(value > (seen = READ_ONCE(*word))))
		cmpxchg_local(word, seen, value);
}

/* 2^64 over the golden ratio: the top bits of its multiples spread neighbouring keys evenly. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* Only its top bits are good, and some strides defeat even those. */
static __always_inline u64 hash_words(const u64 *words, unsigned int count)
{
	u64 hash = 0;

	for (unsigned int i = 0; i < count; i++)
		hash = ((hash << 32 | hash >> 32) ^ words[i]) * HASH_MULTIPLIER;
	return hash;
}

/* Makes all of its upper half good, whatever the stride. */
static __always_inline u64 hash_again(u64 hash)
{
	return (hash ^ hash >> 32) * HASH_MULTIPLIER;
}

static __always_inline bool words_are_equal(const u64 *a, const u64 *b, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		if (a[i] != b[i])
			return false;
	return true;
}

static __always_inline void words_copy(u64 *to, const u64 *from, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		to[i] = from[i];
}

static __always_inline u32 *table_slot(const struct table *table, u64 hash)
{
	return table_slots(table) + (hash >> table->slot_shift);
}

/* Looks only in the key's first slot, where most keys are. */
static __always_inline bool table_peek(const struct table *table, const u64 *key,
				       unsigned int key_words, u64 **row)
{
	size_t offset = READ_ONCE(*table_slot(table, hash_words(key, key_words)));

	*row = table_words(table, offset);
	return likely(offset) && likely(words_are_equal(*row + TAPLINE_ROW_KEY, key, key_words));
}

/* A row that no slot leads to yet, or 0. */
static __always_inline u32 table_spare_row(struct table *table, unsigned int level)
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

/* The row of @key, which may be new, or NULL if there is no room. @level is the caller's alone. */
static __always_inline u64 *table_claim(struct table *table, const u64 *key, unsigned int key_words,
					unsigned int level)
{
	u64 hash = hash_words(key, key_words);

	/* Keys that meet in one slot go on to different ones, so there are no clusters. */
	for (unsigned int probe = 1; probe <= TABLE_PROBES_MAX; hash = hash_again(hash + probe++)) {
		u32 *place = table_slot(table, hash);
		bool is_full = READ_ONCE(table->key_count) >= table->key_limit;
		u32 offset = READ_ONCE(*place);

		if (!offset) {
			u32 spare = is_full ? 0 : table_spare_row(table, level);

			if (!spare)
				break;
			words_copy(table_words(table, spare) + TAPLINE_ROW_KEY, key, key_words);
			/* A hit that interrupts must find the key whole, or not at all. */
			barrier();
			offset = cmpxchg_local(place, 0, spare);
			if (likely(!offset)) {
				table->spare[level] = 0;
				word_increment(&table->key_count);
				return table_words(table, spare);
			}
		}
		if (words_are_equal(table_words(table, offset) + TAPLINE_ROW_KEY, key, key_words))
			return table_words(table, offset);
	}
	return NULL;
}

/* How to measure one column. */
struct gauge {
	u64 bias; /* TAPLINE_SIGN_BIAS or 0 */
	u32 at; /* in the row */
	u32 bucket_count; /* for one sign; 0 if it has none */
};

static inline struct gauge gauge_of(const struct tapline_column *column, u32 at)
{
	bool has_buckets = column->role == TAPLINE_COLUMN_HISTOGRAM;

	return (struct gauge){
		.bias = column->flags & TAPLINE_COLUMN_SIGNED ? TAPLINE_SIGN_BIAS : 0,
		.at = at,
		.bucket_count = has_buckets ? tapline_bucket_count(column) : 0,
	};
}

static __always_inline struct tapline_measure *gauge_measure(const struct gauge *gauge, u64 *row)
{
	return (struct tapline_measure *)(row + gauge->at);
}

/* @value must have been extended from the column's size, which bounds its bucket. */
static __always_inline void gauge_add(const struct gauge *gauge, u64 *row, u64 value)
{
	struct tapline_measure *measure = gauge_measure(gauge, row);
	u64 *buckets = measure->buckets;
	u64 biased = value ^ gauge->bias;

	if (word_add(&measure->sum_low, biased) < biased)
		word_increment(&measure->sum_high);
	word_raise(&measure->most, biased);
	word_raise(&measure->not_least, ~biased);
	if (!gauge->bucket_count)
		return;
	if (unlikely(value & gauge->bias)) {
		buckets += gauge->bucket_count;
		value = -value;
	}
	word_increment(&buckets[tapline_bucket_of(value)]);
}

/* In layout->table_size bytes of zeros. */
void table_init(struct table *table, const struct tapline_stat_spec *spec,
		const struct tapline_stat_layout *layout);

/* These are for a table that no hit is in. */
u32 table_row_count(const struct table *table);
u64 *table_row(const struct table *table, u32 index);
/* Its rows must have been zeroed. */
void table_forget_rows(struct table *table);

#endif
