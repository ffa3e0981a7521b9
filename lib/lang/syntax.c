// SPDX-License-Identifier: LGPL-2.1-or-later
/* The life of a tree, and the top of the grammar: a whole probe, or an option's list. */

#include "abi/plan.h"
#include "lang/parser.h"
#include "util/cleanup.h"

char *span_copy(const char *text, struct text_span span)
{
	return strndup(text + span.start, span.length);
}

bool span_is_numbered(const char *text, struct text_span name, const char *prefix, uint64_t *number)
{
	size_t length = strlen(prefix);

	text += name.start;
	if (name.length <= length || strncmp(text, prefix, length) != 0)
		return false;
	for (*number = 0; length < name.length; length++) {
		if (!is_digit(text[length]))
			return false;
		*number = *number * 10 + (text[length] - '0');
		if (*number > UINT32_MAX)
			*number = UINT32_MAX;
	}
	return true;
}

void *parser_new_node(struct parser *parser, size_t size)
{
	void **slot = APPEND(parser->syntax->nodes, parser->syntax->node_count);

	if (slot)
		*slot = calloc(1, size);
	if (slot && *slot)
		return *slot;
	error_no_memory(parser->report->error);
	return NULL;
}

struct fetch *parser_new_fetch(struct parser *parser)
{
	struct fetch *fetch = APPEND(parser->syntax->fetches, parser->syntax->fetch_count);

	if (!fetch)
		error_no_memory(parser->report->error);
	return fetch;
}

struct syntax *syntax_create(const struct origin *origin)
{
	struct syntax *syntax = calloc(1, sizeof(*syntax));

	if (!syntax)
		return NULL;
	syntax->users = 1;
	syntax->origin = (struct origin){ strdup(origin->text),
					  origin->file ? strdup(origin->file) : NULL,
					  origin->line };
	if (!syntax->origin.text || (origin->file && !syntax->origin.file))
		syntax_drop(&syntax);
	return syntax;
}

struct syntax *syntax_fork(struct syntax *base)
{
	struct syntax *fork = malloc(sizeof(*fork));

	if (!fork)
		return NULL;
	*fork = *base;
	fork->additions = NULL;
	fork->addition_count = 0;
	fork->users = 1;
	fork->base = syntax_hold(base);
	return fork;
}

int syntax_add_fetches(struct syntax *probe, struct addition addition)
{
	struct addition *slot = APPEND(probe->additions, probe->addition_count);

	if (!slot)
		return -ENOMEM;
	*slot = addition;
	syntax_hold(addition.list);
	return 0;
}

/* A stat shares trees with the list that it was made from, and another thread may destroy that. */
struct syntax *syntax_hold(struct syntax *syntax)
{
	__atomic_add_fetch(&syntax->users, 1, __ATOMIC_RELAXED);
	return syntax;
}

void syntax_drop(struct syntax **pointer)
{
	struct syntax *syntax = TAKE(*pointer);

	if (!syntax || __atomic_sub_fetch(&syntax->users, 1, __ATOMIC_ACQ_REL))
		return;
	for (size_t i = 0; i < syntax->addition_count; i++)
		syntax_drop(&syntax->additions[i].list);
	free(syntax->additions);
	if (syntax->base) {
		syntax_drop(&syntax->base);
	} else {
		for (size_t i = 0; i < syntax->node_count; i++)
			free(syntax->nodes[i]);
		free(syntax->nodes);
		free(syntax->fetches);
		free(syntax->origin.text);
		free(syntax->origin.file);
	}
	free(syntax);
}

bool syntax_is_blank(const char *text)
{
	while (is_blank(*text))
		text++;
	return !*text || *text == '#';
}

static int refuse_forgotten_if(struct parser *parser, struct text_span span)
{
	return REFUSE(parser->report, FORGOTTEN_IF, span);
}

/* Takes NAME= if the fetch starts with it. */
static int parse_fetch_name(struct parser *parser, struct fetch *fetch)
{
	const char *text = parser->in.text;
	struct text_span word = scan_peek_word(&parser->in);
	uint32_t equals = span_find(text, word, "=\",<>!");
	struct text_span name = span_between(word.start, equals);

	/* An arrow can only be in a name by mistake, which is worth saying. */
	while (equals < span_end(word) && text[equals] == '>' && equals > word.start &&
	       text[equals - 1] == '-') {
		equals = span_find(text, span_between(equals + 1, span_end(word)), "=\",<>!");
		name = span_between(word.start, equals);
	}
	if (equals == span_end(word) || text[equals] != '=')
		return 0;
	if (text[equals + 1] == '=')
		return refuse_forgotten_if(parser, (struct text_span){ equals, 2 });
	if (!name.length)
		return REFUSE(parser->report, EXPECTED_FIELD_NAME, name);
	if (name.length > LIMIT_NAME)
		return REFUSE(parser->report, FIELD_NAME_TOO_LONG, name, LIMIT_NAME);
	if (!is_name_start(text[name.start]) || scan_name(&parser->in, "").length != name.length)
		return REFUSE(parser->report, BAD_FIELD_NAME, name);
	parser->in.at++;
	fetch->name = name;
	return 0;
}

static bool at_comparison(const struct parser *parser)
{
	char next = scan_peek(&parser->in, 0);

	/* &VALUE and ~VALUE are fields. */
	if (next == '&' || next == '~')
		return !scan_peek(&parser->in, 1) || is_blank(scan_peek(&parser->in, 1)) ||
		       strchr("&\"'", scan_peek(&parser->in, 1));
	return next && strchr("<>!|", next);
}

/* Whether an operator comes next that is meant to join this field to the one before. */
static bool at_lone_operator(const struct parser *parser, struct text_span *span)
{
	return parser_at_operator(parser, span) &&
	       span->length == scan_peek_word(&parser->in).length;
}

/* A number needs its backslash unless it is an operand. */
static int parse_field_value(struct parser *parser, struct fetch *fetch)
{
	const char *first = parser->in.text + parser->in.at;
	int err = parse_arithmetic(parser, PRECEDENCE_OR, fetch);

	if (err || fetch->expr->kind != EXPR_NUMBER || fetch->expr->swapped_size || *first == '\\')
		return err;
	if (is_digit(*first))
		return REFUSE(parser->report, BARE_NUMBER, fetch->expr->span);
	return REFUSE(parser->report, EXPECTED_OPEN, fetch->expr->span);
}

int parse_fetch_value(struct parser *parser, struct fetch *fetch)
{
	struct scanner *in = &parser->in;
	uint32_t start = in->at;

	if (!scan_literal(in, "$arg*") && !scan_literal(in, "$$args"))
		return parse_field_value(parser, fetch);
	fetch->span = scan_since(in, start);
	if (fetch->name.length || scan_peek(in, 0) == ':')
		return REFUSE(parser->report, ALL_ARGUMENTS_NOT_ALONE, fetch->span);
	fetch->expr = parser_new_expr(parser, EXPR_ALL_ARGUMENTS);
	if (!fetch->expr)
		return -ENOMEM;
	fetch->expr->span = fetch->span;
	return 0;
}

static int parse_fetch(struct parser *parser, bool may_have_name)
{
	struct scanner *in = &parser->in;
	uint32_t start = in->at;
	struct text_span span;
	struct fetch *fetch;
	int err;

	if (parser->syntax->fetch_count == TAPLINE_MAX_FIELDS)
		return REFUSE(parser->report, TOO_MANY_FIELDS, scan_peek_word(in),
			      TAPLINE_MAX_FIELDS);
	if (scan_peek(in, 0) != '&' && at_lone_operator(parser, &span))
		return REFUSE(parser->report, BLANKS_IN_FIELD, span);
	if (at_comparison(parser))
		return refuse_forgotten_if(parser, scan_peek_word(in));
	fetch = parser_new_fetch(parser);
	if (!fetch)
		return -ENOMEM;
	err = may_have_name ? parse_fetch_name(parser, fetch) : 0;
	if (!err)
		err = parse_fetch_value(parser, fetch);
	fetch->span = scan_since(in, start);
	return err;
}

static int refuse_trailing_text(struct parser *parser)
{
	struct text_span rest = scan_peek_word(&parser->in);

	if (at_comparison(parser))
		return refuse_forgotten_if(parser, rest);
	if (scan_peek(&parser->in, 0) == '-')
		return REFUSE(parser->report, BAD_HYPHEN, ((struct text_span){ rest.start, 1 }));
	if (scan_peek(&parser->in, 0) == ',')
		return REFUSE(parser->report, COMMA_BETWEEN_FIELDS,
			      ((struct text_span){ rest.start, 1 }));
	return REFUSE(parser->report, TRAILING_TEXT, rest, SPAN_TEXT(parser->in.text, rest));
}

static bool take_if(struct scanner *in)
{
	struct scanner ahead = *in;

	if (!span_is(in->text, scan_name(&ahead, ""), "if"))
		return false;
	if (!scan_at_break(&ahead) && !strchr("(!", scan_peek(&ahead, 0)))
		return false;
	*in = ahead;
	return true;
}

static int parse_body(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	struct scanner *in = &parser->in;

	for (scan_blanks(in); in->at < in->end; scan_blanks(in)) {
		int err;

		if (take_if(in)) {
			scan_blanks(in);
			syntax->filter_span = span_between(in->at, in->end);
			return parse_filter(parser, &syntax->filter);
		}
		if (syntax->kind == PROBE_WHOLE_EVENT)
			return REFUSE(parser->report, FIELDS_ON_WHOLE_EVENT, scan_peek_word(in),
				      SPAN_TEXT(in->text, syntax->scope),
				      SPAN_TEXT(in->text, syntax->symbol));
		err = parse_fetch(parser, true);
		if (err)
			return err;
		if (!scan_at_break(in))
			return refuse_trailing_text(parser);
	}
	return 0;
}

static int parse_probe(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	int err = parse_head(parser) ?: parse_body(parser);

	if (err)
		return err;
	if ((syntax->kind == PROBE_FUNCTION || syntax->kind == PROBE_SYSTEM_CALL) &&
	    parser->uses_retval)
		syntax->is_return = true;
	if (syntax->max_active_span.length && !syntax->is_return)
		return REFUSE(parser->report, MAX_ACTIVE_NOT_AT_EXIT, syntax->max_active_span);
	return 0;
}

static int parse_commas(struct parser *parser, int (*parse_item)(struct parser *parser))
{
	struct scanner *in = &parser->in;

	parser->allows_blanks = true;
	do {
		int err;

		scan_blanks(in);
		if (parser->option && strchr(",", scan_peek(in, 0)))
			return REFUSE(parser->report, EMPTY_TERM, scan_here(in), parser->option,
				      in->text);
		err = parse_item(parser);
		if (err)
			return err;
		scan_blanks(in);
	} while (scan_literal(in, ","));
	return in->at < in->end ? refuse_trailing_text(parser) : 0;
}

static struct fetch *last_fetch(const struct parser *parser)
{
	return &parser->syntax->fetches[parser->syntax->fetch_count - 1];
}

static int parse_term(struct parser *parser)
{
	struct scanner *in = &parser->in;
	int err = parse_fetch(parser, true);
	uint32_t start;

	if (err || !in->has_sides)
		return err;
	scan_blanks(in);
	start = in->at;
	last_fetch(parser)->side = scan_side(in);
	last_fetch(parser)->side_span = scan_since(in, start);
	return 0;
}

static int parse_terms(struct parser *parser)
{
	parser->in.has_sides = parser->option;
	return parse_commas(parser, parse_term);
}

static int refuse_match(struct parser *parser, uint32_t start)
{
	const struct scanner *in = &parser->in;
	struct text_span match =
		span_between(start, span_find(in->text, span_between(in->at, in->end), ","));

	return REFUSE(parser->report, BAD_MATCH, match, SPAN_TEXT(in->text, match));
}

/* One side of the match that begins at @start. */
static int parse_match_side(struct parser *parser, uint32_t start)
{
	int err;

	scan_blanks(&parser->in);
	if (strchr(",=", scan_peek(&parser->in, 0)))
		return refuse_match(parser, start);
	err = parse_fetch(parser, false);
	scan_blanks(&parser->in);
	return err;
}

static int parse_match(struct parser *parser)
{
	struct scanner *in = &parser->in;
	uint32_t start = in->at;
	int err = parse_match_side(parser, start);
	struct fetch *end;

	if (err)
		return err;
	if (scan_literal(in, "=")) {
		err = parse_match_side(parser, start);
		return err || scan_peek(in, 0) != '=' ? err : refuse_match(parser, start);
	}
	end = parser_new_fetch(parser);
	if (!end)
		return -ENOMEM;
	*end = end[-1];
	return 0;
}

static int parse_matches(struct parser *parser)
{
	return parse_commas(parser, parse_match);
}

static int parse_text(struct report *report, int (*rule)(struct parser *parser), const char *option,
		      struct syntax **syntax)
{
	struct parser parser = { .report = report, .option = option };
	int err = scanner_start(&parser.in, report);

	*syntax = NULL;
	if (err)
		return err;
	*syntax = parser.syntax = syntax_create(report->origin);
	if (!*syntax)
		return error_no_memory(report->error);
	parser.syntax->span = span_between(parser.in.at, parser.in.end);
	err = rule(&parser);
	if (err)
		syntax_drop(syntax);
	return err;
}

int syntax_parse_probe(struct report *report, struct syntax **syntax)
{
	return parse_text(report, parse_probe, NULL, syntax);
}

int syntax_parse_fetches(struct report *report, struct syntax **syntax)
{
	return parse_text(report, parse_terms, NULL, syntax);
}

int syntax_parse_terms(struct report *report, const char *option, struct syntax **syntax)
{
	return parse_text(report, parse_terms, option, syntax);
}

int syntax_parse_matches(struct report *report, struct syntax **syntax)
{
	return parse_text(report, parse_matches, "match", syntax);
}
