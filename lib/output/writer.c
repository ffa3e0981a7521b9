// SPDX-License-Identifier: LGPL-2.1-or-later
#include "output/writer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define DIGITS_MAX 20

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

static unsigned int count_bits(uint64_t value)
{
	return 64 - __builtin_clzll(value | 1);
}

static unsigned int count_digits(uint64_t value)
{
	static const uint64_t first_with_more[DIGITS_MAX] = {
		0,
		10,
		100,
		1000,
		10000,
		100000,
		1000000,
		10000000,
		100000000,
		1000000000,
		10000000000,
		100000000000,
		1000000000000,
		10000000000000,
		100000000000000,
		1000000000000000,
		10000000000000000,
		100000000000000000,
		1000000000000000000,
		10000000000000000000U,
	};
	/* 77 / 256 is just under log10(2), so this is right or one short. */
	unsigned int digits = count_bits(value) * 77 / 256;

	return digits + (value >= first_with_more[digits]);
}

#define TEN_PAIRS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"

static inline void write_digits(struct writer *writer, uint64_t value, size_t count)
{
	static const char pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
		TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8")
			TEN_PAIRS("9");
	char *start = writer_reserve(writer, DIGITS_MAX);

	writer->at = start + count;
	for (; count >= 2; count -= 2, value /= 100)
		memcpy(start + count - 2, &pairs[2 * (value % 100)], 2);
	if (count)
		*start = (char)('0' + value);
}

void write_unsigned(struct writer *writer, uint64_t value)
{
	write_digits(writer, value, count_digits(value));
}

void write_padded(struct writer *writer, uint64_t value, unsigned int width)
{
	unsigned int count = count_digits(value);

	write_digits(writer, value, count > width ? count : width);
}

void write_signed(struct writer *writer, int64_t value)
{
	if (value < 0)
		write_char(writer, '-');
	write_unsigned(writer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void write_hex(struct writer *writer, uint64_t value)
{
	size_t count = (count_bits(value) + 3) / 4;
	char *digits = mempcpy(writer_reserve(writer, DIGITS_MAX), "0x", 2);

	writer->at = digits + count;
	for (; count; value >>= 4)
		digits[--count] = "0123456789abcdef"[value & 0xf];
}
