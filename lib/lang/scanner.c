// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lang/scanner.h"

#include "util/cleanup.h"

/* What word processors and web pages put in place of ASCII. */
static const struct lookalike {
	const char *utf8;
	const char *name;
	const char *fix;
} lookalikes[] = {
	{ "\u201c", "a typographic quote", "type \" instead" },
	{ "\u201d", "a typographic quote", "type \" instead" },
	{ "\u201e", "a typographic quote", "type \" instead" },
	{ "\u00ab", "a typographic quote", "type \" instead" },
	{ "\u00bb", "a typographic quote", "type \" instead" },
	{ "\u2018", "a typographic quote", "type ' instead" },
	{ "\u2019", "a typographic quote", "type ' instead" },
	{ "\u201a", "a typographic quote", "type ' instead" },
	{ "\u00a0", "a non-breaking space", "type a plain space instead" },
	{ "\u202f", "a non-breaking space", "type a plain space instead" },
	{ "\u2007", "a non-breaking space", "type a plain space instead" },
	{ "\u2002", "a typographic space", "type a plain space instead" },
	{ "\u2003", "a typographic space", "type a plain space instead" },
	{ "\u2009", "a typographic space", "type a plain space instead" },
	{ "\u3000", "a full-width space", "type a plain space instead" },
	{ "\u200b", "an invisible zero-width space", "delete it" },
	{ "\ufeff", "an invisible byte-order mark", "delete it" },
	{ "\u2011", "a typographic dash", "type - instead" },
	{ "\u2013", "a typographic dash", "type - instead" },
	{ "\u2014", "a typographic dash", "type - instead" },
	{ "\u2212", "a typographic minus", "type - instead" },
	{ "\u2192", "a typographic arrow", "type -> instead" },
	{ "\u00b5", "a micro sign", "type u instead" },
	{ "\u03bc", "a micro sign", "type u instead" },
	/* The same in Windows-1252. */
	{ "\x93", "a typographic quote", "type \" instead" },
	{ "\x94", "a typographic quote", "type \" instead" },
	{ "\x91", "a typographic quote", "type ' instead" },
	{ "\x92", "a typographic quote", "type ' instead" },
	{ "\xa0", "a non-breaking space", "type a plain space instead" },
};

static int refuse_character(struct report *report, uint32_t at)
{
	const char *text = report->origin->text + at;
	struct text_span span = { at, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++) {
		const struct lookalike *known = &lookalikes[i];
		uint32_t length = strlen(known->utf8);

		if (!strncmp(text, known->utf8, length))
			return REFUSE(report, LOOKALIKE, ((struct text_span){ at, length }),
				      known->name, known->fix);
	}
	while ((*text & 0x80) && (text[span.length] & 0xc0) == 0x80)
		span.length++;
	return REFUSE(report, BAD_CHARACTER, span, (unsigned char)*text);
}

/* Where the first typographic quote before @end is, or @end. */
static uint32_t find_typographic_quote(const char *text, uint32_t end)
{
	for (uint32_t at = 0; at < end; at++)
		for (size_t i = 0; (text[at] & 0x80) && i < ARRAY_SIZE(lookalikes); i++)
			if (strstr(lookalikes[i].name, "quote") && lookalikes[i].utf8[1] &&
			    !strncmp(text + at, lookalikes[i].utf8, strlen(lookalikes[i].utf8)))
				return at;
	return end;
}

int scanner_start(struct scanner *scanner, struct report *report)
{
	const char *text = report->origin->text;
	uint32_t at;

	*scanner = (struct scanner){ .text = text, .report = report };
	if (strnlen(text, LIMIT_LINE + 1) > LIMIT_LINE)
		return REFUSE(report, LINE_TOO_LONG, ((struct text_span){ LIMIT_LINE, 1 }),
			      LIMIT_LINE);

	for (at = 0; text[at] && text[at] != '#'; at++) {
		unsigned char c = text[at];
		bool is_quote = c == '"' || c == '\'';
		const char *close = is_quote ? strchr(text + at + 1, c) : NULL;

		/* A quote is left over when an earlier string was closed by a typographic one. */
		if (is_quote && !close && find_typographic_quote(text, at) < at)
			return refuse_character(report, find_typographic_quote(text, at));
		if (close)
			at = close - text;
		else if (c > '~' || (c < ' ' && !is_blank(text[at])))
			return refuse_character(report, at);
	}
	while (at && is_blank(text[at - 1]))
		at--;
	scanner->end = at;
	scan_blanks(scanner);
	return 0;
}

char scan_peek(const struct scanner *scanner, uint32_t ahead)
{
	if (scanner->at + ahead >= scanner->end)
		return '\0';
	return scanner->text[scanner->at + ahead];
}

bool scan_at_break(const struct scanner *scanner)
{
	return scanner->at >= scanner->end || is_blank(scan_peek(scanner, 0));
}

void scan_blanks(struct scanner *scanner)
{
	while (is_blank(scan_peek(scanner, 0)))
		scanner->at++;
}

bool scan_literal(struct scanner *scanner, const char *literal)
{
	uint32_t length = strlen(literal);

	if (scanner->at + length > scanner->end ||
	    memcmp(scanner->text + scanner->at, literal, length) != 0)
		return false;
	scanner->at += length;
	return true;
}

enum side scan_side(struct scanner *scanner)
{
	struct scanner ahead = *scanner;
	enum side side = scan_literal(&ahead, "@start") ? SIDE_START :
			 scan_literal(&ahead, "@end")	? SIDE_END :
							  SIDE_EITHER;

	if (side == SIDE_EITHER || !(scan_at_break(&ahead) || scan_peek(&ahead, 0) == ','))
		return SIDE_EITHER;
	*scanner = ahead;
	return side;
}

bool scan_at_side(const struct scanner *scanner)
{
	struct scanner ahead = *scanner;

	return scanner->has_sides && scan_side(&ahead) != SIDE_EITHER;
}

struct text_span scan_name(struct scanner *scanner, const char *also)
{
	uint32_t start = scanner->at;
	char c;

	while ((c = scan_peek(scanner, 0)) &&
	       (is_name_part(c) || (strchr(also, c) && !scan_at_side(scanner))))
		scanner->at++;
	return scan_since(scanner, start);
}

struct text_span scan_peek_word(const struct scanner *scanner)
{
	struct scanner ahead = *scanner;

	while (!scan_at_break(&ahead))
		ahead.at++;
	return scan_since(&ahead, scanner->at);
}

struct text_span scan_since(const struct scanner *scanner, uint32_t start)
{
	return span_between(start, scanner->at);
}

struct text_span scan_here(const struct scanner *scanner)
{
	return (struct text_span){ scanner->at, 0 };
}

static int digit_value(char c)
{
	if (is_digit(c))
		return c - '0';
	c |= 'a' ^ 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

int number_read(const char *text, struct text_span span, wide_int *number)
{
	const char *at = text + span.start, *end = at + span.length;
	bool is_negative = at < end && *at == '-';
	wide_int value = 0;
	int base = 10;

	if (at < end && (*at == '-' || *at == '+'))
		at++;
	if (end - at > 1 && at[0] == '0') {
		base = at[1] == 'x' || at[1] == 'X' ? 16 : 8;
		at += base == 16 ? 2 : 1;
	}
	if (at == end)
		return -EINVAL;
	for (; at < end; at++) {
		if (digit_value(*at) >= base)
			return -EINVAL;
		value = value * base + digit_value(*at);
		if (value > UINT64_MAX)
			return -ERANGE;
	}
	*number = is_negative ? -value : value;
	return *number < INT64_MIN ? -ERANGE : 0;
}

/* The unit that ends @span, in ns, which it takes off the span; 0 if there is none. */
static uint32_t take_unit(const char *text, struct text_span *span)
{
	static const struct {
		const char *name;
		uint32_t ns;
	} units[] = { { "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 } };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		uint32_t length = strlen(units[i].name);

		if (span->length > length &&
		    !memcmp(text + span_end(*span) - length, units[i].name, length)) {
			span->length -= length;
			return units[i].ns;
		}
	}
	return 0;
}

static int time_read(const char *text, struct text_span span, uint32_t unit, wide_int *number)
{
	bool is_negative = text[span.start] == '-', in_fraction = false, has_digits = false;
	wide_int value = 0;

	for (uint32_t at = span.start + is_negative; at < span_end(span); at++) {
		if (text[at] == '.' && !in_fraction) {
			in_fraction = true;
			continue;
		}
		if (!is_digit(text[at]) || (in_fraction && unit == 1))
			return -EINVAL;
		if (in_fraction)
			unit /= 10;
		has_digits = true;
		value = value * 10 + (text[at] - '0');
		if (value * unit > INT64_MAX)
			return -ERANGE;
	}
	*number = (is_negative ? -value : value) * unit;
	return has_digits ? 0 : -EINVAL;
}

static struct text_span scan_signed_word(struct scanner *scanner, const char *also)
{
	uint32_t start = scanner->at;

	if (!scan_literal(scanner, "-"))
		scan_literal(scanner, "+");
	scan_name(scanner, also);
	return scan_since(scanner, start);
}

static int refuse_number(struct scanner *scanner, struct text_span span, int cause)
{
	if (!span.length)
		return REFUSE(scanner->report, EXPECTED_NUMBER, span);
	if (cause == -ERANGE)
		return REFUSE(scanner->report, NUMBER_TOO_BIG, span);
	return REFUSE(scanner->report, BAD_NUMBER, span, SPAN_TEXT(scanner->text, span));
}

int scan_number(struct scanner *scanner, struct text_span *span, wide_int *number)
{
	int err;

	*span = scan_signed_word(scanner, "");
	err = number_read(scanner->text, *span, number);
	return err ? refuse_number(scanner, *span, err) : 0;
}

int scan_quantity(struct scanner *scanner, struct text_span *span, wide_int *number)
{
	struct text_span digits = scan_signed_word(scanner, ".");
	uint32_t unit;
	int err;

	*span = digits;
	unit = take_unit(scanner->text, &digits);
	err = unit ? time_read(scanner->text, digits, unit, number) :
		     number_read(scanner->text, digits, number);
	return err ? refuse_number(scanner, *span, err) : 0;
}
