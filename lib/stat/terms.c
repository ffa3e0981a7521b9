// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the parsed options mean to a stat: its terms, and the bounds on a span's duration. */
#include "lang/span.h"
#include "stat/stat.h"
#include "util/cleanup.h"

static bool is_duration(const struct syntax *syntax, const struct expr *expr)
{
	return expr && (expr->kind == EXPR_NAME || expr->kind == EXPR_VARIABLE) &&
	       span_is(syntax->origin.text, expr->name, "duration");
}

static bool uses_duration(const struct syntax *syntax, const struct expr *expr)
{
	return expr && (is_duration(syntax, expr) || uses_duration(syntax, expr->inner) ||
			uses_duration(syntax, expr->right));
}

/* It is known only after both hits, and a value is computed at one of them. */
static int refuse_computed_duration(const struct term *term, struct tapline_error **error)
{
	error_usage(
		error, -EINVAL,
		"a span's duration cannot be an operand; write it alone, or for that of one probe, add @start or @end");
	error_point(error, &term->list->origin, term->fetch->span);
	return -EINVAL;
}

static int classify(struct term *term, bool has_spans, struct tapline_error **error)
{
	const char *text = term->list->origin.text;
	const struct fetch *fetch = term->fetch;
	bool has_side = fetch->side_span.length;

	if (has_side && !has_spans)
		return error_usage(error, -EINVAL,
				   "\"%.*s\" in --%s picks a side of a span; add --until",
				   SPAN_TEXT(text, fetch->side_span), role_name(term->role));
	term->side = has_spans ? fetch->side : SIDE_END;
	if (span_is(text, fetch->span, "stack"))
		term->kind = TERM_STACK;
	else if (has_spans && !has_side && fetch->type.kind == FETCH_NATURAL &&
		 is_duration(term->list, fetch->expr))
		term->kind = TERM_SPAN_DURATION;
	else if (has_spans && !has_side && !is_duration(term->list, fetch->expr) &&
		 uses_duration(term->list, fetch->expr))
		return refuse_computed_duration(term, error);
	return 0;
}

static int add_terms(struct terms *terms, enum role role, const char *text, bool has_spans,
		     struct tapline_error **error)
{
	const struct origin origin = { .text = (char *)text };
	struct report report = { .origin = &origin, .error = error };
	AUTO(syntax_drop) struct syntax *list = NULL;
	bool is_match = role == ROLE_MATCH;
	int err = is_match ? syntax_parse_matches(&report, &list) :
			     syntax_parse_terms(&report, role_name(role), &list);

	for (size_t i = 0; !err && i < list->fetch_count; i += is_match ? 2 : 1) {
		struct term *term = APPEND(terms->items, terms->count);

		if (!term)
			return error_no_memory(error);
		*term = (struct term){ role, TERM_EXPRESSION, syntax_hold(list), &list->fetches[i],
				       .side = SIDE_EITHER };
		err = is_match ? 0 : classify(term, has_spans, error);
	}
	return err;
}

static bool has_stack(const struct terms *terms)
{
	for (size_t i = 0; i < terms->count; i++)
		if (terms->items[i].kind == TERM_STACK)
			return true;
	return false;
}

int terms_parse(const struct tapline_stat_options *options, bool by_stack, struct terms *terms,
		struct tapline_error **error)
{
	const char *const *const lists[ROLE_COUNT] = {
		[ROLE_KEY] = options->by,    [ROLE_SUM] = options->sum,
		[ROLE_MIN] = options->min,   [ROLE_MAX] = options->max,
		[ROLE_LAST] = options->last, [ROLE_HIST] = options->hist,
		[ROLE_MEAN] = options->mean, [ROLE_MATCH] = options->match,
	};
	int err = 0;

	for (enum role role = 0; !err && role < ROLE_COUNT; role++) {
		for (const char *const *list = lists[role]; !err && list && *list; list++)
			err = add_terms(terms, role, *list, options->until, error);
		if (!err && role == ROLE_KEY && by_stack && !has_stack(terms))
			err = add_terms(terms, role, "stack", options->until, error);
	}
	return err;
}

void terms_release(struct terms *terms)
{
	for (size_t i = 0; i < terms->count; i++)
		syntax_drop(&terms->items[i].list);
	free(terms->items);
}

/*
 * In --until 'f x if count > 0 && duration > 200us', the filter says whether a hit ends a span, and
 * only after that is there a duration. So "duration > 200us" is taken out of the filter, and
 * becomes a bound on the spans that are counted.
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
		} else if (uses_duration(bounds->end, filter->left.expr) ||
			   uses_duration(bounds->end, filter->right.expr) ||
			   uses_duration(bounds->end, filter->mask.expr)) {
			if (!must_hold || !is_duration(bounds->end, filter->left.expr) ||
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

int terms_parse_end(const char *line, struct tapline_stat_spec *spec, struct syntax **end,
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
	spec->shortest = (uint64_t)bounds.shortest;
	spec->longest = (uint64_t)bounds.longest;
	return err;
}
