// SPDX-License-Identifier: LGPL-2.1-or-later
/* Operators, with C's precedence. The kernel's own lines have none. */
#include <strings.h>

#include "lang/parser.h"
#include "util/cleanup.h"

static const struct operator_form {
	const char *text;
	enum operation operation;
	enum precedence precedence;
} operators[] = {
	{ "*", OPERATION_MULTIPLY, PRECEDENCE_PRODUCT },
	{ "/", OPERATION_DIVIDE, PRECEDENCE_PRODUCT },
	{ "%", OPERATION_REMAINDER, PRECEDENCE_PRODUCT },
	{ "+", OPERATION_ADD, PRECEDENCE_SUM },
	{ "-", OPERATION_SUBTRACT, PRECEDENCE_SUM },
	{ "<<", OPERATION_SHIFT_LEFT, PRECEDENCE_SHIFT },
	{ ">>", OPERATION_SHIFT_RIGHT, PRECEDENCE_SHIFT },
	{ "&", OPERATION_AND, PRECEDENCE_AND },
	{ "^", OPERATION_XOR, PRECEDENCE_XOR },
	{ "|", OPERATION_OR, PRECEDENCE_OR },
};

static void skip_allowed_blanks(struct parser *parser)
{
	if (parser->allows_blanks)
		scan_blanks(&parser->in);
}

/* The operator that comes next and its @span, unless it binds less tightly than @lowest. */
static const struct operator_form *peek_operator(const struct parser *parser,
						 enum precedence lowest, struct text_span *span)
{
	struct scanner ahead = parser->in;
	uint32_t start;

	if (parser->allows_blanks)
		scan_blanks(&ahead);
	start = ahead.at;
	if (parser->is_strict || scan_literal(&ahead, "&&") || scan_literal(&ahead, "||") ||
	    scan_literal(&ahead, "->"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (scan_literal(&ahead, operators[i].text)) {
			*span = scan_since(&ahead, start);
			return operators[i].precedence >= lowest ? &operators[i] : NULL;
		}
	}
	return NULL;
}

bool parser_at_operator(const struct parser *parser, struct text_span *span)
{
	return peek_operator(parser, PRECEDENCE_OR, span);
}

/* ---- Numbers ---- */

/* Takes the opening of a constant in network byte order, and gives its size; or 0. */
static unsigned int take_swap(struct scanner *in)
{
	if (scan_literal(in, "htons(") || scan_literal(in, "cpu_to_be16("))
		return 2;
	if (scan_literal(in, "htonl(") || scan_literal(in, "cpu_to_be32("))
		return 4;
	return scan_literal(in, "cpu_to_be64(") ? 8 : 0;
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
	expr->is_unsigned = bits > 16;
	expr->is_long = bits > 32;
	scan_blanks(&parser->in);
	return parser_expect_close(parser);
}

bool parser_at_dereference(const struct scanner *in)
{
	struct scanner ahead = *in;

	if (!scan_literal(&ahead, "+") && !scan_literal(&ahead, "-"))
		return false;
	scan_literal(&ahead, "u");
	if (!scan_literal(&ahead, "+"))
		scan_literal(&ahead, "-");
	if (!is_digit(scan_peek(&ahead, 0)))
		return false;
	scan_name(&ahead, "");
	return scan_peek(&ahead, 0) == '(';
}

bool parser_at_number(const struct parser *parser)
{
	struct scanner ahead = parser->in;
	char next = scan_peek(&ahead, 0);

	if (next == '-' || next == '+')
		return is_digit(scan_peek(&ahead, 1)) && !parser_at_dereference(&ahead);
	return is_digit(next) || take_swap(&ahead);
}

/* Notes C's U and L at the end of @word, and gives how many characters they take. */
static uint32_t read_suffix(const char *text, struct text_span word, struct expr *expr)
{
	static const char *const suffixes[] = { "ull", "llu", "ul", "lu", "ll", "u", "l" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		uint32_t length = strlen(suffixes[i]);

		if (word.length > length &&
		    !strncasecmp(text + span_end(word) - length, suffixes[i], length)) {
			expr->is_unsigned = strchr(suffixes[i], 'u');
			expr->is_long = strchr(suffixes[i], 'l');
			return length;
		}
	}
	return 0;
}

int parse_number(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in, ahead = *in;
	struct text_span word;
	uint32_t suffix;
	int err;

	expr->kind = EXPR_NUMBER;
	expr->swapped_size = take_swap(in);
	if (expr->swapped_size)
		return parse_swapped(parser, expr);
	ahead.at += !is_digit(scan_peek(in, 0));
	scan_name(&ahead, ".");
	word = scan_since(&ahead, in->at);
	suffix = read_suffix(in->text, word, expr);
	if (suffix && !number_read(in->text, span_between(word.start, span_end(word) - suffix),
				   &expr->number)) {
		expr->number_span = word;
		*in = ahead;
		return 0;
	}
	err = scan_quantity(in, &expr->number_span, &expr->number);
	/* An int has room for only two seconds. */
	expr->is_long = in->text[span_end(word) - 1] == 's';
	return err;
}

/* ---- Operators ---- */

static bool take_prefix(struct parser *parser, enum expr_kind *kind)
{
	struct scanner *in = &parser->in;

	if (parser->is_strict)
		return false;
	switch (scan_peek(in, 0)) {
	case '*':
		*kind = EXPR_POINTEE;
		parser->pointee_at = in->at + 1;
		break;
	case '~':
		*kind = EXPR_COMPLEMENT;
		break;
	case '&':
		*kind = EXPR_ADDRESS_OF;
		if (scan_peek(in, 1) == '&')
			return false;
		break;
	case '-':
		*kind = EXPR_NEGATE;
		if (parser_at_number(parser) || parser_at_dereference(in))
			return false;
		break;
	default:
		return false;
	}
	in->at++;
	return true;
}

static int parse_unary(struct parser *parser, struct expr **result)
{
	uint32_t start = parser->in.at;
	enum expr_kind kind;
	struct expr *expr;
	int err;

	if (!take_prefix(parser, &kind))
		return parse_expr(parser, result);
	if (parser->expr_depth > LIMIT_DEPTH)
		return REFUSE(parser->report, TOO_DEEP, scan_here(&parser->in), LIMIT_DEPTH);
	*result = expr = parser_new_expr(parser, kind);
	if (!expr)
		return -ENOMEM;
	expr->span.start = start;
	skip_allowed_blanks(parser);
	parser->expr_depth++;
	err = parse_unary(parser, &expr->inner);
	parser->expr_depth--;
	if (err)
		return err;
	if (kind == EXPR_NEGATE && expr->inner->kind == EXPR_NAME) {
		expr->kind = EXPR_NEGATED_NAME;
		expr->name = expr->inner->name;
	}
	return parser_finish_expr(parser, expr);
}

/* Puts a new node of @kind in the place of *@expr, which becomes its inner one. */
static int wrap(struct parser *parser, enum expr_kind kind, struct expr **expr)
{
	struct expr *outer = parser_new_expr(parser, kind);

	if (!outer)
		return -ENOMEM;
	outer->inner = *expr;
	outer->span = (*expr)->span;
	*expr = outer;
	return 0;
}

/* The scanner is just past @type. */
static int give_type(struct parser *parser, const struct fetch_type *type, struct expr **expr)
{
	int err = wrap(parser, EXPR_TYPED, expr);

	if (err)
		return err;
	(*expr)->type = parser_new_node(parser, sizeof(*type));
	if (!(*expr)->type)
		return -ENOMEM;
	*(*expr)->type = *type;
	return parser_finish_expr(parser, *expr);
}

/* The operands and operators of one value, outside any parentheses within it. */
struct formula {
	enum precedence lowest;
	bool has_operator;
	bool has_typed_operand;
};

/*
 * A :TYPE at the end is that of the whole, as in a-b:s64, and is left to the caller. But nobody
 * means that by a:u8+b:u8, nor by a byte order.
 */
static int parse_operand(struct parser *parser, struct formula *formula, struct expr **result)
{
	struct fetch_type type = { 0 };
	struct text_span span;
	uint32_t end;
	int err = parse_unary(parser, result);

	end = parser->in.at;
	if (err || parser->is_strict || !scan_literal(&parser->in, ":"))
		return err;
	err = parse_fetch_type(parser, &type);
	if (err)
		return err;
	if (peek_operator(parser, formula->lowest, &span) || formula->has_typed_operand ||
	    (formula->has_operator && type.kind == FETCH_BIG_ENDIAN)) {
		formula->has_typed_operand = true;
		return give_type(parser, &type, result);
	}
	parser->in.at = end;
	return 0;
}

static int parse_operations(struct parser *parser, struct formula *formula, enum precedence lowest,
			    struct expr **result)
{
	const struct operator_form *form;
	struct text_span span;
	int err = parse_operand(parser, formula, result);

	while (!err && (form = peek_operator(parser, lowest, &span))) {
		parser->in.at = span_end(span);
		skip_allowed_blanks(parser);
		if (scan_at_break(&parser->in) && form->operation == OPERATION_SUBTRACT)
			return REFUSE(parser->report, BAD_HYPHEN, span);
		if (scan_at_break(&parser->in))
			return REFUSE(parser->report, EXPECTED_OPERAND, span, form->text);
		err = wrap(parser, EXPR_BINARY, result);
		if (err)
			return err;
		formula->has_operator = true;
		(*result)->operation = form->operation;
		(*result)->operator_span = span;
		err = parse_operations(parser, formula, form->precedence + 1, &(*result)->right) ?:
			      parser_finish_expr(parser, *result);
	}
	return err;
}

int parse_arithmetic(struct parser *parser, enum precedence lowest, struct fetch *fetch)
{
	uint32_t start = parser->in.at;
	int err = parse_operations(parser, &(struct formula){ .lowest = lowest }, lowest,
				   &fetch->expr);

	if (!err && scan_literal(&parser->in, ":"))
		err = parse_fetch_type(parser, &fetch->type);
	fetch->span = scan_since(&parser->in, start);
	return err;
}

int parse_enclosed(struct parser *parser, struct expr **result)
{
	bool allowed_blanks = parser->allows_blanks;
	struct fetch fetch = { 0 };
	int err;

	if (parser->is_strict)
		return parse_expr(parser, result);
	parser->allows_blanks = true;
	scan_blanks(&parser->in);
	err = parse_arithmetic(parser, PRECEDENCE_OR, &fetch);
	if (!err && fetch.type.kind != FETCH_NATURAL)
		err = give_type(parser, &fetch.type, &fetch.expr);
	scan_blanks(&parser->in);
	parser->allows_blanks = allowed_blanks;
	*result = fetch.expr;
	return err;
}
