// SPDX-License-Identifier: LGPL-2.1-or-later
/* Values without operators, and their types. A cast binds tighter than the arrow after it. */
#include "lang/parser.h"
#include "util/cleanup.h"

struct expr *parser_new_expr(struct parser *parser, enum expr_kind kind)
{
	struct expr *expr = parser_new_node(parser, sizeof(*expr));

	if (expr) {
		expr->kind = kind;
		expr->span = scan_here(&parser->in);
	}
	return expr;
}

int parser_expect_close(struct parser *parser)
{
	if (scan_literal(&parser->in, ")"))
		return 0;
	return REFUSE(parser->report, EXPECTED_CLOSE, scan_here(&parser->in), ')');
}

static int parse_variable(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;

	if (scan_literal(in, "$arg*") || scan_literal(in, "$$args"))
		return REFUSE(parser->report, ALL_ARGUMENTS_NOT_ALONE,
			      scan_since(in, expr->span.start));
	in->at++;
	expr->kind = EXPR_VARIABLE;
	expr->name = scan_name(in, "");
	if (!expr->name.length)
		return REFUSE(parser->report, EXPECTED_NAME, expr->name, '$');
	parser->uses_retval |= span_is(in->text, expr->name, "retval");
	return 0;
}

static int parse_register(struct parser *parser, struct expr *expr)
{
	parser->in.at++;
	expr->kind = EXPR_REGISTER;
	expr->name = scan_name(&parser->in, "");
	return expr->name.length ? 0 : REFUSE(parser->report, EXPECTED_NAME, expr->name, '%');
}

static enum fetch_type_kind kind_of_type(const char *text, struct text_span word);

/* In @A:B, B is a :TYPE unless something follows that cannot follow one. */
static bool at_qualified_symbol(const struct parser *parser)
{
	enum fetch_type_kind type;
	struct scanner ahead = parser->in;
	struct text_span word;
	bool is_enclosed = parser->expr_depth > 1;
	char next;

	if (!scan_literal(&ahead, ":"))
		return false;
	word = scan_name(&ahead, ".@");
	next = scan_peek(&ahead, 0);
	type = kind_of_type(ahead.text, word);
	/* An operator or a parenthesis can follow the type of an operand, as in @count:u32+1. */
	if (!word.length || (next != ':' && type >= FETCH_UNSIGNED && type <= FETCH_CHAR))
		return false;
	if (next == ':' || next == '+' || next == '-' || (next == ')' && is_enclosed))
		return true;
	return type == FETCH_NATURAL && !span_has(ahead.text, word, "@") &&
	       (next == ')' || (is_enclosed && (is_blank(next) || strchr("*/%<>&|^],", next))));
}

static int parse_memory(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;
	char next;

	in->at++;
	expr->is_user = parser->syntax->path.length && is_digit(scan_peek(in, 1)) &&
			scan_literal(in, "+");
	if (scan_peek(in, 0) == '+')
		return REFUSE(parser->report, FILE_OFFSET, scan_since(in, expr->span.start));
	if (is_digit(scan_peek(in, 0))) {
		expr->kind = EXPR_ADDRESS;
		return scan_number(in, &expr->number_span, &expr->number);
	}
	expr->kind = EXPR_SYMBOL;
	expr->name = scan_name(in, ".@");
	if (!expr->name.length)
		return REFUSE(parser->report, EXPECTED_NAME, expr->name, '@');
	if (at_qualified_symbol(parser)) {
		in->at++;
		expr->qualifier = expr->name;
		expr->name = scan_name(in, ".@");
	}
	next = scan_peek(in, 0);
	if (next != '+' && next != '-')
		return 0;
	/* As in the kernel, @SYM+8 is the memory 8 bytes on, and not a sum. */
	if (parser->is_strict ? next == '+' || scan_peek(in, 1) != '>' : is_digit(scan_peek(in, 1)))
		return scan_number(in, &expr->number_span, &expr->number);
	return 0;
}

static int parse_immediate(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;
	uint32_t start;

	in->at++;
	if (!scan_literal(in, "\"")) {
		expr->kind = EXPR_NUMBER;
		return scan_number(in, &expr->number_span, &expr->number);
	}
	/* There are no escapes: a quote belongs to the text unless the fetch could end there. */
	for (start = in->at; in->at < in->end;) {
		if (!scan_literal(in, "\"")) {
			in->at++;
		} else if (scan_at_break(in) || scan_at_side(in) ||
			   strchr(":),=!~&|", scan_peek(in, 0))) {
			expr->kind = EXPR_STRING;
			expr->name = span_between(start, in->at - 1);
			return 0;
		}
	}
	return REFUSE(parser->report, UNCLOSED_STRING, scan_here(in), '"');
}

static int parse_dereference(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;
	bool is_negative = scan_peek(in, 0) == '-';
	int err;

	in->at++;
	expr->kind = EXPR_DEREFERENCE;
	expr->is_user = scan_literal(in, "u");
	err = scan_number(in, &expr->number_span, &expr->number);
	if (err)
		return err;
	if (is_negative)
		expr->number = -expr->number;
	if (expr->number > INT64_MAX || expr->number < INT64_MIN)
		return REFUSE(parser->report, NUMBER_TOO_BIG, expr->number_span);
	if (!scan_literal(in, "("))
		return REFUSE(parser->report, EXPECTED_OPEN, scan_since(in, expr->span.start));
	return parse_enclosed(parser, &expr->inner) ?: parser_expect_close(parser);
}

bool parser_at_cast(const struct parser *parser)
{
	struct scanner ahead = parser->in;
	struct text_span name;
	char next;

	ahead.at++;
	name = scan_name(&ahead, "");
	if (!name.length || is_digit(ahead.text[name.start]))
		return false;
	if (scan_peek(&ahead, 0) == ',' || span_is(ahead.text, name, "struct"))
		return true;
	if (scan_literal(&ahead, "*)") || scan_literal(&ahead, " *)"))
		return true;
	if (!scan_literal(&ahead, ")") || scan_at_side(&ahead))
		return false;
	next = scan_peek(&ahead, 0);
	/* (a)%b is a remainder, and (a)-b a difference. */
	if (scan_literal(&ahead, "%"))
		return is_name_start(scan_peek(&ahead, 0)) && scan_name(&ahead, "").length &&
		       scan_literal(&ahead, "->");
	return next &&
	       (is_name_start(next) || strchr("($@\\", next) || parser_at_dereference(&ahead));
}

static int parse_primary(struct parser *parser, struct expr **result);

static int parse_cast(struct parser *parser, struct expr *expr)
{
	bool is_pointee = parser->pointee_at && parser->pointee_at == expr->span.start;
	struct scanner *in = &parser->in;
	int err;

	in->at++;
	expr->kind = EXPR_CAST;
	expr->name = scan_name(in, "");
	if (!expr->name.length || span_is(in->text, expr->name, "struct"))
		return REFUSE(parser->report, BAD_CAST, expr->name);
	if (!parser->is_strict && (scan_literal(in, "*") || scan_literal(in, " *")))
		return REFUSE(parser->report, BAD_CAST, scan_since(in, in->at - 1));
	if (scan_literal(in, ",")) {
		expr->qualifier = scan_name(in, ".");
		if (!expr->qualifier.length)
			return REFUSE(parser->report, EXPECTED_MEMBER, expr->qualifier);
		if (scan_literal(in, "->"))
			return REFUSE(parser->report, ARROW_IN_CAST, scan_since(in, in->at - 2));
	}
	err = parser_expect_close(parser);
	if (err)
		return err;
	if (scan_literal(in, "("))
		err = parse_enclosed(parser, &expr->inner) ?: parser_expect_close(parser);
	else
		err = parse_primary(parser, &expr->inner);
	if (err)
		return err;
	if (!is_pointee && (scan_peek(in, 0) != '-' || scan_peek(in, 1) != '>'))
		return REFUSE(parser->report, CAST_NEEDS_MEMBER, scan_here(in));
	return 0;
}

static int parse_parentheses(struct parser *parser, struct expr *expr)
{
	parser->in.at++;
	expr->kind = EXPR_PARENTHESES;
	return parse_enclosed(parser, &expr->inner) ?: parser_expect_close(parser);
}

/* What follows the parenthesis of text(), bytes() or strings(). */
static int parse_contents(struct parser *parser, enum expr_kind kind, struct expr *expr)
{
	struct scanner *in = &parser->in;
	int err;

	expr->kind = kind;
	expr->name = span_between(expr->span.start, in->at - 1);
	err = parse_enclosed(parser, &expr->inner);
	if (err || kind == EXPR_STRINGS)
		return err ?: parser_expect_close(parser);
	if (!scan_literal(in, ","))
		return REFUSE(parser->report, EXPECTED_LENGTH, scan_here(in),
			      SPAN_TEXT(in->text, expr->name));
	return parse_enclosed(parser, &expr->right) ?: parser_expect_close(parser);
}

static int parse_word(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;

	if (!parser->is_strict && scan_literal(in, "text("))
		return parse_contents(parser, EXPR_TEXT, expr);
	if (!parser->is_strict && scan_literal(in, "bytes("))
		return parse_contents(parser, EXPR_BYTES, expr);
	if (!parser->is_strict && scan_literal(in, "strings("))
		return parse_contents(parser, EXPR_STRINGS, expr);
	if (scan_literal(in, "this_cpu_ptr("))
		expr->kind = EXPR_THIS_CPU_POINTER;
	else if (scan_literal(in, "this_cpu_read("))
		expr->kind = EXPR_THIS_CPU_READ;
	if (expr->kind != EXPR_NAME)
		return parse_enclosed(parser, &expr->inner) ?: parser_expect_close(parser);

	if (is_digit(scan_peek(in, 0)))
		return REFUSE(parser->report, BARE_NUMBER, scan_name(in, ""));
	expr->name = scan_name(in, "");
	if (!expr->name.length)
		return REFUSE(parser->report, EXPECTED_VALUE, expr->name);
	return 0;
}

static int parse_by_sigil(struct parser *parser, struct expr *expr)
{
	if (!parser->is_strict && parser_at_number(parser))
		return parse_number(parser, expr);
	switch (scan_peek(&parser->in, 0)) {
	case '$':
		return parse_variable(parser, expr);
	case '%':
		return parse_register(parser, expr);
	case '@':
		return parse_memory(parser, expr);
	case '\\':
		return parse_immediate(parser, expr);
	case '+':
	case '-':
		return parse_dereference(parser, expr);
	case '(':
		if (parser->is_strict || parser_at_cast(parser))
			return parse_cast(parser, expr);
		return parse_parentheses(parser, expr);
	default:
		return parse_word(parser, expr);
	}
}

int parser_finish_expr(struct parser *parser, struct expr *expr)
{
	expr->span = scan_since(&parser->in, expr->span.start);
	expr->depth = expr->inner ? expr->inner->depth + 1 : 0;
	if (expr->right && expr->right->depth >= expr->depth)
		expr->depth = expr->right->depth + 1;
	if (expr->depth > LIMIT_DEPTH)
		return REFUSE(parser->report, TOO_DEEP, expr->span, LIMIT_DEPTH);
	return 0;
}

static int parse_primary(struct parser *parser, struct expr **result)
{
	int err;

	if (parser->expr_depth > LIMIT_DEPTH)
		return REFUSE(parser->report, TOO_DEEP, scan_here(&parser->in), LIMIT_DEPTH);
	*result = parser_new_expr(parser, EXPR_NAME);
	if (!*result)
		return -ENOMEM;
	parser->expr_depth++;
	err = parse_by_sigil(parser, *result);
	parser->expr_depth--;
	return err ?: parser_finish_expr(parser, *result);
}

static int parse_selector(struct parser *parser, struct expr *expr)
{
	struct scanner *in = &parser->in;
	int err;

	if (expr->kind != EXPR_INDEX) {
		expr->name = scan_name(in, "");
		return expr->name.length ? 0 : REFUSE(parser->report, EXPECTED_MEMBER, expr->name);
	}
	parser->expr_depth++;
	err = parser->is_strict ? scan_number(in, &expr->number_span, &expr->number) :
				  parse_enclosed(parser, &expr->right);
	parser->expr_depth--;
	if (!err && !scan_literal(in, "]"))
		return REFUSE(parser->report, EXPECTED_CLOSE, scan_here(in), ']');
	return err;
}

int parse_expr(struct parser *parser, struct expr **result)
{
	int err = parse_primary(parser, result);

	while (!err) {
		enum expr_kind kind;
		struct expr *outer;

		if (scan_literal(&parser->in, "->"))
			kind = EXPR_ARROW;
		else if (scan_literal(&parser->in, "."))
			kind = EXPR_DOT;
		else if (scan_literal(&parser->in, "["))
			kind = EXPR_INDEX;
		else
			break;
		outer = parser_new_expr(parser, kind);
		if (!outer)
			return -ENOMEM;
		outer->inner = *result;
		outer->span = (*result)->span;
		*result = outer;
		err = parse_selector(parser, outer) ?: parser_finish_expr(parser, outer);
	}
	return err;
}

static const struct named_type {
	const char *name;
	enum fetch_type_kind kind;
	uint8_t size;
} named_types[] = {
	{ "u8", FETCH_UNSIGNED, 1 },
	{ "u16", FETCH_UNSIGNED, 2 },
	{ "u32", FETCH_UNSIGNED, 4 },
	{ "u64", FETCH_UNSIGNED, 8 },
	{ "s8", FETCH_SIGNED, 1 },
	{ "s16", FETCH_SIGNED, 2 },
	{ "s32", FETCH_SIGNED, 4 },
	{ "s64", FETCH_SIGNED, 8 },
	{ "x8", FETCH_HEX, 1 },
	{ "x16", FETCH_HEX, 2 },
	{ "x32", FETCH_HEX, 4 },
	{ "x64", FETCH_HEX, 8 },
	{ "char", FETCH_CHAR, 1 },
	{ "symbol", FETCH_SYMBOL, 8 },
	{ "symstr", FETCH_SYMSTR, 8 },
	{ "string", FETCH_STRING, 0 },
	{ "ustring", FETCH_USTRING, 0 },
	{ "%pd", FETCH_DENTRY, 0 },
	{ "%pD", FETCH_FILE, 0 },
	{ "be16", FETCH_BIG_ENDIAN, 2 },
	{ "be32", FETCH_BIG_ENDIAN, 4 },
	{ "be64", FETCH_BIG_ENDIAN, 8 },
	{ "path", FETCH_PATH, 0 },
	{ "ip4", FETCH_IP4, 0 },
	{ "ip6", FETCH_IP6, 0 },
	{ "mac", FETCH_MAC, 0 },
	{ "sockaddr", FETCH_SOCKADDR, 0 },
};

/* FETCH_NATURAL unless a type has that name. */
static enum fetch_type_kind kind_of_type(const char *text, struct text_span word)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_types); i++)
		if (span_is(text, word, named_types[i].name))
			return named_types[i].kind;
	return FETCH_NATURAL;
}

static bool take_small_number(struct scanner *in, wide_int *number)
{
	return !number_read(in->text, scan_name(in, ""), number) && *number <= 64;
}

/* bWIDTH@OFFSET/CONTAINER */
static int parse_bitfield(struct parser *parser, struct text_span word, struct fetch_type *type)
{
	struct scanner in = { .text = parser->in.text,
			      .at = word.start + 1,
			      .end = span_end(word) };
	wide_int width, offset, container;

	if (!take_small_number(&in, &width) || !scan_literal(&in, "@") ||
	    !take_small_number(&in, &offset) || !scan_literal(&in, "/") ||
	    !take_small_number(&in, &container) || in.at < in.end || container < 8 ||
	    (container & (container - 1)) || !width || width + offset > container)
		return REFUSE(parser->report, BAD_BITFIELD, word);
	type->kind = FETCH_BITFIELD;
	type->size = container / 8;
	type->bit_count = width;
	type->bit_offset = offset;
	return 0;
}

/* The / of a bitfield and the % of %pd are operators after any other type. */
static struct text_span scan_type_word(struct parser *parser)
{
	struct scanner *in = &parser->in;
	uint32_t start = in->at;

	if (parser->is_strict)
		return scan_name(in, "%@/");
	scan_literal(in, "%");
	if (span_has(in->text, scan_name(in, "@"), "@"))
		scan_name(in, "@/");
	return scan_since(in, start);
}

static int parse_element_type(struct parser *parser, struct fetch_type *type)
{
	const char *text = parser->in.text;
	struct text_span word = scan_type_word(parser);

	for (size_t i = 0; i < ARRAY_SIZE(named_types); i++) {
		if (parser->is_strict && (named_types[i].kind == FETCH_BIG_ENDIAN ||
					  is_path_or_address(named_types[i].kind)))
			continue;
		if (span_is(text, word, named_types[i].name)) {
			type->kind = named_types[i].kind;
			type->size = named_types[i].size;
			return 0;
		}
	}
	if (word.length > 1 && text[word.start] == 'b' &&
	    (parser->is_strict || text[word.start + 1] != 'e') &&
	    span_has(text, word, "@/0123456789"))
		return parse_bitfield(parser, word, type);
	REFUSE(parser->report, UNKNOWN_TYPE, word, SPAN_TEXT(text, word));
	error_add_line(
		parser->report->error,
		"Types: u8 to u64, s8 to s64, x8 to x64, be16 to be64, char, string, ustring, symbol, symstr, %%pd, %%pD, path, ip4, ip6, mac, sockaddr, bWIDTH@OFFSET/SIZE");
	return -EINVAL;
}

static int parse_count(struct parser *parser, struct fetch_type *type)
{
	bool is_text = type->kind == FETCH_STRING || type->kind == FETCH_USTRING;
	int limit = is_text ? LIMIT_STRING_ARRAY : LIMIT_ARRAY;
	struct scanner *in = &parser->in;
	wide_int count;

	type->count_span = scan_name(in, "");
	if (!scan_literal(in, "]"))
		return REFUSE(parser->report, EXPECTED_CLOSE, scan_here(in), ']');
	if (number_read(in->text, type->count_span, &count) || !count)
		return REFUSE(parser->report, BAD_ARRAY_LENGTH, type->count_span);
	if (count > limit)
		return REFUSE(parser->report, ARRAY_TOO_LONG, type->count_span, limit);
	if (type->kind == FETCH_BIG_ENDIAN || type->kind == FETCH_SYMSTR ||
	    type->kind == FETCH_DENTRY || type->kind == FETCH_FILE ||
	    is_path_or_address(type->kind))
		return REFUSE(parser->report, BAD_ARRAY_TYPE, type->span,
			      SPAN_TEXT(in->text, type->span));
	type->count = count;
	return 0;
}

int parse_fetch_type(struct parser *parser, struct fetch_type *type)
{
	uint32_t start = parser->in.at;
	int err = parse_element_type(parser, type);

	type->span = scan_since(&parser->in, start);
	if (!err && scan_literal(&parser->in, "["))
		err = parse_count(parser, type);
	type->span = scan_since(&parser->in, start);
	return err;
}
