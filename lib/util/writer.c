// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/writer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "util/digits.h"
#include "util/units.h"

void writer_init(struct writer *writer, int fd)
{
	writer->at = writer->bytes;
	writer->fd = fd;
	writer->error = 0;
}

static int write_all(int fd, const char *at, const char *end)
{
	while (at < end) {
		ssize_t written = write(fd, at, end - at);

		if (written > 0)
			at += written;
		else if (!written)
			return -EIO;
		else if (errno == EAGAIN) /* whoever shares the stream has made it non-blocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int writer_flush(struct writer *writer)
{
	if (!writer->error)
		writer->error = write_all(writer->fd, writer->bytes, writer->at);
	writer->at = writer->bytes;
	return writer->error;
}

void write_bytes(struct writer *writer, const char *bytes, size_t size)
{
	for (; size > WRITER_SIZE; bytes += WRITER_SIZE, size -= WRITER_SIZE)
		writer->at = mempcpy(writer_reserve(writer, WRITER_SIZE), bytes, WRITER_SIZE);
	writer->at = mempcpy(writer_reserve(writer, size), bytes, size);
}

void write_escaped(struct writer *writer, enum escape_style style, const char *text, size_t size)
{
	const size_t most = WRITER_SIZE / ESCAPE_GROWTH;

	while (size > most) {
		size_t piece = most;

		/* Back to the first byte of a UTF-8 character. */
		while (piece > most - 3 && (text[piece] & 0xc0) == 0x80)
			piece--;
		writer->at = escape(style, text, piece, writer_reserve(writer, WRITER_SIZE));
		text += piece;
		size -= piece;
	}
	writer->at = escape(style, text, size, writer_reserve(writer, ESCAPE_GROWTH * size));
}

void write_quoted(struct writer *writer, enum escape_style style, const char *text, size_t size)
{
	write_char(writer, '"');
	write_escaped(writer, style, text, size);
	write_char(writer, '"');
}

void write_traced(struct writer *writer, const char *text)
{
	write_escaped(writer, ESCAPE_QUOTED, text, strlen(text));
}

/* Most are short and need no escape, as keys do, and those are copied in one pass. */
void write_json_string(struct writer *writer, const char *text)
{
	char *out = writer_reserve(writer, SHORT_PIECE + 2);
	size_t length = 0;

	for (; length < SHORT_PIECE && ordinary_bytes[(unsigned char)text[length]]; length++)
		out[1 + length] = text[length];
	if (text[length]) {
		write_quoted(writer, ESCAPE_JSON, text, strlen(text));
		return;
	}
	out[0] = out[1 + length] = '"';
	writer->at = out + length + 2;
}

void write_blanks(struct writer *writer, int count)
{
	while (count-- > 0)
		write_char(writer, ' ');
}

void write_unsigned(struct writer *writer, uint64_t value)
{
	writer->at = put_unsigned(writer_reserve(writer, NUMBER_ROOM), value);
}

void write_signed(struct writer *writer, int64_t value)
{
	if (value < 0)
		write_char(writer, '-');
	write_unsigned(writer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void write_hex(struct writer *writer, uint64_t value)
{
	writer->at = put_hex(writer_reserve(writer, NUMBER_ROOM), value);
}

void write_seconds(struct writer *writer, uint64_t ns)
{
	uint32_t fraction = ns % NS_PER_SECOND;
	char *at = put_unsigned(writer_reserve(writer, 2 * NUMBER_ROOM), ns / NS_PER_SECOND);

	at[0] = '.';
	at[1] = (char)('0' + fraction / EIGHT_DIGITS);
	writer->at = put_eight_digits(at + 2, fraction % EIGHT_DIGITS);
}
