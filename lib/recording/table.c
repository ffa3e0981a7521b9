// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/table.h"

#include <inttypes.h>

#include "util/cleanup.h"

#define CHECKSUM_DIGITS 8

/* FNV-1a. */
static uint32_t add_byte(uint32_t checksum, char byte)
{
	return (checksum ^ (unsigned char)byte) * 0x01000193;
}

static void put_byte(struct table_writer *table, char byte)
{
	table->checksum = add_byte(table->checksum, byte);
	putc(byte, table->stream);
}

void table_text(struct table_writer *table, const char *text)
{
	for (; text && *text; text++) {
		if (strchr("\\\t\n", *text))
			put_byte(table, '\\');
		put_byte(table, *text == '\t' ? 't' : *text == '\n' ? 'n' : *text);
	}
	put_byte(table, '\t');
}

void table_begin(struct table_writer *table, const char *kind)
{
	table_text(table, kind);
}

void table_number(struct table_writer *table, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	table_text(table, text);
}

void table_end(struct table_writer *table)
{
	fprintf(table->stream, "%08" PRIx32 "\n", table->checksum);
}

bool table_parse_number(const char *cell, uint64_t *number)
{
	char *rest;

	errno = 0;
	*number = strtoull(cell, &rest, 10);
	return *cell >= '0' && *cell <= '9' && !*rest && !errno;
}

/* Cells past the last that there is room for belong to a later version, and are dropped. */
static void split_cells(char *text, size_t size, struct table_line *line)
{
	char *out = text, *cell = text;
	size_t count = 0;

	for (size_t at = 0; at < size && count < TABLE_CELLS_MAX; at++) {
		if (text[at] == '\t') {
			*out++ = '\0';
			line->cells[count++] = cell;
			cell = out;
		} else if (text[at] == '\\' && at + 1 < size) {
			at++;
			*out++ = text[at] == 't' ? '\t' : text[at] == 'n' ? '\n' : text[at];
		} else {
			*out++ = text[at];
		}
	}
	while (count < TABLE_CELLS_MAX)
		line->cells[count++] = "";
}

static bool parse_line(char *text, size_t size, struct table_line *line)
{
	char expected[CHECKSUM_DIGITS + 2];

	if (size <= CHECKSUM_DIGITS + 1)
		return false;
	size -= CHECKSUM_DIGITS + 1;
	for (size_t at = 0; at < size; at++)
		line->checksum = add_byte(line->checksum, text[at]);
	snprintf(expected, sizeof(expected), "%08" PRIx32 "\n", line->checksum);
	if (strcmp(text + size, expected) != 0)
		return false;
	split_cells(text, size, line);
	return true;
}

int table_read(const struct directory *directory, const char *name, bool may_have_died,
	       int (*visit)(void *context, const struct table_line *line), void *context)
{
	int fd = directory_open_file(directory, name);
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	struct table_line line = { .checksum = TABLE_SEED };
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	ssize_t size;

	if (!stream) {
		close_descriptor(&fd);
		return fd < 0 ? fd : -ENOMEM;
	}
	while ((size = getline(&text, &capacity, stream)) > 0 && text[size - 1] == '\n') {
		int result = parse_line(text, size, &line) ? visit(context, &line) : -EBADMSG;

		if (result)
			return result;
	}
	if (!feof(stream))
		return errno ? -errno : -EIO;
	return size > 0 && !may_have_died ? -EBADMSG : 0;
}

int table_hash_file(const struct directory *directory, const char *name, uint32_t *hash)
{
	AUTO_CLOSE int fd = directory_open_file(directory, name);
	char bytes[BLOCK_BYTES];
	ssize_t size;

	if (fd < 0)
		return fd;
	*hash = TABLE_SEED;
	while ((size = RETRY_ON_EINTR(read(fd, bytes, sizeof(bytes)))) > 0)
		for (ssize_t at = 0; at < size; at++)
			*hash = add_byte(*hash, bytes[at]);
	return size ? -errno : 0;
}
