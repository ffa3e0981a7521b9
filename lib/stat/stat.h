/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stat: its probes, and which of their fields each column takes. */
#ifndef TAPLINE_STAT_STAT_H
#define TAPLINE_STAT_STAT_H

#include <tapline/stat.h>

#include "abi/status.h"
#include "compile/probes.h"
#include "stat/schema.h"

enum term_kind {
	TERM_EXPRESSION,
	TERM_STACK,
	TERM_USER_STACK,
	TERM_SPAN_DURATION,
};

/* One expression of --by, --sum or the like. It makes a column, or several for $arg* or a struct. */
struct term {
	enum role role;
	enum term_kind kind;
	struct syntax *list; /* all of that option; held */
	const struct fetch *fetch; /* in the list. For a match, the end's is the one after it. */
	enum side side; /* where it is read; SIDE_EITHER for a match */
	uint16_t option[SIDE_COUNT]; /* as in struct field */
};

struct terms {
	struct term *items; /* by role */
	size_t count;
};

static inline bool term_is_read_at(const struct term *term, enum side side)
{
	return term->role == ROLE_MATCH || term->side == side;
}

/* Where a column's field is, in any probe of a side: the @part'th of an option's, or the stack. */
struct supply {
	bool is_used;
	bool is_stack;
	bool is_user; /* which of the two */
	uint16_t option;
	uint16_t part;
};

struct tapline_stat {
	struct schema schema;
	struct live_namer live;
	struct cgroup_paths cgroups;
	struct tapline_target *target;
	struct tapline_probes *sides[SIDE_COUNT]; /* the start's is NULL without spans */
	struct supply supplies[TAPLINE_STAT_MAX_COLUMNS][SIDE_COUNT];
	struct enumerator *events; /* if there are several: their names in order, with their tags */
	size_t event_count;
	const char **warnings;
	size_t warning_count;
	uint32_t wanted_keys; /* 0 to choose */

	struct tapline_session *session;
	size_t first_end_id; /* the session's plans that end spans or are counted */
	size_t past_end_id;
	/* So far. */
	uint64_t counted;
	uint64_t open_spans;
	uint64_t lost[TAPLINE_LOSS_COUNT];
};

/* ---- terms.c ---- */

/* The stacks that @given asks for become keys too. Release @terms whatever happens. */
int terms_parse(const struct tapline_stat_options *options,
		const struct tapline_probe_options *given, struct terms *terms,
		struct tapline_error **error);
void terms_release(struct terms *terms);

/* ---- columns.c ---- */

/* Once the sides are compiled, makes the schema's columns from the terms. */
int columns_build(struct tapline_stat *stat, const struct terms *terms,
		  struct tapline_error **error);
int refuse_many_columns(struct tapline_error **error);
struct tapline_stat_config stat_config_of(const struct tapline_stat *stat, enum side side,
					  const struct tapline_probe *probe);

/* ---- order.c ---- */

/* Once the schema has its columns, sets its order from --sort's @label, which may be NULL. */
int order_choose(struct schema *schema, const char *label, struct tapline_error **error);

#endif
