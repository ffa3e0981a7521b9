/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's rows, by key. Hits of every level share them. The general runner changes each word by
 * an operation that an interrupt cannot split. The quick path, which interrupts no other hit, uses
 * plain loads and stores, and the others keep off its row.
 */
#ifndef TAPLINE_SINK_STAT_TABLE_H
#define TAPLINE_SINK_STAT_TABLE_H

#include "abi/rows.h"
#include "run/words.h"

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
	/* For each level: a second row for the key of another, and which row that is. */
	u32 shadow[TAPLINE_LEVELS];
	u32 shadowed[TAPLINE_LEVELS];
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

/* Context for all from here to key_shape_init(): any, on the table's own CPU, with preemption off. */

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

/* Long text and stacks mostly leave their room empty, so only what precedes a word of 0 counts. */
static inline bool column_ends_early(const struct tapline_column *column)
{
	return (column->kind == TAPLINE_VALUE_STRING || column->kind == TAPLINE_VALUE_STACK) &&
	       column->size > 2 * sizeof(u64);
}

/* A key's words, in runs of which every second one, from the second on, is a column that ends early. */
struct key_shape {
	u32 run_count;
	u16 run_ends[2 * TAPLINE_STAT_MAX_COLUMNS + 1];
};

/* The row of @key, which may be new, or NULL if there is no room. @level is the caller's alone. */
u64 *table_claim(struct table *table, const u64 *key, const struct key_shape *shape,
		 unsigned int level);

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

/*
 * The quick path may be halfway through changing @row. This gives a hit that has interrupted it
 * another row with the same key, or NULL if there is no room. The reader adds the two up.
 */
u64 *table_row_for_nested(struct table *table, const struct tapline_stat_spec *spec,
			  const struct tapline_stat_layout *layout, u64 *row, unsigned int level);

void key_shape_init(struct key_shape *shape, const struct tapline_stat_spec *spec,
		    const struct tapline_stat_layout *layout);

static inline u32 table_slot_shift(const struct tapline_stat_layout *layout)
{
	return 64 - __builtin_ctz(layout->key_slots);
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
