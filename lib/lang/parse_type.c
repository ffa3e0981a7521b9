// SPDX-License-Identifier: LGPL-2.1-or-later
/* The :TYPE of a fetch. */
#include "lang/parser.h"
#include "util/cleanup.h"

static const struct named_type {
	const char *name;
	enum fetch_type_kind kind;
	uint8_t size;
} named_types[] = {
	{ "u8", FETCH_UNSIGNED, 1 },	 { "u16", FETCH_UNSIGNED, 2 },
	{ "u32", FETCH_UNSIGNED, 4 },	 { "u64", FETCH_UNSIGNED, 8 },
	{ "s8", FETCH_SIGNED, 1 },	 { "s16", FETCH_SIGNED, 2 },
	{ "s32", FETCH_SIGNED, 4 },	 { "s64", FETCH_SIGNED, 8 },
	{ "x8", FETCH_HEX, 1 },		 { "x16", FETCH_HEX, 2 },
	{ "x32", FETCH_HEX, 4 },	 { "x64", FETCH_HEX, 8 },
	{ "char", FETCH_CHAR, 1 },	 { "symbol", FETCH_SYMBOL, 8 },
	{ "symstr", FETCH_SYMSTR, 8 },	 { "string", FETCH_STRING, 0 },
	{ "ustring", FETCH_USTRING, 0 }, { "%pd", FETCH_DENTRY, 0 },
	{ "%pD", FETCH_FILE, 0 },
};

static bool take_small_number(struct scanner *in, wide_int *number)
{
	return !number_read(in->text, scan_name(in, ""), number) && *number <= 64;
}

/* bWIDTH@OFFSET/CONTAINER */
static int parse_bitfield(struct parser *parser, struct span word, struct fetch_type *type)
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

static int parse_element_type(struct parser *parser, struct fetch_type *type)
{
	const char *text = parser->in.text;
	struct span word = scan_name(&parser->in, "%@/");

	for (size_t i = 0; i < ARRAY_SIZE(named_types); i++) {
		if (span_is(text, word, named_types[i].name)) {
			type->kind = named_types[i].kind;
			type->size = named_types[i].size;
			return 0;
		}
	}
	if (word.length > 1 && text[word.start] == 'b' && span_has(text, word, "@/0123456789"))
		return parse_bitfield(parser, word, type);
	REFUSE(parser->report, UNKNOWN_TYPE, word, SPAN_TEXT(text, word));
	error_add_line(
		parser->report->error,
		"Types: u8 to u64, s8 to s64, x8 to x64, char, string, ustring, symbol, symstr, %%pd, %%pD, bWIDTH@OFFSET/SIZE");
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
	if (type->kind == FETCH_SYMSTR || type->kind == FETCH_DENTRY || type->kind == FETCH_FILE)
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
