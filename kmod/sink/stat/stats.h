/* SPDX-License-Identifier: GPL-2.0 */
/* A session's statistics: its tables, and the plans that feed them. */
#ifndef TAPLINE_SINK_STAT_STATS_H
#define TAPLINE_SINK_STAT_STATS_H

#include "control/cpus.h"
#include "run/clock.h"
#include "run/spans.h"
#include "run/value.h"
#include "sink/sink.h"
#include "sink/stat/table.h"

struct cpu_tables {
	struct table *active; /* the one that hits use; NULL on a CPU that gets no hits */
	struct table *resting; /* the same one, without TAPLINE_STAT_INTERVALS */
};

struct stats {
	bool is_armed; /* all of its plans are; written under the session's lock */

	/* Never changed once made. */
	struct cpu_tables __percpu *tables;
	struct spans spans;
	struct tapline_stat_spec spec;
	struct tapline_stat_layout layout;
	struct key_shape key;

	/* Under the session's lock. */
	u64 interval_start;
	unsigned int unread_cpu; /* nr_cpu_ids once the resting tables are empty */
	u32 unread_row; /* with TAPLINE_STAT_OPEN, a slot of the spans */
	u64 end_stamp; /* when it was disarmed */

	struct cpumask cpus; /* that get rows, now or when they are added */
	struct cpu_client cpu_client;
};

/* The config of stat_sink. */
struct stat_request {
	const struct stats *stats;
	const struct tapline_stat_config *config;
};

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

/* Sets the spans up, but for their memory, whose size it returns. */
static inline u64 stats_lay_out_spans(struct stats *stats)
{
	return spans_lay_out(&stats->spans, stats->spec.spans, stats->layout.match_words,
			     stats->layout.carried_words);
}

/* sink.c. Fills in a row of zeros for an open span. False if its age is out of bounds. */
bool stat_describe_open_span(const struct stats *stats, u64 *carried, u64 *row);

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
