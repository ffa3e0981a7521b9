/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of the parser share. */
#ifndef TAPLINE_LANG_PARSER_H
#define TAPLINE_LANG_PARSER_H

#include "lang/scanner.h"

struct parser {
	struct scanner in;
	struct report *report;
	struct syntax *syntax;
	const char *option; /* of stat, such as "by", if the text is its argument; or NULL */
	unsigned int expr_depth;
	unsigned int filter_depth;
	unsigned int comparison_count;
	uint32_t pointee_at; /* where the latest * ends */
	bool uses_retval;
	bool is_strict; /* it reads a line for compat, and knows only what some kernel does */
	bool allows_blanks; /* around operators: in parentheses, filters and options */
};

/* How tightly an operator binds. C puts comparisons between & and the shifts. */
enum precedence {
	PRECEDENCE_OR,
	PRECEDENCE_XOR,
	PRECEDENCE_AND,
	PRECEDENCE_SHIFT,
	PRECEDENCE_SUM,
	PRECEDENCE_PRODUCT,
};

/* Zeroed, and owned by the tree. NULL, with the error reported, for lack of memory. */
void *parser_new_node(struct parser *parser, size_t size);
/* An expression of @kind that starts at the next character. */
struct expr *parser_new_expr(struct parser *parser, enum expr_kind kind);
/* Ends @expr here. The limit on its depth is what lets every later pass recurse. */
int parser_finish_expr(struct parser *parser, struct expr *expr);
int parser_expect_close(struct parser *parser);

/* The kind, the names and the target. */
int parse_head(struct parser *parser);
/* Whether @word, a target, is [MOD:]FILE:LINE. Only then may it be parsed as one. */
bool parser_at_line(const struct parser *parser, struct text_span word);
int parse_line_target(struct parser *parser, struct text_span word);
/* A value with its members and indexes, but with no operator outside parentheses. */
int parse_expr(struct parser *parser, struct expr **expr);
/* EXPR[:TYPE], up to any operator that binds less tightly than @lowest. */
int parse_arithmetic(struct parser *parser, enum precedence lowest, struct fetch *fetch);
/* Any EXPR[:TYPE] with the blanks around it, as between parentheses, brackets or their commas. */
int parse_enclosed(struct parser *parser, struct expr **expr);
/* Whether an operator with two operands comes next, and if so its @span. */
bool parser_at_operator(const struct parser *parser, struct text_span *span);
/* Whether +OFFSET( or -OFFSET( comes next. */
bool parser_at_dereference(const struct scanner *in);
/* Whether a number with no backslash comes next, such as -1, 200us or htons(80). */
bool parser_at_number(const struct parser *parser);
int parse_number(struct parser *parser, struct expr *expr);
/* Whether the parenthesis that comes next opens a cast. */
bool parser_at_cast(const struct parser *parser);
/* Appends an empty fetch to the tree. NULL, with the error reported, for lack of memory. */
struct fetch *parser_new_fetch(struct parser *parser);
/* $arg*, or else EXPR[:TYPE] */
int parse_fetch_value(struct parser *parser, struct fetch *fetch);
/* What follows the colon. */
int parse_fetch_type(struct parser *parser, struct fetch_type *type);
/* All that is left of the line. */
int parse_filter(struct parser *parser, struct filter **filter);

#endif
