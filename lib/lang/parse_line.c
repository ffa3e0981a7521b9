// SPDX-License-Identifier: LGPL-2.1-or-later
/* The target of a probe on a line of source: [MOD:]FILE:LINE[@all]. */
#include "lang/parser.h"
#include "util/cleanup.h"

static bool is_source_file(const char *text, struct text_span path)
{
	static const char *const suffixes[] = { ".c", ".h", ".S", ".rs" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		uint32_t length = strlen(suffixes[i]);

		if (path.length > length &&
		    span_is(text, span_between(span_end(path) - length, span_end(path)),
			    suffixes[i]))
			return true;
	}
	return false;
}

/* Takes what comes before the next colon, and that colon. */
static struct text_span take_part(const char *text, struct text_span *rest)
{
	struct text_span part = span_between(rest->start, span_find(text, *rest, ":"));

	*rest = span_between(span_end(part) + (part.length < rest->length), span_end(*rest));
	return part;
}

bool syntax_split_source(const char *text, struct text_span word, struct source_target *parts)
{
	struct text_span rest = word;
	uint64_t line = 0;

	*parts = (struct source_target){ .module = { word.start, 0 } };
	parts->file = take_part(text, &rest);
	if (!is_source_file(text, parts->file) && !span_has(text, parts->file, "/")) {
		parts->module = parts->file;
		parts->file = take_part(text, &rest);
	}
	parts->number = span_between(rest.start, span_find(text, rest, "@%+"));
	parts->suffix = span_between(span_end(parts->number), span_end(word));
	if (!is_source_file(text, parts->file) ||
	    (rest.length && !span_is_numbered(text, parts->number, "", &line)))
		return false;
	parts->line = line;
	return true;
}

bool parser_at_line(const struct parser *parser, struct text_span word)
{
	struct source_target parts;

	return !parser->is_strict && syntax_split_source(parser->in.text, word, &parts) &&
	       parts.number.length;
}

int parse_line_target(struct parser *parser, struct text_span word)
{
	struct syntax *syntax = parser->syntax;
	const char *text = parser->in.text;
	struct source_target parts;

	syntax_split_source(text, word, &parts);
	if (syntax->kind != PROBE_KPROBE || syntax->is_return)
		return REFUSE(parser->report, LINE_NEEDS_KPROBE, word);
	if (!parts.line || parts.line > INT32_MAX)
		return REFUSE(parser->report, BAD_LINE_NUMBER, parts.number);
	if (parts.suffix.length && !span_is(text, parts.suffix, "@all"))
		return REFUSE(parser->report, BAD_LINE_SUFFIX, parts.suffix);
	if (parts.file.length > LIMIT_SYMBOL || parts.module.length > LIMIT_SYMBOL)
		return REFUSE(parser->report, SYMBOL_TOO_LONG, word, LIMIT_SYMBOL);
	syntax->kind = PROBE_LINE;
	syntax->scope = parts.module;
	syntax->symbol = parts.file;
	syntax->line = parts.line;
	syntax->takes_every_start = parts.suffix.length;
	return 0;
}
