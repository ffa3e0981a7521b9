/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* Statistics: the config of TAPLINE_SINK_STAT, the rows that it keeps, and how they are read. */
#ifndef TAPLINE_ABI_ROWS_H
#define TAPLINE_ABI_ROWS_H

#include "abi/span.h"

#define TAPLINE_STAT_MAX_COLUMNS 32
#define TAPLINE_STAT_MAX_KEYS (1U << 24)
#define TAPLINE_STAT_MAX_ROOM 512 /* bytes, of a text, an array or a stack */
#define TAPLINE_STAT_MAX_TABLE (1ULL << 32) /* bytes */

enum tapline_column_role {
	TAPLINE_COLUMN_KEY,
	TAPLINE_COLUMN_MATCH, /* pairs a span's two hits, and is in no row */
	TAPLINE_COLUMN_LAST,
	TAPLINE_COLUMN_MEASURE, /* a struct tapline_measure */
	TAPLINE_COLUMN_HISTOGRAM, /* the same, with buckets */
	TAPLINE_COLUMN_ROLE_COUNT
};

enum tapline_column_source {
	TAPLINE_FROM_HIT, /* a field of the hit that is counted; for MATCH, of either hit */
	TAPLINE_FROM_START, /* a field of the hit that started the span */
	TAPLINE_FROM_DURATION, /* of the span, in ns */
	TAPLINE_FROM_TAG, /* of the plan */
};

#define TAPLINE_COLUMN_SIGNED 0x1
#define TAPLINE_COLUMN_STAMP 0x2 /* LAST: it is the hit's time, so no other clock need be read */

/*
 * A WORD has @size bytes and takes one word, extended. The others have room for @size bytes, a
 * multiple of 8: a STRING or a STACK ends with the room or at its first 0, and BYTES follow a word
 * with their length.
 */
struct tapline_column {
	__u8 role;
	__u8 source;
	__u8 kind; /* TAPLINE_VALUE_WORD, _STRING (also for a SYMBOL), _BYTES or _STACK */
	__u8 flags;
	__u32 size;
};

#define TAPLINE_STAT_INTERVALS 0x1 /* two tables a CPU, so that one can be read while armed */
/*
 * The rows are the spans that are open once the session is disarmed, one each. Their duration is
 * their age then, and no column is FROM_HIT. Ends count as filtered.
 */
#define TAPLINE_STAT_OPEN 0x2

/* The same for all of a session's plans. With no MATCH column, spans are paired by task. */
struct tapline_stat_spec {
	__u32 flags;
	__u32 keys; /* for each CPU */
	__u32 spans; /* that can be open at once; 0 if single hits are counted */
	__u32 column_count;
	__u64 shortest; /* in ns: a span outside these bounds ends, but counts as filtered */
	__u64 longest;
	struct tapline_column columns[TAPLINE_STAT_MAX_COLUMNS];
};

/* The first ADD makes the tables: E2BIG if they would take over half of the available memory. */
struct tapline_stat_config {
	struct tapline_stat_spec spec;
	__u32 starts_spans;
	__u32 tag;
	__u8 fields[TAPLINE_STAT_MAX_COLUMNS]; /* of the columns that this plan supplies */
};

/* ---- Rows ---- */

/* A word of marks says which columns have no value, or only the start of one. */
#define TAPLINE_MARK_FAULT(column) (1ULL << (column))
#define TAPLINE_MARK_CUT(column) (1ULL << (TAPLINE_STAT_MAX_COLUMNS + (column)))

/* A row is words: its count, its key (marks, then the KEY columns), and its other columns. */
#define TAPLINE_ROW_COUNT 0
#define TAPLINE_ROW_KEY 1

/* LAST columns are in a block for each hit level: a stamp (0 if unused), marks, and the values. */
#define TAPLINE_LAST_STAMP 0
#define TAPLINE_LAST_MARKS 1
#define TAPLINE_LAST_VALUES 2

/* Signed values have TAPLINE_SIGN_BIAS added here, so that one order serves both kinds. */
#define TAPLINE_SIGN_BIAS (1ULL << 63)

struct tapline_measure {
	__u64 unreadable; /* hits that are in nothing below */
	__u64 sum_low;
	__u64 sum_high;
	__u64 not_least; /* inverted, so that all zeros is an empty measure */
	__u64 most;
	__u64 buckets[]; /* by magnitude; if signed, then the same again for negative values */
};

/* Each power of two has 16 buckets, whose middles are within 3.2% of all that they hold. */
#define TAPLINE_BUCKET_BITS 4

static inline __u64 tapline_bucket_of(__u64 magnitude)
{
	unsigned int top = 63 ^ __builtin_clzll(magnitude | 1 << TAPLINE_BUCKET_BITS);
	__u64 shift = top - TAPLINE_BUCKET_BITS;

	return (shift << TAPLINE_BUCKET_BITS) + (magnitude >> shift);
}

/* For one sign. */
static inline __u32 tapline_bucket_count(const struct tapline_column *column)
{
	return (8 * column->size - TAPLINE_BUCKET_BITS + 1) << TAPLINE_BUCKET_BITS;
}

/* ---- Reading ---- */

enum tapline_stat_event {
	TAPLINE_STAT_OVERFLOW, /* hits that found no room for their key */
	TAPLINE_STAT_STARTED,
	TAPLINE_STAT_PAIRED,
	TAPLINE_STAT_RESTARTED, /* starts that a later one with the same match replaced */
	TAPLINE_STAT_DISPLACED, /* starts that were dropped for lack of room */
	TAPLINE_STAT_UNPAIRED, /* ends that found no start */
	TAPLINE_STAT_UNMATCHABLE, /* starts and ends whose match was unreadable or cut */
	TAPLINE_STAT_EVENT_COUNT
};

/*
 * Ends an interval, and waits until no hit is in its tables. EBUSY until the rows of the one
 * before are read and, without TAPLINE_STAT_INTERVALS, while the session is armed.
 */
struct tapline_stat_turn {
	__u64 from; /* CLOCK_MONOTONIC */
	__u64 to;
	__u64 events[TAPLINE_STAT_EVENT_COUNT];
};

/* Takes rows of that interval, until it gives none. Keys repeat, and a count may be 0. */
struct tapline_stat_rows {
	__u64 rows; /* address */
	__u32 count; /* in: how many fit there; out: how many were taken */
	__u32 reserved;
};

/* ---- Where things are, in words, given a spec that has been checked ---- */

/* Hits that interrupt each other while adding keys can each be left with a row, and need a shadow. */
#define TAPLINE_SPARE_ROWS (3 * TAPLINE_LEVELS)
/* A span may take any slot of one set. */
#define TAPLINE_SPAN_SET 16
/* What a span carries starts with its stamp and marks. */
#define TAPLINE_CARRIED_VALUES 2
#define TAPLINE_TABLE_HEADER 32

struct tapline_stat_layout {
	__u32 row_words;
	__u32 key_words;
	__u32 last_at; /* the first block */
	__u32 last_words; /* of a block; 0 if there is no LAST column */
	__u32 match_words;
	__u32 carried_words;
	__u32 scratch_words; /* for each level: a key, a match and what is carried */
	__u32 key_slots;
	__u32 span_slots;
	__u64 table_size; /* in bytes, as is the next */
	__u64 spans_size;
	struct {
		__u32 words;
		__u32 at; /* in the key, the match, a block or the row, as its role says */
		__u32 carried_at;
	} columns[TAPLINE_STAT_MAX_COLUMNS];
};

static inline __u32 tapline_column_words(const struct tapline_column *column)
{
	if (column->kind == TAPLINE_VALUE_WORD)
		return 1;
	return column->size / 8 + (column->kind == TAPLINE_VALUE_BYTES);
}

static inline __u32 tapline_measure_words(const struct tapline_column *column)
{
	__u32 signs = column->flags & TAPLINE_COLUMN_SIGNED ? 2 : 1;

	return sizeof(struct tapline_measure) / 8 + (column->role == TAPLINE_COLUMN_HISTOGRAM ?
							     signs * tapline_bucket_count(column) :
							     0);
}

/* Gives the columns of one role their places from @at on, and returns where they end. */
static inline __u32 tapline_place_columns(const struct tapline_stat_spec *spec, unsigned int role,
					  __u32 at, struct tapline_stat_layout *layout)
{
	for (__u32 i = 0; i < spec->column_count; i++) {
		const struct tapline_column *column = &spec->columns[i];

		if (column->role != role)
			continue;
		layout->columns[i].words = tapline_column_words(column);
		layout->columns[i].at = at;
		layout->columns[i].carried_at = layout->carried_words;
		if (column->source == TAPLINE_FROM_START)
			layout->carried_words += layout->columns[i].words;
		at += role >= TAPLINE_COLUMN_MEASURE ? tapline_measure_words(column) :
						       layout->columns[i].words;
	}
	return at;
}

/* At most a quarter are in use, which keeps searches short. */
static inline __u32 tapline_slots_for(__u32 count)
{
	__u32 slots = 4 * TAPLINE_SPAN_SET;

	while (slots < 4 * count)
		slots *= 2;
	return slots;
}

static inline void tapline_stat_lay_out(const struct tapline_stat_spec *spec,
					struct tapline_stat_layout *layout)
{
	__u32 at;

	*layout = (struct tapline_stat_layout){ .carried_words = TAPLINE_CARRIED_VALUES };
	layout->key_words = tapline_place_columns(spec, TAPLINE_COLUMN_KEY, 1, layout);
	/* A task is told by its address and its start time. */
	layout->match_words = tapline_place_columns(spec, TAPLINE_COLUMN_MATCH, 0, layout) ?: 2;
	at = tapline_place_columns(spec, TAPLINE_COLUMN_LAST, TAPLINE_LAST_VALUES, layout);
	layout->last_words = at > TAPLINE_LAST_VALUES ? at : 0;
	layout->last_at = TAPLINE_ROW_KEY + layout->key_words;
	at = layout->last_at + TAPLINE_LEVELS * layout->last_words;
	at = tapline_place_columns(spec, TAPLINE_COLUMN_MEASURE, at, layout);
	layout->row_words = tapline_place_columns(spec, TAPLINE_COLUMN_HISTOGRAM, at, layout);

	layout->scratch_words = layout->key_words + layout->match_words + layout->carried_words;
	layout->key_slots = tapline_slots_for(spec->keys);
	layout->table_size = 8 * (TAPLINE_TABLE_HEADER + layout->key_slots / 2 +
				  TAPLINE_LEVELS * layout->scratch_words +
				  (__u64)(spec->keys + TAPLINE_SPARE_ROWS) * layout->row_words);
	layout->span_slots = spec->spans ? tapline_slots_for(spec->spans) : 0;
	layout->spans_size = 8ULL * layout->span_slots *
			     (1 + layout->match_words + layout->carried_words);
}

#endif
