// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/names.h"

#include <arpa/inet.h>
#include <sys/stat.h>

#include "lang/net_address.h"
#include "session/cgroups.h"
#include "util/digits.h"

static void add_bytes(struct value_name *name, const char *bytes, size_t size)
{
	name->is_too_long |= size >= sizeof(name->text) - name->length;
	if (name->is_too_long)
		return;
	memcpy(name->text + name->length, bytes, size);
	name->length += size;
}

static void add_text(struct value_name *name, const char *text)
{
	add_bytes(name, text, strlen(text));
}

static void add_decimal(struct value_name *name, uint64_t value)
{
	char digits[NUMBER_ROOM];

	add_bytes(name, digits, put_unsigned(digits, value) - digits);
}

static void add_hex(struct value_name *name, uint64_t value)
{
	char digits[NUMBER_ROOM];

	add_bytes(name, digits, put_hex(digits, value) - digits);
}

/* ---- Tables ---- */

/* As the kernel does, but for a name of no bits, which it would show beside any others. */
static bool add_flags(struct value_name *name, const struct meaning_part *part, uint64_t bits)
{
	const char *separator = "";

	for (size_t i = 0; bits && i < part->name_count; i++) {
		uint64_t flag = part->names[i].value;

		if (!flag || (bits & flag) != flag)
			continue;
		add_text(name, separator);
		add_text(name, part->names[i].name);
		separator = part->text;
		bits &= ~flag;
	}
	if (!bits)
		return true;
	/* The number again would say nothing. */
	if (!name->length)
		return false;
	add_text(name, separator);
	add_hex(name, bits);
	return true;
}

static bool add_choice(struct value_name *name, const struct meaning_part *part, uint64_t value)
{
	for (size_t i = 0; i < part->name_count; i++) {
		if (part->names[i].value == value) {
			add_text(name, part->names[i].name);
			return true;
		}
	}
	return false;
}

static bool add_part(struct value_name *name, const struct meaning_part *part, uint64_t value)
{
	switch (part->kind) {
	case PART_FLAGS:
		return add_flags(name, part, value >> part->shift & part->mask);
	case PART_CHOICE:
		return add_choice(name, part, value >> part->shift & part->mask);
	case PART_TEXT:
		break;
	}
	add_text(name, part->text);
	return true;
}

static bool add_parts(struct value_name *name, const struct meaning *meaning, uint64_t value)
{
	bool has_held = false;

	for (size_t i = 0; i < meaning->part_count; i++) {
		const struct meaning_part *part = &meaning->parts[i];

		if (part->test.is_else && has_held)
			continue;
		has_held = ((value & part->test.mask) == part->test.bits) != part->test.is_negated;
		if (has_held && !add_part(name, part, value))
			return false;
	}
	return true;
}

/* ---- Other numbers ---- */

static bool add_symbol(struct value_name *name, const struct namer *namer, enum meaning_kind kind,
		       uint64_t address)
{
	struct symbol_match match;
	bool is_found = namer->find && namer->find(namer->context, address, &match);

	/* Modules come and go, but only in the upper half of the address space. */
	name->may_change = is_found ? match.module != NULL : address >> 63;
	if (!is_found)
		return false;
	add_text(name, match.name);
	if (kind == MEANING_SYMBOL || (kind == MEANING_FUNCTION && match.offset)) {
		add_text(name, "+");
		add_hex(name, match.offset);
	}
	if (match.module) {
		add_text(name, " [");
		add_text(name, match.module);
		add_text(name, "]");
	}
	return true;
}

static bool add_device(struct value_name *name, uint64_t device)
{
	add_decimal(name, (uint32_t)device >> MINOR_BITS);
	add_text(name, ",");
	add_decimal(name, device % (1U << MINOR_BITS));
	return true;
}

static bool add_mode(struct value_name *name, uint64_t mode)
{
	static const char *const types[16] = {
		[S_IFIFO >> 12] = "S_IFIFO|",	[S_IFCHR >> 12] = "S_IFCHR|",
		[S_IFDIR >> 12] = "S_IFDIR|",	[S_IFBLK >> 12] = "S_IFBLK|",
		[S_IFREG >> 12] = "S_IFREG|",	[S_IFLNK >> 12] = "S_IFLNK|",
		[S_IFSOCK >> 12] = "S_IFSOCK|", [0] = "",
	};

	if (!mode || mode > UINT16_MAX || !types[mode >> 12])
		return false;
	add_text(name, types[mode >> 12]);
	add_text(name, "0");
	for (int shift = mode & 07000 ? 9 : 6; shift >= 0; shift -= 3)
		add_bytes(name, &"01234567"[mode >> shift & 7], 1);
	return true;
}

static bool add_if_known(struct value_name *name, const char *text)
{
	add_text(name, text ?: "");
	return text;
}

/* To three figures, in the units that filters take. It runs for every event, so not by printf. */
static bool add_duration(struct value_name *name, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	unsigned int dropped = 0, decimals;
	uint64_t scale = 1, figures = ns;
	char digits[NUMBER_ROOM];
	size_t length;

	while (figures >= 1000 && dropped < 9) {
		scale *= 10;
		dropped++;
		figures = ns / scale + (ns % scale >= scale / 2);
	}
	decimals = (3 - dropped % 3) % 3;
	length = put_unsigned(digits, figures) - digits;
	add_bytes(name, digits, length - decimals);
	if (decimals) {
		add_text(name, ".");
		add_bytes(name, digits + length - decimals, decimals);
	}
	add_text(name, units[(dropped + 2) / 3]);
	/* Hardly any value comes twice, so it would only push others out of the cache. */
	name->may_change = true;
	return true;
}

/* ---- Addresses ---- */

static bool add_ip4(struct value_name *name, const unsigned char *bytes)
{
	for (size_t i = 0; i < sizeof(struct in_addr); i++) {
		add_text(name, i ? "." : "");
		add_decimal(name, bytes[i]);
	}
	return true;
}

static bool add_ip6(struct value_name *name, const unsigned char *bytes)
{
	char text[INET6_ADDRSTRLEN];

	return add_if_known(name, inet_ntop(AF_INET6, bytes, text, sizeof(text)));
}

static bool add_mac(struct value_name *name, const unsigned char *bytes)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < MAC_SIZE; i++) {
		const char text[] = { ':', digits[bytes[i] >> 4], digits[bytes[i] & 15] };

		add_bytes(name, text + !i, sizeof(text) - !i);
	}
	return true;
}

static bool add_sockaddr(struct value_name *name, const unsigned char *bytes, size_t size)
{
	size_t ip4 = offsetof(struct sockaddr_in, sin_addr);
	size_t ip6 = offsetof(struct sockaddr_in6, sin6_addr);
	unsigned int family = size >= ip4 ? bytes[0] | bytes[1] << 8 : AF_UNSPEC;

	if (family == AF_INET && size >= ip4 + sizeof(struct in_addr)) {
		add_ip4(name, bytes + ip4);
	} else if (family == AF_INET6 && size >= ip6 + sizeof(struct in6_addr)) {
		add_text(name, "[");
		add_ip6(name, bytes + ip6);
		add_text(name, "]");
	} else {
		return false;
	}
	add_text(name, ":");
	add_decimal(name, bytes[2] << 8 | bytes[3]);
	return true;
}

static bool add_address(struct value_name *name, enum meaning_kind kind, const void *bytes,
			size_t size)
{
	if (kind == MEANING_IP4)
		return size >= sizeof(struct in_addr) && add_ip4(name, bytes);
	if (kind == MEANING_IP6)
		return size >= sizeof(struct in6_addr) && add_ip6(name, bytes);
	if (kind == MEANING_MAC)
		return size >= MAC_SIZE && add_mac(name, bytes);
	return kind == MEANING_SOCKADDR && add_sockaddr(name, bytes, size);
}

/* ---- Any value ---- */

static bool add_word(struct value_name *name, const struct namer *namer, const struct field *field,
		     uint64_t value)
{
	enum meaning_kind kind = field->meaning->kind;

	switch (kind) {
	case MEANING_FLAGS:
	case MEANING_CHOICE:
		return add_parts(name, field->meaning, value);
	case MEANING_SYMBOL:
	case MEANING_SYMBOL_NAME:
	case MEANING_FUNCTION:
		return add_symbol(name, namer, kind, value);
	case MEANING_DEVICE:
		return add_device(name, value);
	case MEANING_MODE:
		return add_mode(name, value);
	case MEANING_ERROR:
		return add_if_known(name, name_of_error(field, value));
	case MEANING_BIG_ENDIAN:
		add_decimal(name, __builtin_bswap64(value) >> (64 - 8 * field->size));
		return true;
	case MEANING_DURATION:
		return add_duration(name, value);
	case MEANING_CGROUP:
		return namer->cgroups &&
		       add_if_known(name, cgroup_paths_find(namer->cgroups, value));
	case MEANING_IP4:
	case MEANING_IP6:
	case MEANING_MAC:
	case MEANING_SOCKADDR:
		break;
	}
	return add_address(name, kind, &value, field->size);
}

static void begin_name(struct value_name *name)
{
	name->length = 0;
	name->may_change = name->is_too_long = false;
}

static bool end_name(struct value_name *name, bool is_known)
{
	if (!is_known || name->is_too_long)
		name->length = 0;
	name->text[name->length] = '\0';
	return name->length;
}

void name_duration(uint64_t ns, struct value_name *name)
{
	begin_name(name);
	end_name(name, add_duration(name, ns));
}

bool word_shows_error(const struct field *field, uint64_t word)
{
	return field->is_errno && name_of_error(field, word);
}

bool name_word(const struct namer *namer, const struct field *field, uint64_t word,
	       struct value_name *name)
{
	begin_name(name);
	if (word_shows_error(field, word))
		return end_name(name, add_if_known(name, name_of_error(field, word)));
	return end_name(name, add_word(name, namer, field, field_narrow(field, word)));
}

bool name_array(const struct field *field, struct blob array, struct value_name *name)
{
	begin_name(name);
	return end_name(name, !array.fault && add_address(name, field->meaning->kind, array.bytes,
							  array.size));
}

bool name_field(const struct namer *namer, const struct field *field,
		const struct tapline_record *record, size_t index, struct value_name *name)
{
	if (!field->meaning || tapline_record_has_fault(record, index))
		return false;
	if (field_is_ref(field))
		return name_array(field, record_blob(record, index), name);
	return name_word(namer, field, record->field[index], name);
}

void format_value_name(struct formatter *out, const struct value_name *name)
{
	if (out->json) {
		write_quoted(&out->writer, ESCAPE_JSON, name->text, name->length);
		return;
	}
	WRITE_LITERAL(&out->writer, " (");
	write_escaped(&out->writer, ESCAPE_QUOTED, name->text, name->length);
	write_char(&out->writer, ')');
}
