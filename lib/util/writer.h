/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A buffer before a file descriptor, with formatting that costs far less than printf's. */
#ifndef TAPLINE_UTIL_WRITER_H
#define TAPLINE_UTIL_WRITER_H

#include <string.h>

#include "util/escape.h"

#define WRITER_SIZE ((size_t)128 * 1024)

/* After a failed write it discards all that it is given, so only @error needs checking. */
struct writer {
	char *at;
	int fd;
	int error;
	char bytes[WRITER_SIZE];
};

void writer_init(struct writer *writer, int fd);
int writer_flush(struct writer *writer);

/* Returns where @size bytes, at most WRITER_SIZE, may go. The caller then moves writer->at. */
static inline char *writer_reserve(struct writer *writer, size_t size)
{
	if (__builtin_expect(writer->at > writer->bytes + (WRITER_SIZE - size), 0))
		writer_flush(writer);
	return writer->at;
}

static inline void write_char(struct writer *writer, char byte)
{
	char *at = writer_reserve(writer, 1);

	*at = byte;
	writer->at = at + 1;
}

#define WRITE_LITERAL(writer, text) \
	((writer)->at = mempcpy(writer_reserve(writer, sizeof(text)), "" text, sizeof(text) - 1))

/* Writes out between lines, since a traced program may be writing to the same place. */
static inline int writer_end_line(struct writer *writer)
{
	write_char(writer, '\n');
	if ((size_t)(writer->at - writer->bytes) >= WRITER_SIZE / 2)
		return writer_flush(writer);
	return writer->error;
}

void write_bytes(struct writer *writer, const char *bytes, size_t size);

static inline void write_text(struct writer *writer, const char *text)
{
	write_bytes(writer, text, strlen(text));
}

#define SHORT_PIECE 32

/* As write_bytes(), and quicker, where SHORT_PIECE bytes can be read at @bytes whatever @size is. */
static inline void write_piece(struct writer *writer, const char *bytes, size_t size)
{
	if (size <= SHORT_PIECE)
		writer->at = (char *)memcpy(writer_reserve(writer, SHORT_PIECE), bytes,
					    SHORT_PIECE) +
			     size;
	else
		write_bytes(writer, bytes, size);
}

void write_escaped(struct writer *writer, enum escape_style style, const char *text, size_t size);
/* The same, in double quotes. */
void write_quoted(struct writer *writer, enum escape_style style, const char *text, size_t size);
/* For traced text in a line of text: with ESCAPE_QUOTED, but no quotes. */
void write_traced(struct writer *writer, const char *text);
void write_json_string(struct writer *writer, const char *text);
void write_blanks(struct writer *writer, int count);
void write_unsigned(struct writer *writer, uint64_t value);
void write_signed(struct writer *writer, int64_t value);
/* Such as 12.000000345. */
void write_seconds(struct writer *writer, uint64_t ns);
/* With "0x". */
void write_hex(struct writer *writer, uint64_t value);

#endif
