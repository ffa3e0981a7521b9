/* SPDX-License-Identifier: GPL-2.0 */
/* A session's statistics: its tables, and the plans that feed them. */
#ifndef TAPLINE_SINK_STAT_STATS_H
#define TAPLINE_SINK_STAT_STATS_H

#include "run/value.h"
#include "sink/sink.h"
#include "sink/stat/spans.h"

struct cpu_tables {
	struct table *active; /* the one that hits use; NULL on a CPU that is not traced */
	struct table *resting; /* the same one, without TAPLINE_STAT_INTERVALS */
};

struct stats {
	bool is_armed; /* all of its plans are; written under the session's lock */

	/* Never changed once made. */
	struct cpu_tables __percpu *tables;
	struct spans spans;
	struct tapline_stat_spec spec;
	struct tapline_stat_layout layout;

	/* Under the session's lock. */
	u64 interval_start;
	unsigned int unread_cpu; /* nr_cpu_ids once the resting tables are empty */
	u32 unread_row;
};

/* The config of stat_sink. */
struct stat_request {
	const struct stats *stats;
	const struct tapline_stat_config *config;
};

/* A plan's sink_data. */
struct feed {
	struct cpu_tables __percpu *tables;
	const struct stats *stats;
	u32 tag;
	bool has_intervals;
	bool starts_spans;
	bool has_match; /* or else spans are paired by task */
	u8 fields[TAPLINE_STAT_MAX_COLUMNS];
};

/* Context: any, with a hit level, which it keeps until after feed_leave_table(). */
static __always_inline struct table *feed_table(const struct feed *feed)
{
	/* Either wait_for_writers() sees this hit's level, or this hit sees the new table. */
	if (unlikely(feed->has_intervals))
		smp_mb();
	/* Pairs with the release in swap_tables(). */
	return READ_ONCE(raw_cpu_ptr(feed->tables)->active);
}

static __always_inline void feed_leave_table(void)
{
	/* Orders the rows before the end of the hit. Pairs with wait_for_writers(). */
	smp_wmb();
}

/* Context: any. */
static __always_inline void count_overflow(const struct program *program, struct table *table)
{
	word_increment(&table->events[TAPLINE_STAT_OVERFLOW]);
	program_count(program, lost[TAPLINE_LOSS_TABLE_FULL]);
}

/* check.c. A config comes from user space, and nothing else checks it. */
bool stat_spec_is_valid(const struct tapline_stat_spec *spec);
bool stat_config_fits(const struct tapline_stat_config *config, const struct program *program);

/* Whether plans of that side have a field for the column. */
static __always_inline bool column_is_supplied(const struct tapline_column *column,
					       bool starts_spans)
{
	return column->role == TAPLINE_COLUMN_MATCH ||
	       column->source == (starts_spans ? TAPLINE_FROM_START : TAPLINE_FROM_HIT);
}

/* stats.c. Process context. */
struct stats *stats_create(const struct scope *scope, const struct tapline_stat_spec *spec);
void stats_destroy(struct stats *stats);
/* @since is when arming began. */
void stats_begin(struct stats *stats, u64 since);
/* Before the plans are disarmed. */
void stats_end(struct stats *stats);
int stats_turn(struct stats *stats, struct tapline_stat_turn *turn);
int stats_take_rows(struct stats *stats, struct tapline_stat_rows *request);

#endif
