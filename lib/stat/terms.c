// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the parsed options mean to a stat: its terms. */
#include "compile/span_end.h"
#include "lang/span.h"
#include "stat/stat.h"
#include "util/cleanup.h"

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
	else if (span_is(text, fetch->span, "ustack"))
		term->kind = TERM_USER_STACK;
	else if (has_spans && !has_side && fetch->type.kind == FETCH_NATURAL &&
		 expr_is_duration(term->list, fetch->expr))
		term->kind = TERM_SPAN_DURATION;
	else if (has_spans && !has_side && !expr_is_duration(term->list, fetch->expr) &&
		 expr_uses_duration(term->list, fetch->expr))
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

static bool has_term(const struct terms *terms, enum term_kind kind)
{
	for (size_t i = 0; i < terms->count; i++)
		if (terms->items[i].kind == kind)
			return true;
	return false;
}

int terms_parse(const struct tapline_stat_options *options,
		const struct tapline_probe_options *given, struct terms *terms,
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
		/* A folded stack runs from the program into the kernel. */
		if (!err && role == ROLE_KEY && given->ustack && !has_term(terms, TERM_USER_STACK))
			err = add_terms(terms, role, "ustack", options->until, error);
		if (!err && role == ROLE_KEY && given->stack && !has_term(terms, TERM_STACK))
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
