// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/text.h"

#include <fnmatch.h>
#include <stdio_ext.h>

#include "util/cleanup.h"

char *text_format_list(const char *format, va_list arguments)
{
	char *string;

	return vasprintf(&string, format, arguments) < 0 ? NULL : string;
}

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *string;

	va_start(arguments, format);
	string = text_format_list(format, arguments);
	va_end(arguments);
	return string;
}

static ssize_t append_bytes(void *cookie, const char *bytes, size_t size)
{
	struct text *text = cookie;
	size_t needed = text->size + size + 1;

	if (needed > text->room) {
		size_t room = needed > 2 * text->room ? needed : 2 * text->room;
		char *grown = realloc(text->bytes, room);

		if (!grown) {
			text->has_lost = true;
			return 0;
		}
		text->bytes = grown;
		text->room = room;
	}
	*(char *)mempcpy(text->bytes + text->size, bytes, size) = '\0';
	text->size += size;
	return (ssize_t)size;
}

FILE *text_open(struct text *text)
{
	*text = (struct text){ 0 };
	text->stream = fopencookie(text, "w", (cookie_io_functions_t){ .write = append_bytes });
	if (text->stream)
		__fsetlocking(text->stream, FSETLOCKING_BYCALLER);
	return text->stream;
}

char *text_close(struct text *text)
{
	if (!text->stream || fclose(TAKE(text->stream)) || text->has_lost) {
		free(TAKE(text->bytes));
		return NULL;
	}
	return text->bytes ? TAKE(text->bytes) : strdup("");
}

int strings_adopt(char ***strings, size_t *count, char *string)
{
	char **slot = string ? APPEND(*strings, *count) : NULL;

	if (!slot) {
		free(string);
		return -ENOMEM;
	}
	*slot = string;
	return 0;
}

void strings_free(char **strings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(strings[i]);
	free(strings);
}

bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}
