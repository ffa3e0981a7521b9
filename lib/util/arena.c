// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/arena.h"

#include <stdarg.h>

#include "util/cleanup.h"
#include "util/text.h"

#define STRING_BLOCK_SIZE 65536

void arena_release(struct arena *arena)
{
	for (size_t i = 0; i < arena->block_count; i++)
		free(arena->blocks[i]);
	free(arena->blocks);
	*arena = (struct arena){};
}

void *arena_adopt(struct arena *arena, void *block)
{
	void **slot = block ? APPEND(arena->blocks, arena->block_count) : NULL;

	if (!slot) {
		free(block);
		arena->is_exhausted = true;
		return NULL;
	}
	*slot = block;
	return block;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
	return arena_adopt(arena, calloc(count ? count : 1, size));
}

const char *arena_copy_part(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena->room;

	if (length >= arena->room_size) {
		size_t size = length < STRING_BLOCK_SIZE ? STRING_BLOCK_SIZE : length + 1;

		copy = arena_adopt(arena, malloc(size));
		if (!copy)
			return "";
		arena->room_size = size;
	}
	memcpy(copy, text, length);
	copy[length] = '\0';
	arena->room = copy + length + 1;
	arena->room_size -= length + 1;
	return copy;
}

const char *arena_copy(struct arena *arena, const char *text)
{
	return arena_copy_part(arena, text, strlen(text));
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = arena_adopt(arena, text_format_list(format, arguments));
	va_end(arguments);
	return text ? text : "";
}
