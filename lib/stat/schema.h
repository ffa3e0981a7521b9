/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a stat's columns mean, and how an engine lays them out. */
#ifndef TAPLINE_STAT_SCHEMA_H
#define TAPLINE_STAT_SCHEMA_H

#include "abi/rows.h"
#include "compile/probe.h"
#include "session/live_namer.h"

/* Columns come in this order. */
enum role {
	ROLE_KEY,
	ROLE_SUM,
	ROLE_MIN,
	ROLE_MAX,
	ROLE_MEAN,
	ROLE_LAST,
	ROLE_HIST,
	ROLE_MATCH, /* in no row */
	ROLE_COUNT
};

enum unit {
	UNIT_NONE,
	UNIT_DURATION, /* ns */
	UNIT_TIME, /* CLOCK_MONOTONIC in ns */
};

struct column {
	struct user_stacks *user_stacks; /* if it is a program's stack */
	enum role role;
	enum unit unit;
	char *label;
	struct field field; /* how to show its values; whatever this points to is borrowed */
	struct enumerator *titles; /* what text shows in place of the field's; or NULL */
};

/* What rows are sorted by. */
struct order {
	const struct column *column; /* NULL for the count */
	unsigned int per_mille; /* which percentile of a histogram; 1000 is its maximum */
};

struct schema {
	const char
		*event; /* GROUP/EVENT; NULL if there are several, and the first key says which */
	size_t count; /* of the columns that rows have, which are the first of the spec's */
	size_t key_count;
	struct column columns[TAPLINE_STAT_MAX_COLUMNS];
	struct order order;
	size_t top; /* how many rows are printed; 0 for all */
	struct tapline_stat_spec spec;
	struct tapline_stat_layout layout;
	struct namer namer;
	struct live_namer *live; /* what is behind @namer; NULL until symbols are loaded */
};

/* "by", "sum" and so on, as the options and JSON have them. */
static inline const char *role_name(enum role role)
{
	static const char *const names[ROLE_COUNT] = { "by",   "sum",  "min",  "max",
						       "mean", "last", "hist", "match" };

	return names[role];
}

static inline bool role_is_measure(enum role role)
{
	return role != ROLE_KEY && role != ROLE_LAST && role != ROLE_MATCH;
}

#endif
