// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/counters.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "session/tally.h"
#include "util/cleanup.h"

/* A stream's packets have checksums that are tied to the manifest, and these files have none. */
static const char *const hashed_files[] = { MANIFEST_FILE, SYMBOLS_FILE, METADATA_FILE };

struct writing {
	const struct tapline_tally *tally;
	const struct directory *directory;
	struct table_writer table;
};

struct reading {
	const struct directory *directory;
	struct damage *damage;
	struct counters *counters;
	struct tapline_plan_status next;
	bool has_ended;
};

/* Its losses come first, so that the probe's own line completes it. */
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
}

static bool is_listed(const char *name)
{
	struct stream_id id;

	return !strcmp(name, SYMBOLS_FILE) || stream_parse_name(name, &id);
}

static int write_size(void *context, const char *name)
{
	struct writing *writing = context;
	struct stat status;

	if (!is_listed(name))
		return 0;
	if (fstatat(writing->directory->fd, name, &status, 0))
		return errno == ENOENT ? 0 : -errno;
	table_begin(&writing->table, "file");
	table_text(&writing->table, name);
	table_number(&writing->table, status.st_size);
	table_end(&writing->table);
	return 0;
}

static int write_hash(struct writing *writing, const char *name)
{
	uint32_t hash;
	int result = table_hash_file(writing->directory, name, &hash);

	if (result)
		return result == -ENOENT ? 0 : result;
	table_begin(&writing->table, "hash");
	table_text(&writing->table, name);
	table_number(&writing->table, hash);
	table_end(&writing->table);
	return 0;
}

static int write_lines(FILE *stream, void *context)
{
	struct writing *writing = context;
	int result;

	writing->table = (struct table_writer){ stream, TABLE_SEED };
	for (size_t i = 0; i < tapline_tally_count(writing->tally); i++)
		write_probe(&writing->table, writing->tally, i);
	result = directory_visit(writing->directory, write_size, writing);
	if (!result)
		result = write_size(writing, SYMBOLS_FILE);
	for (size_t i = 0; !result && i < ARRAY_SIZE(hashed_files); i++)
		result = write_hash(writing, hashed_files[i]);
	table_begin(&writing->table, "end");
	table_end(&writing->table);
	return result;
}

int counters_write(const struct tapline_tally *tally, const struct directory *directory,
		   struct tapline_error **error)
{
	struct writing writing = { .tally = tally, .directory = directory };

	return directory_put_file(directory, COUNTERS_FILE, write_lines, &writing, error);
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

static int read_probe(struct reading *reading, const char *const *cells)
{
	struct tapline_plan_status status = reading->next;

	reading->next = (struct tapline_plan_status){ 0 };
	if (!parse_counter(cells[3], &status.counters.filtered) ||
	    !parse_counter(cells[4], &status.counters.recorded) ||
	    !parse_counter(cells[5], &status.counters.faults))
		return -EBADMSG;
	return tally_add(reading->counters->tally, &status, cells[1], cells[2]);
}

static int check_size(const struct reading *reading, const char *const *cells)
{
	struct stat status;
	uint64_t written;

	if (!is_listed(cells[1]) || !table_parse_number(cells[2], &written))
		return -EBADMSG;
	if (fstatat(reading->directory->fd, cells[1], &status, 0))
		damage_note(reading->damage, "%s: is missing", cells[1]);
	else if ((uint64_t)status.st_size != written)
		damage_note(reading->damage,
			    "%s: has %" PRId64 " bytes, but %" PRIu64 " were written", cells[1],
			    (int64_t)status.st_size, written);
	return 0;
}

static int check_hash(const struct reading *reading, const char *name, const char *cell)
{
	uint64_t written;
	uint32_t hash;
	int result;

	if (!table_parse_number(cell, &written))
		return -EBADMSG;
	reading->counters->has_hashes = true;
	result = table_hash_file(reading->directory, name, &hash);
	/* The symbols' size is checked too, and they are read afterwards, which tells the rest. */
	if (!strcmp(name, SYMBOLS_FILE))
		reading->counters->symbols_differ = !result && hash != written;
	else if (result == -ENOENT)
		damage_note(reading->damage, "%s: is missing", name);
	else if (result)
		damage_note(reading->damage, "%s: cannot be read: %s", name, strerror(-result));
	else if (hash != written)
		damage_note(reading->damage, "%s: is not what %s says was written", name,
			    COUNTERS_FILE);
	return 0;
}

static int read_line(void *context, const struct table_line *line)
{
	struct reading *reading = context;

	reading->has_ended = table_line_is(line, "end");
	if (table_line_is(line, "lost"))
		return read_loss(&reading->next.counters, line->cells);
	if (table_line_is(line, "probe"))
		return read_probe(reading, line->cells);
	for (size_t i = 0; table_line_is(line, "hash") && i < ARRAY_SIZE(hashed_files); i++)
		if (!strcmp(line->cells[1], hashed_files[i]))
			return check_hash(reading, hashed_files[i], line->cells[2]);
	return table_line_is(line, "file") ? check_size(reading, line->cells) : 0;
}

int counters_read(const struct directory *directory, struct damage *damage,
		  struct counters *counters)
{
	struct reading reading = { .directory = directory, .damage = damage, .counters = counters };
	int result;

	*counters = (struct counters){ .tally = tally_create(engine_choose()) };
	if (!counters->tally)
		return -ENOMEM;
	result = table_read(directory, COUNTERS_FILE, false, read_line, &reading);
	if (!result && !reading.has_ended)
		result = -EBADMSG;
	if (result)
		tapline_tally_destroy(TAKE(counters->tally));
	return result;
}
