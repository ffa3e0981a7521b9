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
	bool uses_retval;
};

/* Zeroed, and owned by the tree. NULL, with the error reported, for lack of memory. */
void *parser_new_node(struct parser *parser, size_t size);
/* An expression of @kind that starts at the next character. */
struct expr *parser_new_expr(struct parser *parser, enum expr_kind kind);

/* The kind, the names and the target. */
int parse_head(struct parser *parser);
int parse_expr(struct parser *parser, struct expr **expr);
/* Whether the parenthesis that comes next opens a cast. */
bool parser_at_cast(const struct parser *parser);
/* Appends an empty fetch to the tree. NULL, with the error reported, for lack of memory. */
struct fetch *parser_new_fetch(struct parser *parser);
/* $arg*, or else EXPR[:TYPE] */
int parse_fetch_value(struct parser *parser, struct fetch *fetch);
/* EXPR[:TYPE] */
int parse_typed_expr(struct parser *parser, struct fetch *fetch);
/* What follows the colon. */
int parse_fetch_type(struct parser *parser, struct fetch_type *type);
/* All that is left of the line. */
int parse_filter(struct parser *parser, struct filter **filter);

#endif
