/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A feed is one plan's way into the statistics. This is what a hit does with it, on the quick path
 * and in the general runner alike. Context: any, with a hit level.
 */
#ifndef TAPLINE_SINK_STAT_FEED_H
#define TAPLINE_SINK_STAT_FEED_H

#include "run/scope.h"
#include "sink/stat/stats.h"

/* A program's sink_data. */
struct feed {
	struct cpu_tables __percpu *tables;
	const struct stats *stats;
	/* For a span whose hits can fall on either side of the owner's scope: that scope. */
	const struct scope *span_scope;
	u32 tag;
	bool has_intervals;
	bool starts_spans;
	bool has_match; /* or else spans are paired by task */
	u8 fields[TAPLINE_STAT_MAX_COLUMNS];
	struct scope open_scope; /* with @span_scope, the program's: it lets every hit come here */
};

/* The hit keeps its level until after feed_leave_table(). */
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

static __always_inline void count_overflow(const struct program *program, struct table *table)
{
	word_increment(&table->events[TAPLINE_STAT_OVERFLOW]);
	program_count(program, lost[TAPLINE_LOSS_TABLE_FULL]);
}

static __always_inline bool feed_is_out_of_scope(const struct feed *feed)
{
	return unlikely(feed->span_scope) && !scope_covers_current(feed->span_scope);
}

/*
 * Counts a hit that the scope leaves out. It still closes the span that it matches, or else that
 * span's start would be paired with the end of a later one.
 */
static __always_inline void feed_drop_span(const struct program *program, struct table *table,
					   const u64 *match, u64 *carried)
{
	const struct feed *feed = program->sink_data;

	if (spans_end(&feed->stats->spans, match, carried))
		word_increment(&table->events[feed->starts_spans ? TAPLINE_STAT_RESTARTED :
								   TAPLINE_STAT_PAIRED]);
	program_count(program, filtered);
}

/*
 * False, with the hit counted, while a span's end might not be hooked yet: a later one would then
 * be taken for it.
 */
static __always_inline bool feed_may_start_span(const struct program *program)
{
	const struct feed *feed = program->sink_data;

	if (likely(READ_ONCE(feed->stats->is_armed)))
		return true;
	program_count(program, filtered);
	return false;
}

/* Counts the hit. */
static __always_inline void feed_start_span(const struct program *program, struct table *table,
					    const u64 *match, u64 *carried)
{
	const struct feed *feed = program->sink_data;
	enum span_start outcome;

	if (feed_is_out_of_scope(feed)) {
		feed_drop_span(program, table, match, carried);
		return;
	}
	word_increment(&table->events[TAPLINE_STAT_STARTED]);
	outcome = spans_start(&feed->stats->spans, match, carried);
	if (outcome == SPAN_DISPLACED) {
		word_increment(&table->events[TAPLINE_STAT_DISPLACED]);
		program_count(program, lost[TAPLINE_LOSS_SPANS_FULL]);
		return;
	}
	if (outcome == SPAN_RESTARTED)
		word_increment(&table->events[TAPLINE_STAT_RESTARTED]);
	program_count(program, recorded);
}

/*
 * Fills in @carried, with the span's duration in place of its stamp. False, with the hit counted,
 * unless it ends a span that is wanted.
 */
static __always_inline bool feed_end_span(const struct program *program, struct table *table,
					  const u64 *match, u64 *carried)
{
	const struct feed *feed = program->sink_data;
	const struct stats *stats = feed->stats;
	bool is_paired;

	if (feed_is_out_of_scope(feed)) {
		feed_drop_span(program, table, match, carried);
		return false;
	}
	is_paired = spans_end(&stats->spans, match, carried);
	word_increment(&table->events[is_paired ? TAPLINE_STAT_PAIRED : TAPLINE_STAT_UNPAIRED]);
	if (is_paired) {
		u64 duration = clock_ns_since(carried[CARRIED_STAMP]);

		carried[CARRIED_STAMP] = duration;
		if (duration >= stats->spec.shortest && duration <= stats->spec.longest &&
		    !(stats->spec.flags & TAPLINE_STAT_OPEN))
			return true;
	}
	program_count(program, filtered);
	return false;
}

/* generate.c */
sink_generator stat_generate;

#endif
