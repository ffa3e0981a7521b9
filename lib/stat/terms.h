/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stat's options, cut up into one term for each expression. */
#ifndef TAPLINE_STAT_TERMS_H
#define TAPLINE_STAT_TERMS_H

#include <tapline/stat.h>

#include "stat/schema.h"

/* A stat without spans has only an end: the hit that is counted. */
enum side {
	SIDE_START,
	SIDE_END,
	SIDE_COUNT,
	SIDE_EITHER = SIDE_COUNT
};

enum term_kind {
	TERM_EXPRESSION,
	TERM_STACK,
	TERM_SPAN_DURATION,
};

struct term {
	enum role role;
	enum term_kind kind;
	enum side side;
	char *text; /* without its suffix; of a match, the start's */
	char *end_text; /* of a match */
	const char *suffix; /* "@start", "@end" or "" */
	size_t name_length; /* of its NAME=, or 0 */
	uint16_t option[SIDE_COUNT]; /* as in struct field */
};

struct terms {
	struct term *items; /* by role */
	size_t count;
};

/* With @by_stack, the stack is the last key. Release @terms whatever happens. */
int terms_parse(const struct tapline_stat_options *options, bool by_stack, struct terms *terms,
		struct tapline_error **error);
void terms_release(struct terms *terms);

#endif
