// SPDX-License-Identifier: LGPL-2.1-or-later
/* Filters. A run of && or || is one node, so only parentheses make the tree deep. */

#include "abi/plan.h"
#include "lang/net_address.h"
#include "lang/parser.h"
#include "util/cleanup.h"
#include "util/cpus.h"

/* Longer operators come before those that they start with. */
static const struct {
	const char *text;
	enum comparison comparison;
} comparisons[] = {
	{ "==", COMPARE_EQUAL },    { "!=", COMPARE_UNEQUAL }, { "<=", COMPARE_AT_MOST },
	{ ">=", COMPARE_AT_LEAST }, { "<", COMPARE_LESS },     { ">", COMPARE_GREATER },
	{ "&", COMPARE_OVERLAP },   { "~", COMPARE_GLOB },
};

/* As in the kernel, there are no escapes: a backslash is for the glob to read. */
static int parse_delimited(struct parser *parser, char close, struct expr *expr)
{
	struct scanner *in = &parser->in;
	uint32_t end = span_find(in->text, span_between(in->at, in->end), (char[]){ close, '\0' });

	if (end == in->end && close == '}')
		return REFUSE(parser->report, EXPECTED_CLOSE, span_between(end, end), close);
	if (end == in->end)
		return REFUSE(parser->report, UNCLOSED_STRING, span_between(in->at - 1, end),
			      close);
	expr->name = span_between(in->at, end);
	in->at = end + 1;
	return 0;
}

static int expect_closing_parenthesis(struct parser *parser)
{
	scan_blanks(&parser->in);
	return parser_expect_close(parser);
}

/* The constants that no operator takes. */
static bool at_constant(const struct parser *parser)
{
	struct scanner ahead = parser->in;
	char next = scan_peek(&ahead, 0);

	return next == '"' || next == '\'' || scan_literal(&ahead, "CPUS{") ||
	       scan_net_address(&ahead);
}

static int parse_cpus(struct parser *parser, struct expr *expr)
{
	int err = parse_delimited(parser, '}', expr);
	struct cpus cpus = { 0 };

	expr->kind = EXPR_CPUS;
	if (err ||
	    cpus_parse(&cpus, parser->in.text + expr->name.start, expr->name.length, CPUS_MAX - 1))
		return err;
	return REFUSE(parser->report, BAD_CPU_LIST, expr->name, CPUS_MAX - 1);
}

static int parse_constant(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;
	char next = scan_peek(in, 0);

	if (scan_net_address(in)) {
		expr->kind = EXPR_NET_ADDRESS;
		expr->name = scan_since(in, expr->span.start);
		return net_address_read(parser->report, expr->name, &(struct net_address){ 0 });
	}
	if (scan_literal(in, "CPUS{"))
		return parse_cpus(parser, expr);
	in->at++;
	expr->kind = EXPR_STRING;
	return parse_delimited(parser, next, expr);
}

/* A function's name may hold dots and a module, which in an expression mean something else. */
static bool at_function_name(const struct parser *parser)
{
	struct scanner ahead = parser->in;

	if (!is_name_start(scan_peek(&ahead, 0)))
		return false;
	scan_name(&ahead, ".:@");
	return scan_at_break(&ahead) || strchr(")&|", scan_peek(&ahead, 0));
}

static int parse_operand(struct parser *parser, bool may_be_function, struct fetch *operand)
{
	struct scanner *in = &parser->in;
	bool is_function;
	int err = 0;

	scan_blanks(in);
	is_function = may_be_function && at_function_name(parser);
	if (!is_function && !at_constant(parser))
		return parse_arithmetic(parser, PRECEDENCE_SHIFT, operand);

	operand->expr = parser_new_expr(parser, is_function ? EXPR_NAME : EXPR_NUMBER);
	if (!operand->expr)
		return -ENOMEM;
	if (is_function)
		operand->expr->name = scan_name(in, ".:@");
	else
		err = parse_constant(parser, operand->expr);
	operand->span = operand->expr->span = scan_since(in, operand->expr->span.start);
	return err;
}

/* Takes the operator that follows, if one does. */
static bool take_comparison(struct parser *parser, struct filter *filter)
{
	struct scanner ahead = parser->in;
	uint32_t start;

	scan_blanks(&ahead);
	start = ahead.at;
	if (scan_literal(&ahead, "&&"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++) {
		if (scan_literal(&ahead, comparisons[i].text)) {
			filter->comparison = comparisons[i].comparison;
			filter->comparison_span = scan_since(&ahead, start);
			parser->in = ahead;
			return true;
		}
	}
	return false;
}

/* Each &, ^ and | that follows a test makes it a value, unless that has a comparison in it. */
static int parse_bitwise(struct parser *parser, struct filter *filter)
{
	bool is_value = filter->comparison == COMPARE_NONZERO ||
			filter->comparison == COMPARE_OVERLAP;
	struct text_span span = filter->comparison_span;
	struct filter next = { 0 };

	if (filter->comparison != COMPARE_IS_ERROR && parser_at_operator(parser, &span) &&
	    strchr("&^|", parser->in.text[span.start])) {
		int err;

		if (!is_value)
			return REFUSE(parser->report, LOOSE_OPERATOR, span,
				      parser->in.text[span.start]);
		parser->in.at = filter->left.span.start;
		*filter = (struct filter){ .comparison = COMPARE_NONZERO };
		err = parse_arithmetic(parser, PRECEDENCE_OR, &filter->left);
		if (err)
			return err;
		filter->comparison_span = filter->left.span;
	}
	if (is_value && take_comparison(parser, &next))
		return REFUSE(parser->report, LOOSE_OPERATOR, span, parser->in.text[span.start]);
	return 0;
}

static int parse_comparison(struct parser *parser, struct filter **result)
{
	struct filter *filter = parser_new_node(parser, sizeof(*filter));
	uint32_t start = parser->in.at;
	bool tests_for_error = scan_literal(&parser->in, "IS_ERR(");
	const struct expr *left;
	int err;

	if (!filter)
		return -ENOMEM;
	*result = filter;
	scan_blanks(&parser->in);
	err = tests_for_error ? parse_arithmetic(parser, PRECEDENCE_OR, &filter->left) :
				parse_operand(parser, false, &filter->left);
	if (err)
		return err;
	if (++parser->comparison_count > TAPLINE_MAX_TESTS)
		return REFUSE(parser->report, TOO_MANY_TESTS, filter->left.span, TAPLINE_MAX_TESTS);

	left = filter->left.expr;
	filter->comparison = COMPARE_NONZERO;
	filter->comparison_span = left->span;
	if (tests_for_error) {
		filter->comparison = COMPARE_IS_ERROR;
		err = expect_closing_parenthesis(parser);
	} else if (take_comparison(parser, filter)) {
		err = parse_operand(parser,
				    left->kind == EXPR_DOT &&
					    span_is(parser->in.text, left->name, "function"),
				    &filter->right);
	}
	if (!err)
		err = parse_bitwise(parser, filter);
	filter->span = scan_since(&parser->in, start);
	return err;
}

static int refuse_continuation(struct parser *parser)
{
	struct text_span word = scan_peek_word(&parser->in);
	struct text_span one = { word.start, 1 };

	switch (scan_peek(&parser->in, 0)) {
	case '\0':
		return REFUSE(parser->report, EXPECTED_CLOSE, word, ')');
	case ')':
		return REFUSE(parser->report, UNOPENED_PARENTHESIS, one);
	case '=':
		if (scan_peek(&parser->in, 1) != '=')
			return REFUSE(parser->report, SINGLE_EQUALS, one);
		break;
	default:
		break;
	}
	return REFUSE(parser->report, EXPECTED_OPERATOR, word, SPAN_TEXT(parser->in.text, word));
}

static int parse_list(struct parser *parser, enum filter_kind kind, struct filter **result);

/* Whether what came before is a value, or a part of one, though it reads as a condition too. */
static bool at_more_of_value(const struct parser *parser)
{
	struct parser ahead = *parser;
	char next = scan_peek(&ahead.in, 0);
	struct text_span span;

	return (next && strchr(".[:", next)) || scan_literal(&ahead.in, "->") ||
	       parser_at_operator(parser, &span) || take_comparison(&ahead, &(struct filter){ 0 });
}

/* (LEFT & MASK) == BITS takes a single test, if MASK and BITS turn out to be constants. */
static void note_mask(const struct filter *group, uint32_t group_end, struct filter *filter)
{
	if (group->kind != FILTER_COMPARE || group->comparison != COMPARE_OVERLAP ||
	    span_end(filter->left.span) != group_end ||
	    (filter->comparison != COMPARE_EQUAL && filter->comparison != COMPARE_UNEQUAL))
		return;
	filter->masked = filter->left;
	filter->left = group->left;
	filter->mask = group->right;
}

/* Only what follows the parentheses tells (a + b) > 1 from (a > 1), so a value is read again. */
static int parse_group(struct parser *parser, struct filter **result)
{
	unsigned int comparison_count = parser->comparison_count;
	struct scanner *in = &parser->in;
	uint32_t start = in->at++, end;
	struct filter *group;
	int err;

	if (++parser->filter_depth > LIMIT_DEPTH)
		return REFUSE(parser->report, TOO_DEEP, scan_since(in, start), LIMIT_DEPTH);
	err = parse_list(parser, FILTER_ANY, &group);
	parser->filter_depth--;
	if (err)
		return err;
	if (!scan_literal(in, ")"))
		return refuse_continuation(parser);
	*result = group;
	group->span = scan_since(in, start);
	if (!at_more_of_value(parser))
		return 0;
	if (group->kind != FILTER_COMPARE || group->negated ||
	    (group->comparison != COMPARE_NONZERO && group->comparison != COMPARE_OVERLAP))
		return REFUSE(parser->report, CONDITION_AS_VALUE, group->span);
	end = in->at;
	in->at = start;
	parser->comparison_count = comparison_count;
	err = parse_comparison(parser, result);
	if (!err)
		note_mask(group, end, *result);
	return err;
}

static int parse_term(struct parser *parser, struct filter **result)
{
	struct scanner *in = &parser->in;
	bool negated = false;
	int err;

	for (scan_blanks(in); scan_literal(in, "!"); scan_blanks(in))
		negated = !negated;
	if (scan_peek(in, 0) == '(' && !parser_at_cast(parser))
		err = parse_group(parser, result);
	else
		err = parse_comparison(parser, result);
	if (!err)
		(*result)->negated ^= negated;
	return err;
}

static int parse_item(struct parser *parser, enum filter_kind list, struct filter **result)
{
	int err = list == FILTER_ANY ? parse_list(parser, FILTER_ALL, result) :
				       parse_term(parser, result);

	scan_blanks(&parser->in);
	return err;
}

static int parse_list(struct parser *parser, enum filter_kind kind, struct filter **result)
{
	const char *joint = kind == FILTER_ANY ? "||" : "&&";
	struct filter *list, *last;
	int err = parse_item(parser, kind, result);

	if (err || !scan_literal(&parser->in, joint))
		return err;
	list = parser_new_node(parser, sizeof(*list));
	if (!list)
		return -ENOMEM;
	list->kind = kind;
	list->children = last = *result;
	*result = list;
	do {
		err = parse_item(parser, kind, &last->next);
		if (err)
			return err;
		last = last->next;
	} while (scan_literal(&parser->in, joint));
	list->span = span_join(list->children->span, last->span);
	return 0;
}

int parse_filter(struct parser *parser, struct filter **filter)
{
	int err;

	if (parser->in.at == parser->in.end)
		return REFUSE(parser->report, EXPECTED_FILTER, scan_here(&parser->in));
	parser->allows_blanks = true;
	err = parse_list(parser, FILTER_ANY, filter);
	if (!err && parser->in.at < parser->in.end)
		return refuse_continuation(parser);
	return err;
}
