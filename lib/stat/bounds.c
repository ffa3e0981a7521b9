// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * "duration" in the filter of a span's end. The rest of that filter says whether a hit ends the
 * span, and only then is there a duration, so its comparisons become bounds on what is counted.
 */
#include "lang/span.h"
#include "lang/syntax.h"
#include "stat/stat.h"
#include "util/cleanup.h"

/* Shorter than any bound. A filter cannot be a mere constant. */
#define ALWAYS_TRUE "$CPU>=0"

struct search {
	struct report report;
	char *rest; /* the line, with each bound struck out */
	wide_int shortest;
	wide_int longest;
};

static bool is_duration(const struct search *search, const struct expr *expr)
{
	return expr && (expr->kind == EXPR_NAME || expr->kind == EXPR_VARIABLE) &&
	       span_is(search->report.origin->text, expr->name, "duration");
}

static bool is_bound(const struct filter *filter)
{
	return !filter->negated && !filter->mask.expr && filter->left.type.kind == FETCH_NATURAL &&
	       filter->comparison >= COMPARE_LESS && filter->comparison <= COMPARE_AT_LEAST &&
	       filter->right.expr->kind == EXPR_NUMBER;
}

static void take_bound(struct search *search, const struct filter *filter)
{
	enum comparison comparison = filter->comparison;
	wide_int limit = filter->right.expr->number + (comparison == COMPARE_GREATER) -
			 (comparison == COMPARE_LESS);
	size_t start = filter->left.span.start;
	size_t end = filter->right.span.start + filter->right.span.length;

	if (comparison >= COMPARE_GREATER && limit > search->shortest)
		search->shortest = limit;
	if (comparison < COMPARE_GREATER && limit < search->longest)
		search->longest = limit;
	/* Padded, so that a caret still points to the right column. */
	memset(search->rest + start, ' ', end - start);
	memcpy(search->rest + start, ALWAYS_TRUE, sizeof(ALWAYS_TRUE) - 1);
}

static int refuse(const struct search *search, struct span span, const char *message)
{
	error_usage(search->report.error, -EINVAL, "%s", message);
	error_point(search->report.error, search->report.origin, span);
	return -EINVAL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static int search_filter(struct search *search, const struct filter *filter, bool must_hold)
{
	int err = 0;

	if (filter->kind != FILTER_COMPARE) {
		must_hold = must_hold && filter->kind == FILTER_ALL && !filter->negated;
		for (const struct filter *child = filter->children; !err && child;
		     child = child->next)
			err = search_filter(search, child, must_hold);
		return err;
	}
	if (!is_duration(search, filter->left.expr) && !is_duration(search, filter->right.expr) &&
	    !is_duration(search, filter->mask.expr))
		return 0;
	if (!must_hold || !is_bound(filter))
		return refuse(
			search, filter->span,
			"a span's duration can only be bounded, as in \"&& duration > 200us\"");
	take_bound(search, filter);
	return 0;
}

int bounds_extract(const char *line, struct tapline_stat_spec *spec, char **rest,
		   struct tapline_error **error)
{
	const struct origin origin = { .text = (char *)line };
	struct search search = {
		{ .origin = &origin, .error = error }, strdup(line), 0, UINT64_MAX
	};
	struct syntax syntax = { 0 };
	int err;

	*rest = search.rest;
	if (!search.rest)
		return error_no_memory(error);
	err = syntax_parse_probe(&search.report, &syntax);
	if (!err && syntax.filter)
		err = search_filter(&search, syntax.filter, true);
	if (!err && search.shortest > search.longest)
		err = refuse(&search, syntax.filter_span, "no duration is within these bounds");
	spec->shortest = (uint64_t)search.shortest;
	spec->longest = (uint64_t)search.longest;
	syntax_release(&syntax);
	return err;
}
