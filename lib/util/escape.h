/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps traced text from acting on a terminal or breaking out of a JSON string. */
#ifndef TAPLINE_UTIL_ESCAPE_H
#define TAPLINE_UTIL_ESCAPE_H

#include <tapline/text.h>

/* The most bytes that one byte can become. */
#define ESCAPE_GROWTH 6

/* Every style rewrites controls, bidirectional marks and bytes that are not UTF-8. */
enum escape_style {
	ESCAPE_PLAIN, /* for messages: nothing else */
	ESCAPE_QUOTED, /* for values in text: backslashes and double quotes too */
	ESCAPE_JSON, /* for the inside of a JSON string */
};

/* The bytes that every style leaves as they are. */
extern const bool ordinary_bytes[256] __attribute__((visibility("hidden")));

/* @out needs room for ESCAPE_GROWTH * @size bytes. Returns the end; adds no NUL and no quotes. */
char *escape(enum escape_style style, const char *text, size_t size, char *out);

#endif
