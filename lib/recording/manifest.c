// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/manifest.h"

#include <sys/utsname.h>
#include <time.h>

#include "compile/layout.h"
#include "kernel/types/elf_file.h"
#include "recording/meaning_lines.h"
#include "lang/net_address.h"
#include "util/cleanup.h"
#include "util/file.h"

#define FIRST_FLAG_CELL 5

static const char *const format_names[] = {
	[FIELD_UNSIGNED] = "unsigned", [FIELD_SIGNED] = "signed",
	[FIELD_HEX] = "hex",	       [FIELD_CHAR] = "char",
	[FIELD_ENUM] = "enum",	       [FIELD_SYMBOL] = "symbol",
	[FIELD_STRING] = "string",     [FIELD_STACK] = "stack",
	[FIELD_IP4] = "ip4",	       [FIELD_IP6] = "ip6",
	[FIELD_MAC] = "mac",	       [FIELD_SOCKADDR] = "sockaddr",
	[FIELD_BYTES] = "bytes",       [FIELD_STRUCT] = "struct",
	[FIELD_LIST] = "string", /* it is stored, and read back, as an array of them */
};

#define SPAN_SOURCE "span"

static const struct {
	const char *name;
	size_t offset;
} field_flags[] = {
	{ "signed", offsetof(struct field, is_signed) },
	{ "errno", offsetof(struct field, is_errno) },
	{ "array", offsetof(struct field, is_array) },
	{ "duration", offsetof(struct field, is_duration) },
	{ "implied", offsetof(struct field, is_implied) },
	{ "user", offsetof(struct field, is_user) },
};

struct manifest_parser {
	struct manifest *manifest;
	struct tapline_probe *probe; /* the latest */
	size_t member_count; /* of the latest field */
	bool has_ended;
};

void manifest_release(struct manifest *manifest)
{
	for (size_t i = 0; manifest->owns_probes && i < manifest->probe_count; i++) {
		struct tapline_probe *probe = (struct tapline_probe *)manifest->probes[i].probe;

		if (manifest->probes[i].implied_at != NO_FIELD)
			probe->field_count++;
		probe_destroy(probe);
	}
	free(manifest->probes);
	free(manifest->facts);
	arena_release(&manifest->strings);
}

static int add_fact(struct manifest *manifest, const char *key, const char *value)
{
	struct fact *fact = APPEND(manifest->facts, manifest->fact_count);

	if (!fact)
		return -ENOMEM;
	fact->key = arena_copy(&manifest->strings, key);
	fact->value = arena_copy(&manifest->strings, value);
	return manifest->strings.is_exhausted ? -ENOMEM : 0;
}

int manifest_describe_machine(struct manifest *manifest)
{
	struct first_line boot = first_line("/proc/sys/kernel/random/boot_id");
	char build[BUILD_ID_TEXT_MAX], date[32];
	time_t seconds = (time_t)(manifest->wall_start / NS_PER_SECOND);
	struct build_id id = running_build_id();
	struct utsname system = { 0 };
	const struct fact facts[] = {
		{ "hostname", system.nodename },
		{ "kernel_release", system.release },
		{ "kernel_version", system.version },
		{ "kernel_build_id", build_id_text(&id, build) },
		{ "machine", system.machine },
		{ "boot_id", boot.text },
		{ "date", date },
		{ "tapline_version", TAPLINE_VERSION },
	};
	struct tm parts;
	int result = 0;

	uname(&system);
	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&seconds, &parts));
	for (size_t i = 0; !result && i < ARRAY_SIZE(facts); i++)
		result = add_fact(manifest, facts[i].key, facts[i].value);
	return result;
}

static void write_enumerators(struct table_writer *table, const struct field *field)
{
	for (size_t i = 0; i < field->enumerator_count; i++) {
		table_begin(table, "enumerator");
		table_text(table, field->enumerators[i].name);
		table_number(table, field->enumerators[i].value);
		table_end(table);
	}
}

static void write_members(struct table_writer *table, const struct field *field, size_t depth)
{
	for (size_t i = 0; i < field->member_count; i++) {
		const struct field *member = &field->members[i];
		const uint64_t numbers[] = {
			depth,	      member->offset,	  member->extent,    member->count,
			member->size, member->bit_offset, member->bit_count, member->is_signed
		};

		table_begin(table, "member");
		table_text(table, member->label);
		table_text(table, format_names[member->format]);
		for (size_t n = 0; n < ARRAY_SIZE(numbers); n++)
			table_number(table, numbers[n]);
		table_end(table);
		write_enumerators(table, member);
		write_members(table, member, depth + 1);
	}
}

static void write_field(struct table_writer *table, const struct field *field)
{
	table_begin(table, "field");
	table_text(table, field->label);
	table_text(table, field->type_name);
	table_text(table, format_names[field->format]);
	table_number(table, field->size);
	for (size_t i = 0; i < ARRAY_SIZE(field_flags); i++)
		if (*((const bool *)field + field_flags[i].offset))
			table_text(table, field_flags[i].name);
	table_end(table);
	write_enumerators(table, field);
	if (field->format == FIELD_STRUCT) {
		table_begin(table, "struct");
		table_number(table, field->extent);
		table_end(table);
		write_members(table, field, 1);
	}
	meaning_write_lines(table, field->meaning);
}

static void write_probe(struct table_writer *table, const struct listed_probe *listed)
{
	const struct tapline_probe *probe = listed->probe;

	table_begin(table, "probe");
	table_text(table, probe->name);
	table_text(table, probe_line(probe));
	table_text(table, probe->is_span ? SPAN_SOURCE : source_names[probe->plan->source]);
	table_text(table, probe->symbol);
	table_text(table, probe->module);
	table_text(table, listed->is_trigger ? "trigger" : probe->is_evidence ? "evidence" : "");
	table_end(table);
	for (size_t i = 0; i < probe->field_count; i++)
		write_field(table, &probe->fields[i]);
}

int manifest_version(const struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->probe_count; i++) {
		const struct tapline_probe *probe = manifest->probes[i].probe;

		if (probe->plan->source > TAPLINE_SOURCE_WAIT || probe->user_stacks)
			return FORMAT_VERSION;
	}
	return FORMAT_VERSION_WITHOUT_PROGRAMS;
}

static int write_lines(FILE *stream, void *context)
{
	struct table_writer table = { stream, TABLE_SEED };
	struct manifest *manifest = context;

	table_begin(&table, FORMAT_NAME);
	table_number(&table, manifest_version(manifest));
	table_end(&table);
	table_begin(&table, "run");
	table_number(&table, manifest->start);
	table_number(&table, manifest->wall_start);
	table_number(&table, manifest->ring_size);
	table_end(&table);
	for (size_t i = 0; i < manifest->fact_count; i++) {
		table_begin(&table, "fact");
		table_text(&table, manifest->facts[i].key);
		table_text(&table, manifest->facts[i].value);
		table_end(&table);
	}
	for (size_t i = 0; i < manifest->probe_count; i++)
		write_probe(&table, &manifest->probes[i]);
	table_begin(&table, "end");
	table_end(&table);
	manifest->seed = table.checksum;
	return 0;
}

int manifest_write(struct manifest *manifest, const struct directory *directory,
		   struct tapline_error **error)
{
	return directory_put_file(directory, MANIFEST_FILE, write_lines, manifest, error);
}

/* Returns @count if it is not there. */
static size_t find_name(const char *const *names, size_t count, const char *name)
{
	size_t index = 0;

	while (index < count && strcmp(names[index], name) != 0)
		index++;
	return index;
}

static int read_probe(struct manifest_parser *parser, const char *const *cells)
{
	bool is_span = !strcmp(cells[3], SPAN_SOURCE);
	size_t source = is_span ? 0 : find_name(source_names, ARRAY_SIZE(source_names), cells[3]);
	struct manifest *manifest = parser->manifest;
	struct listed_probe *listed;
	struct tapline_probe *probe;

	if (!strchr(cells[1], '/') || source == ARRAY_SIZE(source_names))
		return -EBADMSG;
	listed = APPEND(manifest->probes, manifest->probe_count);
	if (!listed)
		return -ENOMEM;
	probe = calloc(1, sizeof(*probe));
	*listed = (struct listed_probe){ probe, !strcmp(cells[6], "trigger"), NO_FIELD };
	if (!probe)
		return -ENOMEM;
	parser->probe = probe;
	probe->name = strdup(cells[1]);
	probe->text = strdup(cells[2]);
	probe->origin.text = strdup(cells[2]);
	probe->symbol = strdup(cells[4]);
	probe->module = *cells[5] ? strdup(cells[5]) : NULL;
	/* A plan that does nothing, whose data is one empty string. */
	probe->plan = calloc(1, sizeof(*probe->plan) + 1);
	if (!probe->name || !probe->text || !probe->origin.text || !probe->symbol || !probe->plan ||
	    (*cells[5] && !probe->module))
		return -ENOMEM;
	*probe->plan = (struct tapline_plan){ .source = source, .data_size = 1 };
	probe->event = strchr(probe->name, '/') + 1;
	probe->is_span = is_span;
	probe->is_evidence = !strcmp(cells[6], "evidence");
	return is_span ? 0 : probe_make_title(probe);
}

static bool field_is_valid(const struct field *field, uint64_t size)
{
	if (field->is_duration && (field_is_ref(field) || size != sizeof(uint64_t)))
		return false;
	if ((field->is_implied && !field->is_duration) ||
	    (field->is_user && field->format != FIELD_STACK))
		return false;
	if (field_is_compound(field))
		return size == 1 && field->is_array;
	if (field->format == FIELD_IP4)
		return size == IP4_SIZE && !field->is_array;
	if (field->format == FIELD_STACK)
		return size == sizeof(uint64_t) && !field->is_array;
	return field->format == FIELD_STRING || size == 1 || size == 2 || size == 4 || size == 8;
}

static int read_field(struct tapline_probe *probe, const char *const *cells)
{
	size_t format = find_name(format_names, ARRAY_SIZE(format_names), cells[3]);
	struct field *field;
	uint64_t size;

	if (!probe || probe->field_count == TAPLINE_MAX_FIELDS ||
	    format == ARRAY_SIZE(format_names) || !table_parse_number(cells[4], &size))
		return -EBADMSG;
	field = APPEND(probe->fields, probe->field_count);
	if (!field)
		return -ENOMEM;
	field->label = strdup(cells[1]);
	field->type_name = strdup(cells[2]);
	field->location = strdup("");
	field->format = format;
	field->size = size;
	for (size_t cell = FIRST_FLAG_CELL; cell < TABLE_CELLS_MAX; cell++)
		for (size_t i = 0; i < ARRAY_SIZE(field_flags); i++)
			if (!strcmp(cells[cell], field_flags[i].name))
				*((bool *)field + field_flags[i].offset) = true;
	if (!field->label || !field->type_name || !field->location)
		return -ENOMEM;
	/* Only the program's stack can follow the kernel's. */
	if (field > probe->fields && field[-1].format == FIELD_STACK &&
	    (field[-1].is_user || !field->is_user))
		return -EBADMSG;
	return field_is_valid(field, size) ? 0 : -EBADMSG;
}

/* NULL if the latest probe has none yet. */
static struct field *latest_field(const struct manifest_parser *parser)
{
	struct tapline_probe *probe = parser->probe;

	return probe && probe->field_count ? &probe->fields[probe->field_count - 1] : NULL;
}

static int read_struct(struct manifest_parser *parser, const char *const *cells)
{
	struct field *field = latest_field(parser);
	uint64_t extent;

	if (!field || field->format != FIELD_STRUCT || field->extent ||
	    !table_parse_number(cells[1], &extent) || extent > TAPLINE_RECORD_MAX)
		return -EBADMSG;
	field->extent = extent;
	parser->member_count = 0;
	return 0;
}

/* The latest member that lies @depth structs down in @field, or else the deepest. */
static struct field *latest_member(struct field *field, uint64_t *depth)
{
	for (; *depth && field->member_count; --*depth)
		field = &field->members[field->member_count - 1];
	return field;
}

static int read_member(struct manifest_parser *parser, const char *const *cells)
{
	enum {
		DEPTH,
		OFFSET,
		EXTENT,
		COUNT,
		SIZE,
		BIT_OFFSET,
		BIT_COUNT,
		IS_SIGNED,
		NUMBERS
	};
	size_t format = find_name(format_names, ARRAY_SIZE(format_names), cells[2]);
	struct field *parent = latest_field(parser), *member;
	uint64_t numbers[NUMBERS];

	for (size_t i = 0; i < NUMBERS; i++)
		if (!table_parse_number(cells[3 + i], &numbers[i]) ||
		    numbers[i] > (i < SIZE ? UINT16_MAX : UINT8_MAX))
			return -EBADMSG;
	if (!parent || --numbers[DEPTH] >= LAYOUT_MAX_DEPTH ||
	    ++parser->member_count > LAYOUT_MAX_MEMBERS || format == ARRAY_SIZE(format_names))
		return -EBADMSG;
	parent = latest_member(parent, &numbers[DEPTH]);
	member = APPEND(parent->members, parent->member_count);
	if (!member)
		return -ENOMEM;
	*member = (struct field){
		.label = strdup(cells[1]),
		.format = format,
		.offset = numbers[OFFSET],
		.extent = numbers[EXTENT],
		.is_array = numbers[COUNT],
		.count = numbers[COUNT],
		.size = numbers[SIZE],
		.bit_offset = numbers[BIT_OFFSET],
		.bit_count = numbers[BIT_COUNT],
		.is_signed = numbers[IS_SIGNED],
	};
	if (!member->label)
		return -ENOMEM;
	return !numbers[DEPTH] && layout_member_is_valid(parent, member) ? 0 : -EBADMSG;
}

static int read_enumerator(struct manifest_parser *parser, const char *const *cells)
{
	struct field *field = latest_field(parser);
	struct enumerator *enumerator;
	uint64_t value;

	if (!field || !table_parse_number(cells[2], &value))
		return -EBADMSG;
	field = latest_member(field, &(uint64_t){ LAYOUT_MAX_DEPTH });
	enumerator = APPEND(field->enumerators, field->enumerator_count);
	if (!enumerator)
		return -ENOMEM;
	*enumerator = (struct enumerator){ strdup(cells[1]), (int64_t)value };
	return enumerator->name ? 0 : -ENOMEM;
}

static int read_line(void *context, const struct table_line *line)
{
	struct manifest_parser *parser = context;
	struct manifest *manifest = parser->manifest;
	const char *const *cells = line->cells;

	manifest->seed = line->checksum;
	parser->has_ended = table_line_is(line, "end");
	if (table_line_is(line, "run"))
		return table_parse_number(cells[1], &manifest->start) &&
				       table_parse_number(cells[2], &manifest->wall_start) &&
				       table_parse_number(cells[3], &manifest->ring_size) ?
			       0 :
			       -EBADMSG;
	if (table_line_is(line, "fact"))
		return add_fact(manifest, cells[1], cells[2]);
	if (table_line_is(line, "probe"))
		return read_probe(parser, cells);
	if (table_line_is(line, "struct"))
		return read_struct(parser, cells);
	if (table_line_is(line, "member"))
		return read_member(parser, cells);
	if (table_line_is(line, "field"))
		return read_field(parser->probe, cells);
	if (table_line_is(line, "enumerator"))
		return read_enumerator(parser, cells);
	return meaning_read_line(parser->probe, line);
}

/* Fills in @duration_at and @implied_at, and moves an implied field to the end. */
static void find_duration(struct listed_probe *listed)
{
	struct tapline_probe *probe = (struct tapline_probe *)listed->probe;
	struct field *fields = probe->fields;
	struct field implied;
	size_t at = 0;

	while (at < probe->field_count && !fields[at].is_duration)
		at++;
	if (at == probe->field_count)
		return;
	probe->duration_at = at + 1;
	if (!fields[at].is_implied)
		return;
	implied = fields[at];
	listed->implied_at = at;
	probe->duration_at = probe->field_count--;
	memmove(fields + at, fields + at + 1, (probe->field_count - at) * sizeof(*fields));
	fields[probe->field_count] = implied;
}

/* Only the start of the first line is the same in every version. */
static int check_version(const struct directory *directory, struct tapline_error **error)
{
	AUTO_CLOSE int fd = directory_open_file(directory, MANIFEST_FILE);
	char start[64] = "";
	unsigned long version;

	if (fd < 0 && fd != -ENOENT && fd != -ENOTDIR)
		return error_system(error, fd, "cannot read %s/%s: %s", directory->path,
				    MANIFEST_FILE, strerror(-fd));
	if (fd < 0) {
		error_system(error, -EMEDIUMTYPE, "%s is not a tapline recording: it has no %s",
			     directory->path, MANIFEST_FILE);
		if (!faccessat(directory->fd, METADATA_FILE, F_OK, 0))
			error_add_line(error, "If it is a CTF trace, babeltrace2 may read it.");
		return -EMEDIUMTYPE;
	}
	if (read(fd, start, sizeof(start) - 1) < 0 ||
	    strncmp(start, FORMAT_NAME "\t", sizeof(FORMAT_NAME)) != 0)
		return error_system(error, -EBADMSG, "%s/%s is damaged, or not tapline's",
				    directory->path, MANIFEST_FILE);
	version = strtoul(start + sizeof(FORMAT_NAME), NULL, 10);
	if (version > FORMAT_VERSION)
		return error_system(error, -EPROTONOSUPPORT,
				    "%s is in version %lu of the format, and this tapline reads up "
				    "to version %d; use a newer one",
				    directory->path, version, FORMAT_VERSION);
	return 0;
}

int manifest_read(struct manifest *manifest, const struct directory *directory,
		  struct tapline_error **error)
{
	struct manifest_parser parser = { .manifest = manifest };
	int result = check_version(directory, error);

	if (result)
		return result;
	manifest->owns_probes = true;
	result = table_read(directory, MANIFEST_FILE, false, read_line, &parser);
	if (result == -EBADMSG || (!result && !parser.has_ended)) {
		error_system(error, -EBADMSG, "%s/%s is damaged, so the events cannot be decoded",
			     directory->path, MANIFEST_FILE);
		error_add_line(error, "babeltrace2 does not need that file, and may read them.");
		return -EBADMSG;
	}
	if (result)
		return error_system(error, result, "cannot read %s/%s: %s", directory->path,
				    MANIFEST_FILE, strerror(-result));
	for (size_t i = 0; i < manifest->probe_count; i++)
		find_duration(&manifest->probes[i]);
	return 0;
}
