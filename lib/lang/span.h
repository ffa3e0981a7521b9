/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Looking at the text under a span. */
#ifndef TAPLINE_LANG_SPAN_H
#define TAPLINE_LANG_SPAN_H

#include <string.h>

#include "util/error.h"

/* The arguments for "%.*s". */
#define SPAN_TEXT(text, span) (int)(span).length, (text) + (span).start

static inline struct text_span span_between(uint32_t start, uint32_t end)
{
	return (struct text_span){ start, end - start };
}

static inline uint32_t span_end(struct text_span span)
{
	return span.start + span.length;
}

static inline struct text_span span_join(struct text_span first, struct text_span last)
{
	return span_between(first.start, span_end(last));
}

static inline bool span_is(const char *text, struct text_span span, const char *word)
{
	return !strncmp(text + span.start, word, span.length) && !word[span.length];
}

/* Where the first of @characters is, or the span's end. */
static inline uint32_t span_find(const char *text, struct text_span span, const char *characters)
{
	uint32_t at = span.start;

	while (at < span_end(span) && !strchr(characters, text[at]))
		at++;
	return at;
}

static inline bool span_has(const char *text, struct text_span span, const char *characters)
{
	return span_find(text, span, characters) < span_end(span);
}

/* The caller frees it; NULL for lack of memory. */
char *span_copy(const char *text, struct text_span span);
/* Whether @name is @prefix and a decimal number. A number that is too big becomes UINT32_MAX. */
bool span_is_numbered(const char *text, struct text_span name, const char *prefix,
		      uint64_t *number);

#endif
