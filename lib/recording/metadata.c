// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/metadata.h"

#include <inttypes.h>

#include "compile/layout.h"
#include "util/cleanup.h"
#include "util/units.h"

#define IDENTIFIER_MAX 128
#define IDENTIFIER_STEM_MAX 96

static const char basic_types[] =
	"/* CTF 1.8 */\n\n"
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
	"typealias enum : uint8_t { whole, cut, unreadable } := mark_t;\n\n"
	"trace {\n"
	"\tmajor = 1;\n"
	"\tminor = 8;\n"
	"\tbyte_order = le;\n"
	"\tpacket.header := struct {\n"
	"\t\tuint32_t magic;\n"
	"\t\tuint32_t stream_id;\n"
	"\t\tuint32_t stream_instance_id;\n"
	"\t};\n"
	"};\n\n";

/* What struct stored_packet has after its CPU, and the first word of an event. */
static const char stream_layout[] =
	"\t\tuint32_t content_size;\n"
	"\t\tuint32_t packet_size;\n"
	"\t\tinteger { size = 64; align = 8; map = clock.monotonic.value; } timestamp_begin;\n"
	"\t\tinteger { size = 64; align = 8; map = clock.monotonic.value; } timestamp_end;\n"
	"\t\tuint64_t events_discarded;\n"
	"\t\tuint64_t packet_seq_num;\n"
	"\t};\n"
	"\tevent.header := struct {\n"
	"\t\tinteger { size = 24; align = 8; } id;\n"
	"\t\tinteger { size = 40; align = 8; map = clock.monotonic.value; } timestamp;\n"
	"\t};\n";

static const char task_context[] = "\tevent.context := struct {\n"
				   "\t\tuint32_t _pid;\n"
				   "\t\tuint32_t _tid;\n"
				   "\t\tstring _comm;\n"
				   "\t};\n";

static const char notice_class[] = "event {\n"
				   "\tname = \"tapline/notice\";\n"
				   "\tid = 0;\n"
				   "\tstream_id = 1;\n"
				   "\tfields := struct {\n"
				   "\t\tstring _message;\n"
				   "\t\tstring _module;\n"
				   "\t\tstring _state;\n"
				   "\t\tuint32_t _probes;\n"
				   "\t\tuint32_t _snapshot;\n"
				   "\t};\n"
				   "};\n";

struct description {
	const struct manifest *manifest;
	const struct symbol_log *log;
	FILE *out;
	/* Taken in the event being described: one for each field, and one for each length. */
	char identifiers[2 * TAPLINE_MAX_FIELDS][IDENTIFIER_MAX];
	size_t identifier_count;
};

static void print_unquoted(const char *text, FILE *out)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc('\\', out);
		putc(*text >= ' ' && *text <= '~' ? *text : '?', out);
	}
}

static void print_setting(const char *key, const char *value, FILE *out)
{
	fprintf(out, "\t%s = \"", key);
	print_unquoted(value, out);
	fputs("\";\n", out);
}

static void print_environment(const struct manifest *manifest, FILE *out)
{
	fprintf(out,
		"env {\n\tdomain = \"kernel\";\n\ttracer_name = \"tapline\";\n"
		"\ttapline_format = %d;\n",
		manifest_version(manifest));
	for (size_t i = 0; i < manifest->fact_count; i++)
		print_setting(manifest->facts[i].key, manifest->facts[i].value, out);
	fputs("};\n\n", out);
}

static void print_clock(const struct manifest *manifest, FILE *out)
{
	uint64_t offset = manifest->wall_start > manifest->start ?
				  manifest->wall_start - manifest->start :
				  0;

	fprintf(out,
		"clock {\n\tname = monotonic;\n\tfreq = 1000000000;\n\tabsolute = true;\n"
		"\toffset_s = %" PRIu64 ";\n\toffset = %" PRIu64 ";\n};\n\n",
		offset / NS_PER_SECOND, offset % NS_PER_SECOND);
}

/* An enum whose ranges are the symbols lets any CTF reader name the frames of a stack. */
static void print_address_type(const struct symbol_log *log, FILE *out)
{
	fprintf(out, "typealias %sinteger { size = 64; align = 8; base = 16; }",
		log->count ? "enum : " : "");
	for (size_t i = 0; i < log->count; i++) {
		const struct logged_symbol *symbol = &log->symbols[i];

		fputs(i ? ",\n\t\"" : " {\n\t\"", out);
		print_unquoted(symbol->name, out);
		if (symbol->module) {
			fputs(" [", out);
			print_unquoted(symbol->module, out);
			putc(']', out);
		}
		fprintf(out, "\" = %#" PRIx64 " ... %#" PRIx64, symbol->start,
			symbol->start + symbol->size - 1);
	}
	fputs(log->count ? "\n} := address_t;\n\n" : " := address_t;\n\n", out);
}

static void print_streams(FILE *out)
{
	for (enum stream_class id = CLASS_RING; id <= CLASS_ASIDE; id++)
		fprintf(out,
			"stream {\n\tid = %d;\n\tpacket.context := struct {\n\t\t%s cpu_id;\n%s%s};\n\n",
			id, id == CLASS_RING ? "uint32_t" : "integer { size = 32; signed = true; }",
			stream_layout, id == CLASS_RING ? task_context : "");
}

static bool is_taken(const struct description *description, const char *identifier)
{
	for (size_t i = 0; i < description->identifier_count; i++)
		if (!strcmp(description->identifiers[i], identifier))
			return true;
	return false;
}

static bool is_word_character(char byte)
{
	return byte == '_' || (byte >= '0' && byte <= '9') ||
	       ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* "file->f_flags" becomes "_file_f_flags". Readers drop the first _, which guards against keywords. */
static const char *make_identifier(struct description *description, const char *label,
				   const char *suffix)
{
	char *identifier = description->identifiers[description->identifier_count];
	size_t length = 1;

	identifier[0] = '_';
	for (const char *at = label; *at && length < IDENTIFIER_STEM_MAX; at++) {
		if (!is_word_character(*at))
			continue;
		if (length > 1 && !is_word_character(at[-1]))
			identifier[length++] = '_';
		identifier[length++] = *at;
	}
	length += snprintf(identifier + length, IDENTIFIER_MAX - length, "%s%s",
			   length > 1 ? "" : "value", suffix);
	for (unsigned int n = 2; is_taken(description, identifier); n++)
		snprintf(identifier + length, IDENTIFIER_MAX - length, "_%u", n);
	description->identifier_count++;
	return identifier;
}

/* Of those that so many bits can hold. Returns how many, and prints only if given @out. */
static size_t print_enumerators(const struct field *field, unsigned int bits, FILE *out)
{
	size_t count = 0;

	for (size_t i = 0; i < field->enumerator_count; i++) {
		int64_t value = field->enumerators[i].value;

		if (extend_bits(value, bits, field_is_signed(field)) != (uint64_t)value)
			continue;
		if (out) {
			fputs(count ? ", \"" : " { \"", out);
			print_unquoted(field->enumerators[i].name, out);
			fprintf(out, field->is_signed ? "\" = %" PRId64 : "\" = %" PRIu64, value);
		}
		count++;
	}
	return count;
}

static void print_integer_type(const struct field *field, unsigned int bits, unsigned int alignment,
			       FILE *out)
{
	bool is_enum = field->format == FIELD_ENUM && print_enumerators(field, bits, NULL);
	bool is_hex = field_has_addresses(field) || field->format == FIELD_HEX ||
		      (field_is_compound(field) && field->format != FIELD_SOCKADDR);

	fprintf(out, "%sinteger { size = %u; align = %u; signed = %s; base = %d; }",
		is_enum ? "enum : " : "", bits, alignment,
		field_is_signed(field) ? "true" : "false", is_hex ? 16 : 10);
	if (is_enum) {
		print_enumerators(field, bits, out);
		fputs(" }", out);
	}
}

/* Readers drop the first _ of a name, so no member can be called what this is. */
static void print_padding(size_t from, size_t to, FILE *out)
{
	if ((to - from) % 8)
		fprintf(out, "integer { size = %zu; align = 1; } padding_bits_%zu; ",
			(to - from) % 8, from);
	if (to - from >= 8)
		fprintf(out, "integer { size = 8; align = 1; } padding_%zu[%zu]; ", from,
			(to - from) / 8);
}

static void print_members(const struct field *field, FILE *out);

static void print_member(const struct field *member, FILE *out)
{
	bool is_bytes = member->format == FIELD_STRING || member->format == FIELD_BYTES;

	if (member->format == FIELD_STRUCT) {
		fputs("struct { ", out);
		print_members(member, out);
		putc('}', out);
	} else if (member->format == FIELD_STRING) {
		fputs("integer { size = 8; align = 8; encoding = UTF8; }", out);
	} else {
		print_integer_type(member, member->bit_count ?: 8U * member->size,
				   member->bit_count ? 1 : 8, out);
	}
	fputs(" _", out);
	for (const char *at = member->label; *at; at++)
		putc(is_word_character(*at) ? *at : '_', out);
	if (member->is_array)
		fprintf(out, "[%u]", member->count);
	if (is_bytes)
		fprintf(out, "[%u]", member->extent);
	fputs("; ", out);
}

/* CTF has no unions, so a member that overlaps an earlier one is left out. */
static void print_members(const struct field *field, FILE *out)
{
	size_t end = 0; /* in bits */

	for (size_t i = 0; i < field->member_count; i++) {
		const struct field *member = &field->members[i];
		size_t start = 8U * member->offset + member->bit_offset;

		if (start < end)
			continue;
		print_padding(end, start, out);
		print_member(member, out);
		end = start +
		      (member->bit_count ?: 8 * member_element_count(member) * member->extent);
	}
	print_padding(end, (size_t)8 * field->extent, out);
}

static void print_scalar_type(const struct field *field, FILE *out)
{
	if (field->format == FIELD_STRING || field->format == FIELD_LIST) {
		fputs("string", out);
	} else if (field_has_addresses(field) && field->size == sizeof(uint64_t)) {
		fputs("address_t", out);
	} else if (field->format == FIELD_IP4) {
		fputs("struct { uint8_t bytes[4]; }", out);
	} else if (field->format == FIELD_STRUCT) {
		fputs("struct { uint16_t size; struct { ", out);
		print_members(field, out);
		fputs("} members; }", out);
	} else {
		print_integer_type(field, 8U * field->size, 8, out);
	}
}

static bool is_sequence(const struct field *field)
{
	return (field->is_array && field->format != FIELD_STRUCT) || field->format == FIELD_STACK;
}

#define MARKED_START "struct { mark_t mark; variant <mark> { "
#define MARKED_END "struct { } unreadable; } value; }"

static void print_marked_type(const struct field *field, FILE *out)
{
	static const char *const marks[] = { "whole", "cut" };

	fputs(MARKED_START, out);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (is_sequence(field))
			fputs("struct { uint16_t length; ", out);
		if (field_is_string_array(field) || field->format == FIELD_LIST)
			fputs(MARKED_START "string whole; string cut; " MARKED_END, out);
		else
			print_scalar_type(field, out);
		fprintf(out, "%s %s; ", is_sequence(field) ? " items[length]; }" : "", marks[i]);
	}
	fputs(MARKED_END, out);
}

static void print_field(struct description *description, const struct field *field,
			const char *name, bool has_marks)
{
	const char *length = NULL;
	FILE *out = description->out;

	if (is_sequence(field) && !has_marks) {
		length = make_identifier(description, name + 1, "_length");
		fprintf(out, "\t\tuint16_t %s;\n", length);
	}
	fputs("\t\t", out);
	(has_marks ? print_marked_type : print_scalar_type)(field, out);
	if (length)
		fprintf(out, " %s[%s];\n", name, length);
	else
		fprintf(out, " %s;\n", name);
}

static void print_event_class(struct description *description, size_t id)
{
	const struct tapline_probe *probe = description->manifest->probes[id / 2].probe;
	FILE *out = description->out;

	description->identifier_count = 0;
	for (size_t i = 0; i < probe->field_count; i++)
		make_identifier(description, probe->fields[i].label, "");
	fputs("\nevent {\n", out);
	print_setting("name", probe->name, out);
	fprintf(out, "\tid = %zu;\n\tstream_id = %d;\n\tfields := struct {\n", id, CLASS_RING);
	for (size_t i = 0; i < probe->field_count; i++)
		print_field(description, &probe->fields[i], description->identifiers[i], id % 2);
	fputs("\t};\n};\n", out);
}

static int print_all(FILE *out, void *context)
{
	struct description *description = context;

	description->out = out;
	fputs(basic_types, out);
	print_environment(description->manifest, out);
	print_clock(description->manifest, out);
	print_address_type(description->log, out);
	print_streams(out);
	fputs(notice_class, out);
	for (size_t id = 0; id < 2 * description->manifest->probe_count; id++)
		print_event_class(description, id);
	return 0;
}

int metadata_write(const struct manifest *manifest, const struct symbol_log *log,
		   const struct directory *directory, struct tapline_error **error)
{
	AUTO_FREE struct description *description = calloc(1, sizeof(*description));

	if (!description)
		return error_no_memory(error);
	description->manifest = manifest;
	description->log = log;
	return directory_put_file(directory, METADATA_FILE, print_all, description, error);
}

int metadata_check(const struct directory *directory)
{
	static const char start[] = "/* CTF 1.8 */\n", end[] = "\n};\n";
	int fd = directory_open_file(directory, METADATA_FILE);
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	ssize_t size;

	if (!stream) {
		if (fd < 0)
			return fd;
		close(fd);
		return -ENOMEM;
	}
	/* This stops at a NUL, and then the ending is wrong. */
	size = getdelim(&text, &capacity, '\0', stream);
	if (size < 0 && !feof(stream))
		return -errno;
	if (size < (ssize_t)strlen(start) || strncmp(text, start, strlen(start)) != 0)
		return -EBADMSG;
	return memcmp(text + size - strlen(end), end, strlen(end)) ? -EBADMSG : 0;
}
