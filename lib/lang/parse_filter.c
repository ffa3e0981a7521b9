// SPDX-License-Identifier: LGPL-2.1-or-later
/* Filters. A run of && or || is one node, so only parentheses make the tree deep. */

#include "abi/plan.h"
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

/* Whether the sign that comes next starts +OFFSET(...), and not a constant. */
static bool at_dereference(const struct parser *parser)
{
	struct scanner ahead = parser->in;

	ahead.at++;
	scan_name(&ahead, "");
	return scan_peek(&ahead, 0) == '(';
}

/* Takes the opening of a constant in network byte order, and gives its size; or 0. */
static unsigned int take_swap(struct scanner *in)
{
	if (scan_literal(in, "htons(") || scan_literal(in, "cpu_to_be16("))
		return 2;
	if (scan_literal(in, "htonl(") || scan_literal(in, "cpu_to_be32("))
		return 4;
	return scan_literal(in, "cpu_to_be64(") ? 8 : 0;
}

static int expect_closing_parenthesis(struct parser *parser)
{
	scan_blanks(&parser->in);
	if (scan_literal(&parser->in, ")"))
		return 0;
	return REFUSE(parser->report, EXPECTED_CLOSE, scan_here(&parser->in), ')');
}

/* Both of tapline's architectures are little-endian. */
static int parse_swapped(struct parser *parser, struct expr *expr)
{
	int bits = 8 * expr->swapped_size, err;

	scan_blanks(&parser->in);
	err = scan_number(&parser->in, &expr->number_span, &expr->number);
	if (err)
		return err;
	if (expr->number < 0 || expr->number >> bits)
		return REFUSE(parser->report, TOO_BIG_TO_SWAP, expr->number_span, bits);
	expr->number = __builtin_bswap64((uint64_t)expr->number) >> (64 - bits);
	return expect_closing_parenthesis(parser);
}

static bool at_constant(const struct parser *parser)
{
	struct scanner ahead = parser->in;
	char next = scan_peek(&ahead, 0);

	if (take_swap(&ahead))
		return true;
	if (next == '-' || next == '+')
		return !at_dereference(parser);
	return is_digit(next) || next == '"' || next == '\'' || scan_literal(&ahead, "CPUS{");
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

	expr->swapped_size = take_swap(in);
	if (expr->swapped_size)
		return parse_swapped(parser, expr);
	if (scan_literal(in, "\"") || scan_literal(in, "'")) {
		expr->kind = EXPR_STRING;
		return parse_delimited(parser, next, expr);
	}
	if (scan_literal(in, "CPUS{"))
		return parse_cpus(parser, expr);
	if (next == '-' && is_name_start(scan_peek(in, 1))) {
		in->at++;
		expr->kind = EXPR_NEGATED_NAME;
		expr->name = scan_name(in, "");
		return 0;
	}
	return scan_quantity(in, &expr->number_span, &expr->number);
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
		return parse_typed_expr(parser, operand);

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
	err = parse_operand(parser, false, &filter->left);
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
	filter->span = scan_since(&parser->in, start);
	return err;
}

/* After (LEFT & MASK), takes the == RIGHT that C programmers will write. */
static int parse_masked_comparison(struct parser *parser, struct filter *filter)
{
	if (filter->kind != FILTER_COMPARE || filter->comparison != COMPARE_OVERLAP ||
	    filter->negated || !take_comparison(parser, filter))
		return 0;
	if (filter->comparison != COMPARE_EQUAL && filter->comparison != COMPARE_UNEQUAL)
		return REFUSE(parser->report, MASK_NEEDS_EQUALITY, filter->comparison_span);
	filter->mask = filter->right;
	filter->right = (struct fetch){ 0 };
	return parse_operand(parser, false, &filter->right);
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

static int parse_group(struct parser *parser, struct filter **result)
{
	struct scanner *in = &parser->in;
	uint32_t start = in->at++;
	int err;

	if (++parser->filter_depth > LIMIT_DEPTH)
		return REFUSE(parser->report, TOO_DEEP, scan_since(in, start), LIMIT_DEPTH);
	err = parse_list(parser, FILTER_ANY, result);
	parser->filter_depth--;
	if (err)
		return err;
	if (!scan_literal(in, ")"))
		return refuse_continuation(parser);
	err = parse_masked_comparison(parser, *result);
	(*result)->span = scan_since(in, start);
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
	err = parse_list(parser, FILTER_ANY, filter);
	if (!err && parser->in.at < parser->in.end)
		return refuse_continuation(parser);
	return err;
}
