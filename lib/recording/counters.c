// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/counters.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "engine/choice.h"
#include "session/tally.h"
#include "util/cleanup.h"

/* Streams need no hash, since each packet's checksum is seeded from the manifest. */
static const char *const hashed_files[] = { MANIFEST_FILE, SYMBOLS_FILE, METADATA_FILE };

struct counters_writer {
	const struct tapline_tally *tally;
	const struct directory *directory;
	struct table_writer table;
};

struct counters_parser {
	const struct directory *directory;
	struct damage *damage;
	struct counters *counters;
	struct tapline_plan_status next;
	bool has_ended;
};

/* A probe's "lost" lines come before its "probe" line, at which the reader adds it to the tally. */
static void write_probe(struct table_writer *table, const struct tapline_tally *tally, size_t index)
{
	for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++) {
		if (!tapline_tally_lost(tally, index, cause))
			continue;
		table_begin(table, "lost");
		table_text(table, tapline_loss_name(cause));
		table_number(table, tapline_tally_lost(tally, index, cause));
		table_end(table);
	}
	table_begin(table, "probe");
	table_text(table, tapline_tally_text(tally, index, TAPLINE_TALLY_EVENT));
	table_text(table, tapline_tally_text(tally, index, TAPLINE_TALLY_PROBE));
	table_number(table, tapline_tally_number(tally, index, TAPLINE_TALLY_FILTERED));
	table_number(table, tapline_tally_number(tally, index, TAPLINE_TALLY_RECORDED));
	table_number(table, tapline_tally_number(tally, index, TAPLINE_TALLY_FAULTS));
	table_end(table);
	if (!tapline_tally_number(tally, index, TAPLINE_TALLY_SURPLUS))
		return;
	table_begin(table, "surplus");
	table_number(table, tapline_tally_number(tally, index, TAPLINE_TALLY_SURPLUS));
	table_end(table);
}

static bool is_listed(const char *name)
{
	struct stream_id id;

	return !strcmp(name, SYMBOLS_FILE) || stream_parse_name(name, &id);
}

static int write_size(void *context, const char *name)
{
	struct counters_writer *writer = context;
	struct stat status;

	if (!is_listed(name))
		return 0;
	if (fstatat(writer->directory->fd, name, &status, 0))
		return errno == ENOENT ? 0 : -errno;
	table_begin(&writer->table, "file");
	table_text(&writer->table, name);
	table_number(&writer->table, status.st_size);
	table_end(&writer->table);
	return 0;
}

static int write_hash(struct counters_writer *writer, const char *name)
{
	uint32_t hash;
	int result = table_hash_file(writer->directory, name, &hash);

	if (result)
		return result == -ENOENT ? 0 : result;
	table_begin(&writer->table, "hash");
	table_text(&writer->table, name);
	table_number(&writer->table, hash);
	table_end(&writer->table);
	return 0;
}

static int write_lines(FILE *stream, void *context)
{
	struct counters_writer *writer = context;
	const char *engine = tapline_tally_text(writer->tally, TAPLINE_TALLY_ALL,
						TAPLINE_TALLY_ENGINE);
	int result;

	writer->table = (struct table_writer){ stream, TABLE_SEED };
	if (engine) {
		table_begin(&writer->table, "engine");
		table_text(&writer->table, engine);
		table_end(&writer->table);
	}
	for (size_t i = 0; i < tapline_tally_count(writer->tally); i++)
		write_probe(&writer->table, writer->tally, i);
	result = directory_visit(writer->directory, write_size, writer);
	if (!result)
		result = write_size(writer, SYMBOLS_FILE);
	for (size_t i = 0; !result && i < ARRAY_SIZE(hashed_files); i++)
		result = write_hash(writer, hashed_files[i]);
	table_begin(&writer->table, "end");
	table_end(&writer->table);
	return result;
}

int counters_write(const struct tapline_tally *tally, const struct directory *directory,
		   struct tapline_error **error)
{
	struct counters_writer writer = { .tally = tally, .directory = directory };

	return directory_put_file(directory, COUNTERS_FILE, write_lines, &writer, error);
}

static bool parse_counter(const char *cell, __u64 *counter)
{
	uint64_t number;
	bool is_number = table_parse_number(cell, &number);

	*counter = number;
	return is_number;
}

static int read_loss(struct tapline_plan_counters *counters, const char *const *cells)
{
	for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		if (!strcmp(cells[1], tapline_loss_name(cause)) &&
		    parse_counter(cells[2], &counters->lost[cause]))
			return 0;
	return -EBADMSG;
}

static int read_probe(struct counters_parser *parser, const char *const *cells)
{
	struct tapline_plan_status status = parser->next;

	parser->next = (struct tapline_plan_status){ 0 };
	if (!parse_counter(cells[3], &status.counters.filtered) ||
	    !parse_counter(cells[4], &status.counters.recorded) ||
	    !parse_counter(cells[5], &status.counters.faults))
		return -EBADMSG;
	return tally_add(parser->counters->tally, &status, cells[1], cells[2]);
}

static int read_surplus(struct tapline_tally *tally, const char *cell)
{
	uint64_t surplus;

	return table_parse_number(cell, &surplus) ? tally_note_surplus(tally, surplus) : -EBADMSG;
}

static int check_size(const struct counters_parser *parser, const char *const *cells)
{
	struct stat status;
	uint64_t written;

	if (!is_listed(cells[1]) || !table_parse_number(cells[2], &written))
		return -EBADMSG;
	if (fstatat(parser->directory->fd, cells[1], &status, 0))
		damage_note(parser->damage, "%s: is missing", cells[1]);
	else if ((uint64_t)status.st_size != written)
		damage_note(parser->damage,
			    "%s: has %" PRId64 " bytes, but %" PRIu64 " were written", cells[1],
			    (int64_t)status.st_size, written);
	return 0;
}

static int check_hash(const struct counters_parser *parser, const char *name, const char *cell)
{
	uint64_t written;
	uint32_t hash;
	int result;

	if (!table_parse_number(cell, &written))
		return -EBADMSG;
	parser->counters->has_hashes = true;
	result = table_hash_file(parser->directory, name, &hash);
	/* check_size() and symbol_index_read() report a missing or unreadable symbols file. */
	if (!strcmp(name, SYMBOLS_FILE))
		parser->counters->symbols_differ = !result && hash != written;
	else if (result == -ENOENT)
		damage_note(parser->damage, "%s: is missing", name);
	else if (result)
		damage_note(parser->damage, "%s: cannot be read: %s", name, strerror(-result));
	else if (hash != written)
		damage_note(parser->damage, "%s: is not what %s says was written", name,
			    COUNTERS_FILE);
	return 0;
}

static int read_line(void *context, const struct table_line *line)
{
	struct counters_parser *parser = context;

	parser->has_ended = table_line_is(line, "end");
	if (table_line_is(line, "engine"))
		tally_set_engine(parser->counters->tally, engine_named(line->cells[1]));
	if (table_line_is(line, "lost"))
		return read_loss(&parser->next.counters, line->cells);
	if (table_line_is(line, "probe"))
		return read_probe(parser, line->cells);
	if (table_line_is(line, "surplus"))
		return read_surplus(parser->counters->tally, line->cells[1]);
	for (size_t i = 0; table_line_is(line, "hash") && i < ARRAY_SIZE(hashed_files); i++)
		if (!strcmp(line->cells[1], hashed_files[i]))
			return check_hash(parser, hashed_files[i], line->cells[2]);
	return table_line_is(line, "file") ? check_size(parser, line->cells) : 0;
}

int counters_read(const struct directory *directory, struct damage *damage,
		  struct counters *counters)
{
	struct counters_parser parser = { .directory = directory,
					  .damage = damage,
					  .counters = counters };
	int result;

	*counters = (struct counters){ .tally = tally_create(NULL) };
	if (!counters->tally)
		return -ENOMEM;
	result = table_read(directory, COUNTERS_FILE, false, read_line, &parser);
	if (!result && !parser.has_ended)
		result = -EBADMSG;
	if (result)
		tapline_tally_destroy(TAKE(counters->tally));
	return result;
}
