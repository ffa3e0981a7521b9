// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/compound.h"

#include <arpa/inet.h>

#include "compile/layout.h"
#include "lang/net_address.h"

static void write_ip4(struct writer *writer, const uint8_t *bytes)
{
	for (int i = 0; i < IP4_SIZE; i++) {
		if (i)
			write_char(writer, '.');
		write_unsigned(writer, bytes[i]);
	}
}

static void write_ip6(struct writer *writer, const void *bytes)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, bytes, text, sizeof(text));
	write_text(writer, text);
}

static void write_hex_digits(struct writer *writer, struct blob bytes, bool has_colons)
{
	for (size_t i = 0; i < bytes.size; i++) {
		uint8_t byte = bytes.bytes[i];

		if (i && has_colons)
			write_char(writer, ':');
		write_char(writer, "0123456789abcdef"[byte / 16]);
		write_char(writer, "0123456789abcdef"[byte % 16]);
	}
}

void format_ip4(struct formatter *out, uint32_t address)
{
	quote_if_json(out);
	write_ip4(&out->writer, (const uint8_t *)&address);
	quote_if_json(out);
}

/* An IPv6 address, a MAC address or plain bytes. */
static void format_digits(struct formatter *out, enum field_format format, struct blob value)
{
	quote_if_json(out);
	if (format == FIELD_IP6)
		write_ip6(&out->writer, value.bytes);
	else
		write_hex_digits(&out->writer, value, format == FIELD_MAC);
	quote_if_json(out);
}

/* As in ss and /proc/net/unix, each NUL of an abstract name is an @. */
static void format_unix_name(struct formatter *out, char *name, size_t size, bool is_bare)
{
	for (size_t i = 0; i < size; i++)
		if (!name[i])
			name[i] = '@';
	if (is_bare)
		write_escaped(&out->writer, ESCAPE_PLAIN, name, size);
	else
		format_string(out, (struct blob){ .bytes = name, .size = size });
}

/* False, with nothing written, if it has not the size of its family. */
static bool format_sockaddr(struct formatter *out, struct blob value, bool is_bare)
{
	struct writer *writer = &out->writer;
	union tapline_sockaddr address;

	if (value.size < sizeof(address.family) || value.size > sizeof(address.local))
		return false;
	memcpy(&address, value.bytes, value.size);
	if (address.family == TAPLINE_FAMILY_UNIX) {
		format_unix_name(out, address.local.name, value.size - sizeof(address.family),
				 is_bare);
		return true;
	}
	if ((address.family == TAPLINE_FAMILY_INET && value.size < sizeof(address.inet)) ||
	    (address.family == TAPLINE_FAMILY_INET6 && value.size < sizeof(address.inet6)))
		return false;
	quote_if_json(out);
	if (address.family == TAPLINE_FAMILY_INET) {
		write_ip4(writer, address.inet.address);
		write_char(writer, ':');
		write_unsigned(writer, ntohs(address.inet.port));
	} else if (address.family == TAPLINE_FAMILY_INET6) {
		write_char(writer, '[');
		write_ip6(writer, address.inet6.address);
		WRITE_LITERAL(writer, "]:");
		write_unsigned(writer, ntohs(address.inet6.port));
	} else {
		WRITE_LITERAL(writer, "family:");
		write_unsigned(writer, address.family);
	}
	quote_if_json(out);
	return true;
}

static void format_list(struct formatter *out, struct blob list)
{
	struct blob element;

	write_char(&out->writer, out->json ? '[' : '{');
	while (list_take(&list, &element)) {
		format_string(out, element);
		if (list.size)
			write_char(&out->writer, ',');
	}
	write_char(&out->writer, out->json ? ']' : '}');
}

static void format_struct(struct formatter *out, const struct field *field, const char *bytes);

static void format_member_element(struct formatter *out, const struct field *member,
				  const char *bytes)
{
	/* A packed bitfield can lie across nine bytes. */
	unsigned __int128 word = 0;

	if (member->format == FIELD_STRUCT) {
		format_struct(out, member, bytes);
	} else if (member->format == FIELD_STRING) {
		format_string(out, (struct blob){ .bytes = bytes,
						  .size = strnlen(bytes, member->extent) });
	} else if (member->format == FIELD_BYTES) {
		format_digits(out, FIELD_BYTES,
			      (struct blob){ .bytes = bytes, .size = member->extent });
	} else {
		memcpy(&word, bytes, member->extent);
		format_word(out, member,
			    extend_bits(word >> member->bit_offset,
					member->bit_count ?: 8U * member->size,
					field_is_signed(member)));
	}
}

static void format_member(struct formatter *out, const struct field *member, const char *bytes)
{
	quote_if_json(out);
	format_bare(out, member->label);
	quote_if_json(out);
	write_char(&out->writer, out->json ? ':' : '=');
	if (member->is_array)
		write_char(&out->writer, out->json ? '[' : '{');
	for (size_t i = 0; i < member_element_count(member); i++) {
		if (i)
			write_char(&out->writer, ',');
		format_member_element(out, member, bytes + member->offset + i * member->extent);
	}
	if (member->is_array)
		write_char(&out->writer, out->json ? ']' : '}');
}

static void format_struct(struct formatter *out, const struct field *field, const char *bytes)
{
	write_char(&out->writer, '{');
	for (size_t i = 0; i < field->member_count; i++) {
		if (i)
			write_char(&out->writer, ',');
		format_member(out, &field->members[i], bytes);
	}
	write_char(&out->writer, '}');
}

/* False, with nothing written, if those bytes cannot be such a value. */
static bool format_if_sound(struct formatter *out, const struct field *field, struct blob value,
			    bool is_bare)
{
	if ((field->format == FIELD_STRUCT && value.size != field->extent) ||
	    (field->format == FIELD_IP6 && value.size != IP6_SIZE) ||
	    (field->format == FIELD_MAC && value.size != MAC_SIZE))
		return false;
	if (field->format == FIELD_SOCKADDR)
		return format_sockaddr(out, value, is_bare);
	if (field->format == FIELD_STRUCT)
		format_struct(out, field, value.bytes);
	else if (field->format == FIELD_LIST)
		format_list(out, value);
	else
		format_digits(out, field->format, value);
	return true;
}

void format_compound(struct formatter *out, const struct field *field, struct blob value,
		     bool is_bare)
{
	if (!format_if_sound(out, field, value, is_bare))
		format_string(out, (struct blob){ .fault = true });
	else if (value.cut && !out->json)
		WRITE_LITERAL(&out->writer, "...");
}
