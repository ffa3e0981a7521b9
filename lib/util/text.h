/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making new strings. The caller frees each, and NULL means a lack of memory. */
#ifndef TAPLINE_UTIL_TEXT_H
#define TAPLINE_UTIL_TEXT_H

#include <stdarg.h>

#include "util/error.h"

PRINTF_LIKE(1) char *text_format(const char *format, ...);
char *text_format_list(const char *format, va_list arguments);

/*
 * A string that is written through a stream. It stands in for open_memstream(), which in glibc
 * drops what it has no memory for, while ferror() and fclose() report success.
 */
struct text {
	FILE *stream;
	char *bytes;
	size_t size; /* as of the last flush */
	size_t room;
	bool has_lost;
};

/* Returns text->stream. Unless that is NULL, @text must stay in place until it is closed. */
FILE *text_open(struct text *text);
/* All that was written, or NULL; also NULL if it could not be opened. */
char *text_close(struct text *text);

/* Appends to an array as APPEND() does, and takes @string over. -ENOMEM also if that is NULL. */
int strings_adopt(char ***strings, size_t *count, char *string);
void strings_free(char **strings, size_t count);

/* Whether the first @length bytes of @text are all of @word. */
bool is_word(const char *text, size_t length, const char *word);
/* A NULL ends the globs. */
bool matches_any(const char *name, const char *const *patterns);

#endif
