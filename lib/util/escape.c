// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/escape.h"

#include <string.h>

#define UTF8_MAX 4

const bool ordinary_bytes[256] = {
	[' ' ... '!'] = true,
	['#' ... '['] = true,
	[']' ... '~'] = true,
};

static const char hex_digits[] = "0123456789abcdef";

/* Returns the length of the multibyte character at @text, or 0 if it is not well formed. */
static size_t decode_utf8(const unsigned char *text, size_t size, uint32_t *code)
{
	static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

	if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
		return 0;
	*code = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < lowest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* C1 controls, line separators, and the marks that reorder or hide what is around them. */
static bool acts_on_display(uint32_t code)
{
	return code <= 0x9f || code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfeff;
}

static char *put_escape(char *out, char letter, uint32_t value, int digits)
{
	*out++ = '\\';
	*out++ = letter;
	while (digits--)
		*out++ = hex_digits[value >> 4 * digits & 0xf];
	return out;
}

static char *put_ascii(enum escape_style style, unsigned char byte, char *out)
{
	switch (byte) {
	case '"':
	case '\\':
		if (style != ESCAPE_PLAIN)
			*out++ = '\\';
		*out++ = (char)byte;
		return out;
	case '\n':
		return put_escape(out, 'n', 0, 0);
	case '\r':
		return put_escape(out, 'r', 0, 0);
	case '\t':
		return put_escape(out, 't', 0, 0);
	default:
		return style == ESCAPE_JSON ? put_escape(out, 'u', byte, 4) :
					      put_escape(out, 'x', byte, 2);
	}
}

/* Writes the character at *@text, which is not ordinary ASCII, and steps over it. */
static char *put_special(enum escape_style style, const unsigned char **text, size_t size,
			 char *out)
{
	const unsigned char *at = (*text)++;
	uint32_t code;
	size_t length;

	if (*at < 0x80)
		return put_ascii(style, *at, out);
	length = decode_utf8(at, size, &code);
	if (!length) {
		if (style == ESCAPE_JSON)
			*out++ = '\\';
		return put_escape(out, 'x', *at, 2);
	}
	*text = at + length;
	return acts_on_display(code) ? put_escape(out, 'u', code, 4) : mempcpy(out, at, length);
}

char *escape(enum escape_style style, const char *text, size_t size, char *out)
{
	const unsigned char *at = (const unsigned char *)text;
	const unsigned char *end = at + size;

	while (at < end) {
		const unsigned char *next = at;

		if (ordinary_bytes[*at]) {
			*out++ = (char)*at++;
			continue;
		}
		out = put_special(style, &next, end - at, out);
		at = next;
	}
	return out;
}

static void escape_to_stream(enum escape_style style, const char *text, size_t size, FILE *stream)
{
	const unsigned char *at = (const unsigned char *)text;
	const unsigned char *end = at + size;
	char piece[ESCAPE_GROWTH * UTF8_MAX];

	while (at < end) {
		if (ordinary_bytes[*at])
			putc(*at++, stream);
		else
			fwrite(piece, 1, put_special(style, &at, end - at, piece) - piece, stream);
	}
}

void tapline_print_text(const char *text, FILE *stream)
{
	escape_to_stream(ESCAPE_PLAIN, text, strlen(text), stream);
}

void tapline_print_json(const char *text, FILE *stream)
{
	if (!text) {
		fputs("null", stream);
		return;
	}
	putc('"', stream);
	escape_to_stream(ESCAPE_JSON, text, strlen(text), stream);
	putc('"', stream);
}
