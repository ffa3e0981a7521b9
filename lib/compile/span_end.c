// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/span_end.h"

#include "lang/span.h"
#include "util/cleanup.h"

bool expr_is_duration(const struct syntax *syntax, const struct expr *expr)
{
	return expr && (expr->kind == EXPR_NAME || expr->kind == EXPR_VARIABLE) &&
	       span_is(syntax->origin.text, expr->name, "duration");
}

bool expr_uses_duration(const struct syntax *syntax, const struct expr *expr)
{
	return expr && (expr_is_duration(syntax, expr) || expr_uses_duration(syntax, expr->inner) ||
			expr_uses_duration(syntax, expr->right));
}

/*
 * In --until 'f x if count > 0 && duration > 200us', the filter says whether a hit ends a span, and
 * only after that is there a duration. So "duration > 200us" is taken out of the filter, and
 * becomes a bound on the spans that are kept.
 */
struct bounds {
	const struct syntax *end;
	struct tapline_error **error;
	wide_int shortest;
	wide_int longest;
};

static int refuse_bounds(const struct bounds *bounds, struct text_span span, const char *message)
{
	error_usage(bounds->error, -EINVAL, "%s", message);
	error_point(bounds->error, &bounds->end->origin, span);
	return -EINVAL;
}

static bool is_bound(const struct filter *filter)
{
	return !filter->negated && !filter->mask.expr && filter->left.type.kind == FETCH_NATURAL &&
	       filter->comparison >= COMPARE_LESS && filter->comparison <= COMPARE_AT_LEAST &&
	       filter->right.expr->kind == EXPR_NUMBER;
}

static void narrow_bounds(struct bounds *bounds, const struct filter *filter)
{
	enum comparison comparison = filter->comparison;
	wide_int limit = filter->right.expr->number + (comparison == COMPARE_GREATER) -
			 (comparison == COMPARE_LESS);

	if (comparison >= COMPARE_GREATER && limit > bounds->shortest)
		bounds->shortest = limit;
	if (comparison < COMPARE_GREATER && limit < bounds->longest)
		bounds->longest = limit;
}

/* Unlinks the bounds in the list at @link. With @must_hold, the whole filter needs each item true. */
static int take_bounds(struct bounds *bounds, struct filter **link, bool must_hold)
{
	while (*link) {
		struct filter *filter = *link;
		bool is_taken = false;

		if (filter->kind != FILTER_COMPARE) {
			int err = take_bounds(bounds, &filter->children,
					      must_hold && filter->kind == FILTER_ALL &&
						      !filter->negated);

			if (err)
				return err;
			is_taken = !filter->children;
		} else if (expr_uses_duration(bounds->end, filter->left.expr) ||
			   expr_uses_duration(bounds->end, filter->right.expr) ||
			   expr_uses_duration(bounds->end, filter->mask.expr)) {
			if (!must_hold || !expr_is_duration(bounds->end, filter->left.expr) ||
			    !is_bound(filter))
				return refuse_bounds(
					bounds, filter->span,
					"a span's duration can only be bounded, as in \"&& duration > 200us\"");
			narrow_bounds(bounds, filter);
			is_taken = true;
		}
		if (is_taken)
			*link = filter->next;
		else
			link = &filter->next;
	}
	return 0;
}

int span_parse_end(const char *line, struct syntax **end, __u64 *shortest, __u64 *longest,
		   struct tapline_error **error)
{
	const struct origin origin = { .text = (char *)line };
	struct report report = { .origin = &origin, .error = error };
	int err = syntax_parse_probe(&report, end);
	struct bounds bounds = { *end, error, 0, UINT64_MAX };

	if (!err)
		err = take_bounds(&bounds, &(*end)->filter, true);
	if (!err && bounds.shortest > bounds.longest)
		err = refuse_bounds(&bounds, (*end)->filter_span,
				    "no duration is within these bounds");
	*shortest = (uint64_t)bounds.shortest;
	*longest = (uint64_t)bounds.longest;
	return err;
}
