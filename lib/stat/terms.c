// SPDX-License-Identifier: LGPL-2.1-or-later
#include "stat/terms.h"

#include <ctype.h>

#include "util/cleanup.h"

/* How much of @text comes before a @mark that is outside all quotes and brackets. */
static size_t length_before(const char *text, char mark)
{
	size_t length = 0;
	char quote = '\0';
	int depth = 0;

	for (; text[length] && (quote || depth > 0 || text[length] != mark); length++) {
		char byte = text[length];

		if (quote && byte == quote)
			quote = '\0';
		else if (!quote && (byte == '"' || byte == '\''))
			quote = byte;
		else if (!quote)
			depth += (byte == '(' || byte == '[') - (byte == ')' || byte == ']');
	}
	return length;
}

static char *copy_trimmed(const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return strndup(text, length);
}

static void take_suffix(struct term *term)
{
	static const char *const suffixes[SIDE_COUNT] = { "@start", "@end" };
	char *at = strrchr(term->text, '@');

	/* Without an expression before it, that is a symbol of the kernel's. */
	if (!at || at == term->text || at[-1] == '=')
		return;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!strcmp(at, suffixes[side])) {
			term->side = side;
			term->suffix = suffixes[side];
			*at = '\0';
			return;
		}
	}
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return text[length] == '=' ? length : 0;
}

static int classify(struct term *term, bool has_spans, struct tapline_error **error)
{
	const char *expression;

	take_suffix(term);
	if (*term->suffix && !has_spans)
		return error_usage(error, -EINVAL,
				   "\"%s\" in --%s picks a side of a span; add --until",
				   term->suffix, role_name(term->role));
	term->name_length = name_length(term->text);
	expression = term->text + (term->name_length ? term->name_length + 1 : 0);
	if (!strcmp(term->text, "stack"))
		term->kind = TERM_STACK;
	else if (has_spans && !*term->suffix &&
		 !strcmp(expression + (*expression == '$'), "duration"))
		term->kind = TERM_SPAN_DURATION;
	if (!has_spans)
		term->side = SIDE_END;
	return 0;
}

static int split_match(struct term *term, struct tapline_error **error)
{
	AUTO_FREE char *whole = TAKE(term->text);
	size_t length = length_before(whole, '=');
	const char *end = whole[length] ? whole + length + 1 : whole;

	term->text = copy_trimmed(whole, length);
	term->end_text = copy_trimmed(end, strlen(end));
	if (!term->text || !term->end_text)
		return error_no_memory(error);
	if (!*term->text || !*term->end_text || term->end_text[length_before(term->end_text, '=')])
		return error_usage(error, -EINVAL,
				   "--match takes EXPRESSION or START=END, not \"%s\"", whole);
	return 0;
}

static int add_terms(struct terms *terms, enum role role, const char *list, bool has_spans,
		     struct tapline_error **error)
{
	const char *at = list;
	int err;

	do {
		size_t length = length_before(at, ',');
		struct term *term = APPEND(terms->items, terms->count);

		if (!term)
			return error_no_memory(error);
		*term = (struct term){ role, .side = SIDE_EITHER, .suffix = "" };
		term->text = copy_trimmed(at, length);
		if (!term->text)
			return error_no_memory(error);
		if (!*term->text)
			return error_usage(error, -EINVAL, "--%s \"%s\" lacks an expression",
					   role_name(role), list);
		err = role == ROLE_MATCH ? split_match(term, error) :
					   classify(term, has_spans, error);
		at += length;
	} while (!err && *at++);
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
		[ROLE_KEY] = options->by,      [ROLE_SUM] = options->sum,
		[ROLE_MIN] = options->min,     [ROLE_MAX] = options->max,
		[ROLE_LAST] = options->last,   [ROLE_HIST] = options->hist,
		[ROLE_MATCH] = options->match,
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
	for (size_t i = 0; i < terms->count; i++) {
		free(terms->items[i].text);
		free(terms->items[i].end_text);
	}
	free(terms->items);
}
