/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Tokens, as spans. What a character means depends on where it stands ("-" may start an offset, an
 * arrow or a number), so the parser asks for the token that it expects.
 */
#ifndef TAPLINE_LANG_SCANNER_H
#define TAPLINE_LANG_SCANNER_H

#include "lang/span.h"
#include "lang/syntax.h"

struct scanner {
	const char *text;
	uint32_t at;
	uint32_t end; /* before any comment */
	struct report *report;
	bool has_sides; /* in stat's terms, where a final @start or @end is no part of a name */
};

static inline bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_name_start(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static inline bool is_name_part(char c)
{
	return is_name_start(c) || is_digit(c);
}

/* Refuses a line that is too long, or has characters that no probe can hold outside quotes. */
int scanner_start(struct scanner *scanner, struct report *report);

/* The character @ahead of the next one, or NUL past the end. */
char scan_peek(const struct scanner *scanner, uint32_t ahead);
/* Whether a blank or the end comes next. */
bool scan_at_break(const struct scanner *scanner);
void scan_blanks(struct scanner *scanner);
/* Takes @literal if it comes next. */
bool scan_literal(struct scanner *scanner, const char *literal);
/* Takes the @start or @end that ends a term, if it comes next; otherwise gives SIDE_EITHER. */
enum side scan_side(struct scanner *scanner);
bool scan_at_side(const struct scanner *scanner);
/* Takes the letters, digits, underscores and characters of @also that come next, if any. */
struct text_span scan_name(struct scanner *scanner, const char *also);
/* All up to the next blank; it is not taken. */
struct text_span scan_peek_word(const struct scanner *scanner);
/* From @start to here. */
struct text_span scan_since(const struct scanner *scanner, uint32_t start);
/* An empty span at the next character. */
struct text_span scan_here(const struct scanner *scanner);

/* Reads all of @span as C would: signed, and decimal, 0x or octal. -EINVAL or -ERANGE if not. */
int number_read(const char *text, struct text_span span, wide_int *number);
/* Takes such a number, or refuses what is there. */
int scan_number(struct scanner *scanner, struct text_span *span, wide_int *number);
/* The same, but it may also be a time such as 1.5ms, which is given in ns. */
int scan_quantity(struct scanner *scanner, struct text_span *span, wide_int *number);

#endif
