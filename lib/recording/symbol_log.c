// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/symbol_log.h"

#include <search.h>

#include "util/cleanup.h"
#include "util/order.h"

/* A module's symbol is logged again once its address has been given up. */
struct known_symbol {
	uint64_t start;
	uint64_t earliest;
};

void symbol_log_begin_round(struct symbol_log *log, uint64_t since)
{
	if (!log->namer.find)
		return;
	log->since = since;
	memset(log->recent, 0, sizeof(log->recent));
}

static int open_log(struct symbol_log *log)
{
	int fd = directory_create_file(log->directory, SYMBOLS_FILE);

	if (fd < 0)
		return fd;
	log->table = (struct table_writer){ fdopen(fd, "w"), TABLE_SEED };
	if (!log->table.stream)
		close(fd);
	return log->table.stream ? 0 : -ENOMEM;
}

static int append_symbol(struct symbol_log *log, const struct logged_symbol *symbol)
{
	struct logged_symbol *slot = APPEND(log->symbols, log->count);
	int result = log->table.stream ? 0 : open_log(log);

	if (!slot)
		return -ENOMEM;
	*slot = *symbol;
	if (result)
		return result;
	table_begin(&log->table, "symbol");
	table_number(&log->table, symbol->start);
	table_number(&log->table, symbol->size);
	table_number(&log->table, symbol->since);
	table_text(&log->table, symbol->name);
	table_text(&log->table, symbol->module);
	table_number(&log->table, symbol->earliest);
	table_end(&log->table);
	return fflush(log->table.stream) ? -errno : 0;
}

static int append_vacancies(struct symbol_log *log)
{
	const struct vacancies *vacancies = &log->live.vacancies;
	int result;

	if (log->vacancies_written == vacancies->count)
		return 0;
	result = log->table.stream ? 0 : open_log(log);
	if (result)
		return result;
	while (log->vacancies_written < vacancies->count) {
		const struct vacancy *vacancy = &vacancies->items[log->vacancies_written++];

		table_begin(&log->table, "vacated");
		table_number(&log->table, vacancy->start);
		table_number(&log->table, vacancy->size);
		table_number(&log->table, vacancy->time);
		table_end(&log->table);
	}
	return fflush(log->table.stream) ? -errno : 0;
}

/* Returns 1 if it is new, 0 if not, or -ENOMEM. */
static int remember(struct symbol_log *log, struct known_symbol symbol)
{
	struct known_symbol **found = tfind(&symbol, &log->known, compare_u64);
	struct known_symbol *copy;

	if (found && (*found)->earliest == symbol.earliest)
		return 0;
	copy = found ? *found : malloc(sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	*copy = symbol;
	if (found || tsearch(copy, &log->known, compare_u64))
		return 1;
	free(copy);
	return -ENOMEM;
}

static int note_symbol(struct symbol_log *log, uint64_t start, const struct symbol_match *match)
{
	uint64_t earliest = log->live.named_since;
	int result = remember(log, (struct known_symbol){ start, earliest });

	if (result <= 0)
		return result;
	return append_symbol(log, &(struct logged_symbol){
					  .start = start,
					  .size = match->size,
					  .since = earliest > log->since ? earliest : log->since,
					  .earliest = earliest,
					  .name = match->name,
					  .module = match->module,
				  });
}

static int append_line(struct symbol_log *log, struct line_key key, struct source_frames frames)
{
	int result = log->table.stream ? 0 : open_log(log);

	for (size_t i = 0; !result && i < frames.count; i++) {
		table_begin(&log->table, "line");
		table_number(&log->table, key.address);
		table_number(&log->table, key.since);
		table_text(&log->table, key.may_be_probe ? "first" : "return");
		table_text(&log->table, frames.items[i].function);
		table_text(&log->table, frames.items[i].file);
		table_number(&log->table, frames.items[i].line);
		table_end(&log->table);
	}
	return result ?: fflush(log->table.stream) ? -errno : 0;
}

static int note_line(struct symbol_log *log, uint64_t address, bool may_be_probe)
{
	struct source_frames frames = log->namer.locate(log->namer.context, address, may_be_probe);
	struct line_key key = { address, log->live.named_since, may_be_probe };

	if (!frames.count || line_table_find(&log->logged_lines, key))
		return 0;
	return line_table_add(&log->logged_lines, key) ? append_line(log, key, frames) : -ENOMEM;
}

static int note_name(struct symbol_log *log, uint64_t address)
{
	struct recent_address *recent = &log->recent[address % RECENT_ADDRESSES];
	struct symbol_match match;
	bool found;
	int result;

	if (recent->address == address && log->live.to < recent->until)
		return 0;
	found = log->namer.find(log->namer.context, address, &match);
	recent->address = address;
	recent->until = live_namer_holds_until(&log->live, found ? &match : NULL, log->since);
	result = append_vacancies(log);
	return result || !found ? result : note_symbol(log, address - match.offset, &match);
}

static int note_address(struct symbol_log *log, const struct field *field, uint64_t address,
			bool is_first)
{
	int result = note_name(log, address);

	if (result || !log->namer.shows_lines || !field_has_addresses(field))
		return result;
	return note_line(log, address, is_first || field->format != FIELD_STACK);
}

static int note_field(struct symbol_log *log, const struct field *field,
		      const struct tapline_record *record, size_t index)
{
	struct blob addresses;
	int result = 0;

	if (!field_is_ref(field))
		return note_address(log, field, field_narrow(field, record->field[index]), true);
	addresses = record_blob(record, index);
	if (addresses.fault)
		return 0;
	for (size_t at = 0; !result && at + field->size <= addresses.size; at += field->size) {
		uint64_t address = 0;

		memcpy(&address, addresses.bytes + at, field->size);
		result = note_address(log, field, address, !at);
	}
	return result;
}

static int note_cgroup(struct symbol_log *log, uint64_t id)
{
	const char *path = cgroup_paths_find(&log->cgroups, id);
	int result = path ? cgroup_paths_add(&log->logged_cgroups, id, path) : 0;

	if (result <= 0)
		return result;
	result = log->table.stream ? 0 : open_log(log);
	if (result)
		return result;
	table_begin(&log->table, "cgroup");
	table_number(&log->table, id);
	table_text(&log->table, path);
	table_end(&log->table);
	return fflush(log->table.stream) ? -errno : 0;
}

int symbol_log_note(struct symbol_log *log, const struct tapline_probe *probe,
		    const struct tapline_record *record, uint64_t time)
{
	int result = 0;

	log->live.from = log->live.to = time;
	for (size_t i = 0; !result && i < probe->field_count; i++) {
		const struct field *field = &probe->fields[i];

		if (log->namer.find && field_needs_symbols(field))
			result = note_field(log, field, record, i);
		else if (meaning_is(field->meaning, MEANING_CGROUP) &&
			 !tapline_record_has_fault(record, i))
			result = note_cgroup(log, record->field[i]);
	}
	return result;
}

void symbol_log_close(struct symbol_log *log)
{
	close_stream(&log->table.stream);
	tdestroy(log->known, free);
	free(log->symbols);
	line_table_release(&log->logged_lines);
	cgroup_paths_release(&log->cgroups);
	cgroup_paths_release(&log->logged_cgroups);
	live_namer_release(&log->live);
}

static int read_vacancy(struct symbol_index *index, const struct table_line *line)
{
	struct vacancy vacancy;

	if (!table_parse_number(line->cells[1], &vacancy.start) ||
	    !table_parse_number(line->cells[2], &vacancy.size) ||
	    !table_parse_number(line->cells[3], &vacancy.time))
		return -EBADMSG;
	return vacancies_add(&index->vacancies, vacancy);
}

static int read_cgroup(struct symbol_index *index, const struct table_line *line)
{
	uint64_t id;

	if (!table_parse_number(line->cells[1], &id))
		return -EBADMSG;
	return cgroup_paths_add(&index->cgroups, id, line->cells[2]) < 0 ? -ENOMEM : 0;
}

/* Each adds the next frame of its address. */
static int read_line(struct symbol_index *index, const struct table_line *line)
{
	struct line_key key = { .may_be_probe = !strcmp(line->cells[3], "first") };
	struct source_frames *frames;
	struct source_frame *items;
	uint64_t number;

	if (!table_parse_number(line->cells[1], &key.address) ||
	    !table_parse_number(line->cells[2], &key.since) ||
	    !table_parse_number(line->cells[6], &number) || number > UINT32_MAX)
		return -EBADMSG;
	frames = line_table_find(&index->lines, key) ?: line_table_add(&index->lines, key);
	if (frames && frames->count == SOURCE_FRAMES_MAX)
		return -EBADMSG;
	items = frames ? arena_allocate(&index->names, frames->count + 1, sizeof(*items)) : NULL;
	if (!items)
		return -ENOMEM;
	for (size_t i = 0; i < frames->count; i++)
		items[i] = frames->items[i];
	items[frames->count++] = (struct source_frame){ arena_copy(&index->names, line->cells[4]),
							arena_copy(&index->names, line->cells[5]),
							number };
	frames->items = items;
	return index->names.is_exhausted ? -ENOMEM : 0;
}

static int read_symbol(void *context, const struct table_line *line)
{
	struct symbol_index *index = context;
	struct logged_symbol symbol = { 0 }, *slot;

	if (table_line_is(line, "vacated"))
		return read_vacancy(index, line);
	if (table_line_is(line, "cgroup"))
		return read_cgroup(index, line);
	if (table_line_is(line, "line"))
		return read_line(index, line);
	if (!table_line_is(line, "symbol"))
		return 0;
	if (*line->cells[6] && !table_parse_number(line->cells[6], &symbol.earliest))
		return -EBADMSG;
	if (!table_parse_number(line->cells[1], &symbol.start) ||
	    !table_parse_number(line->cells[2], &symbol.size) ||
	    !table_parse_number(line->cells[3], &symbol.since))
		return -EBADMSG;
	symbol.name = arena_copy(&index->names, line->cells[4]);
	symbol.module = *line->cells[5] ? arena_copy(&index->names, line->cells[5]) : NULL;
	slot = index->names.is_exhausted ? NULL : APPEND(index->symbols, index->count);
	if (!slot)
		return -ENOMEM;
	*slot = symbol;
	return 0;
}

int symbol_index_read(struct symbol_index *index, const struct directory *directory,
		      bool is_finished)
{
	int result = table_read(directory, SYMBOLS_FILE, !is_finished, read_symbol, index);
	uint64_t reach = 0;

	if (index->count)
		qsort(index->symbols, index->count, sizeof(*index->symbols), compare_u64);
	for (size_t i = 0; i < index->count; i++) {
		struct logged_symbol *symbol = &index->symbols[i];

		if (symbol->start + symbol->size > reach)
			reach = symbol->start + symbol->size;
		symbol->reach = reach;
	}
	return result == -ENOENT ? 0 : result;
}

/* The latest that was there by @now, or failing that, the first to come. */
static bool is_better(const struct logged_symbol *one, const struct logged_symbol *other,
		      uint64_t now)
{
	return other->since > now ? one->since < other->since :
				    one->since > other->since && one->since <= now;
}

static bool was_vacated(const struct symbol_index *index, uint64_t address, uint64_t after)
{
	return vacancies_around(&index->vacancies, address, index->now).last_before > after;
}

static bool was_there(const struct symbol_index *index, const struct logged_symbol *symbol,
		      uint64_t address)
{
	return !symbol->module ||
	       (symbol->earliest <= index->now && !was_vacated(index, address, symbol->earliest) &&
		!was_vacated(index, symbol->start, symbol->earliest));
}

static const struct logged_symbol *symbol_at(const struct symbol_index *index, uint64_t address)
{
	size_t past = PARTITION_POINT(i, index->count, index->symbols[i].start <= address);
	const struct logged_symbol *best = NULL;

	for (; past && index->symbols[past - 1].reach > address; past--) {
		const struct logged_symbol *symbol = &index->symbols[past - 1];

		if (address - symbol->start < symbol->size &&
		    (!best || is_better(symbol, best, index->now)) &&
		    was_there(index, symbol, address))
			best = symbol;
	}
	return best;
}

static bool find(void *context, uint64_t address, struct symbol_match *match)
{
	const struct logged_symbol *best = symbol_at(context, address);

	if (best)
		*match = (struct symbol_match){ .name = best->name,
						.module = best->module,
						.offset = address - best->start,
						.size = best->size };
	return best;
}

static struct source_frames locate(void *context, uint64_t address, bool may_be_probe)
{
	const struct symbol_index *index = context;
	const struct logged_symbol *symbol = symbol_at(index, address);
	const struct source_frames *frames = NULL;

	if (symbol)
		frames = line_table_find(&index->lines,
					 (struct line_key){ address, symbol->earliest,
							    may_be_probe });
	return frames ? *frames : (struct source_frames){};
}

struct namer symbol_index_namer(struct symbol_index *index)
{
	return (struct namer){ find, index, &index->cgroups, locate, index->lines.tree };
}

void symbol_index_release(struct symbol_index *index)
{
	arena_release(&index->names);
	free(index->symbols);
	line_table_release(&index->lines);
	cgroup_paths_release(&index->cgroups);
	free(index->vacancies.items);
}
