// SPDX-License-Identifier: LGPL-2.1-or-later
/* A whole line: its head, its fetches and its filter. */

#include "abi/plan.h"
#include "lang/parser.h"
#include "util/cleanup.h"

char *span_copy(const char *text, struct span span)
{
	return strndup(text + span.start, span.length);
}

bool span_is_numbered(const char *text, struct span name, const char *prefix, uint64_t *number)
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

void syntax_release(struct syntax *syntax)
{
	for (size_t i = 0; i < syntax->node_count; i++)
		free(syntax->nodes[i]);
	free(syntax->nodes);
	free(syntax->fetches);
	*syntax = (struct syntax){ 0 };
}

bool syntax_is_blank(const char *text)
{
	while (is_blank(*text))
		text++;
	return !*text || *text == '#';
}

static int refuse_forgotten_if(struct parser *parser, struct span span)
{
	return REFUSE(parser->report, FORGOTTEN_IF, span);
}

/* Takes NAME= if the fetch starts with it. */
static int parse_fetch_name(struct parser *parser, struct fetch *fetch)
{
	const char *text = parser->in.text;
	struct span word = scan_peek_word(&parser->in);
	uint32_t equals = span_find(text, word, "=\",<>!");
	struct span name = span_between(word.start, equals);

	/* An arrow can only be in a name by mistake, which is worth saying. */
	while (equals < span_end(word) && text[equals] == '>' && equals > word.start &&
	       text[equals - 1] == '-') {
		equals = span_find(text, span_between(equals + 1, span_end(word)), "=\",<>!");
		name = span_between(word.start, equals);
	}
	if (equals == span_end(word) || text[equals] != '=')
		return 0;
	if (text[equals + 1] == '=')
		return refuse_forgotten_if(parser, (struct span){ equals, 2 });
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

	return next && strchr("<>!~&|", next);
}

static int parse_all_arguments(struct parser *parser, struct fetch *fetch, struct span span)
{
	if (fetch->name.length || scan_peek(&parser->in, 0) == ':')
		return REFUSE(parser->report, ALL_ARGUMENTS_NOT_ALONE, span);
	fetch->expr = parser_new_expr(parser, EXPR_ALL_ARGUMENTS);
	if (!fetch->expr)
		return -ENOMEM;
	fetch->expr->span = span;
	return 0;
}

static int parse_fetch(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	struct scanner *in = &parser->in;
	uint32_t start = in->at, body;
	struct fetch *fetch;
	int err;

	if (syntax->fetch_count == TAPLINE_MAX_FIELDS)
		return REFUSE(parser->report, TOO_MANY_FIELDS, scan_peek_word(in),
			      TAPLINE_MAX_FIELDS);
	if (at_comparison(parser))
		return refuse_forgotten_if(parser, scan_peek_word(in));
	fetch = APPEND(syntax->fetches, syntax->fetch_count);
	if (!fetch)
		return error_no_memory(parser->report->error);
	err = parse_fetch_name(parser, fetch);
	if (err)
		return err;

	body = in->at;
	if (scan_literal(in, "$arg*") || scan_literal(in, "$$args"))
		err = parse_all_arguments(parser, fetch, scan_since(in, body));
	else
		err = parse_typed_expr(parser, fetch);
	fetch->span = scan_since(in, start);
	return err;
}

static int refuse_trailing_text(struct parser *parser)
{
	struct span rest = scan_peek_word(&parser->in);

	if (at_comparison(parser))
		return refuse_forgotten_if(parser, rest);
	if (scan_peek(&parser->in, 0) == '-')
		return REFUSE(parser->report, BAD_HYPHEN, ((struct span){ rest.start, 1 }));
	if (scan_peek(&parser->in, 0) == ',')
		return REFUSE(parser->report, COMMA_BETWEEN_FIELDS,
			      ((struct span){ rest.start, 1 }));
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
		err = parse_fetch(parser);
		if (err)
			return err;
		if (!scan_at_break(in))
			return refuse_trailing_text(parser);
	}
	return 0;
}

static int parser_start(struct parser *parser, struct report *report, struct syntax *syntax)
{
	int err;

	*parser = (struct parser){ .report = report, .syntax = syntax };
	*syntax = (struct syntax){ .text = report->origin->text };
	err = scanner_start(&parser->in, report);
	if (!err)
		syntax->span = span_between(parser->in.at, parser->in.end);
	return err;
}

int syntax_parse_probe(struct report *report, struct syntax *syntax)
{
	struct parser parser;
	int err;

	err = parser_start(&parser, report, syntax) ?: parse_head(&parser) ?: parse_body(&parser);
	if (err)
		return err;
	if (syntax->kind == PROBE_FUNCTION && parser.uses_retval)
		syntax->is_return = true;
	if (syntax->max_active_span.length && !syntax->is_return)
		return REFUSE(report, MAX_ACTIVE_NOT_AT_EXIT, syntax->max_active_span);
	return 0;
}

int syntax_parse_fetches(struct report *report, struct syntax *syntax)
{
	struct parser parser;
	int err = parser_start(&parser, report, syntax);

	if (err)
		return err;
	do {
		scan_blanks(&parser.in);
		err = parse_fetch(&parser);
		if (err)
			return err;
		scan_blanks(&parser.in);
	} while (scan_literal(&parser.in, ","));
	return parser.in.at < parser.in.end ? refuse_trailing_text(&parser) : 0;
}
