// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/text_fields.h"

#include "util/cleanup.h"
#include "util/digits.h"
#include "util/hash.h"

#define SHORT_STRING 256
/* For a label and any value that takes a short way. */
#define FIELD_ROOM (SHORT_PIECE + SHORT_STRING + 2)

_Static_assert(sizeof(((struct cached_name *)0)->text) <= SHORT_STRING, "a name must have room");

void name_cache_clear(struct name_cache *cache)
{
	for (size_t i = 0; i < ARRAY_SIZE(cache->entries); i++)
		cache->entries[i].field = NULL;
}

static enum text_route route_of(const struct field *field)
{
	if (field->is_array)
		return TEXT_GENERAL;
	if (field->format == FIELD_STRING)
		return TEXT_STRING;
	if (field->meaning)
		return TEXT_NAMED;
	if (!field_is_number(field) || field->is_errno)
		return TEXT_GENERAL;
	if (field->format == FIELD_HEX)
		return TEXT_HEX;
	return field->format == FIELD_SIGNED ? TEXT_SIGNED : TEXT_UNSIGNED;
}

struct text_field text_field_of(const struct field *field, const char *label, size_t label_size)
{
	return (struct text_field){
		.route = label_size > SHORT_PIECE ? TEXT_GENERAL : route_of(field),
		.spare_bits = (64U - 8 * field->size) % 64,
		.label = label,
		.label_size = label_size,
		.field = field,
	};
}

static __attribute__((noinline)) void write_general(struct formatter *out,
						    const struct text_field *text,
						    const struct tapline_record *record,
						    size_t index)
{
	write_piece(&out->writer, text->label, text->label_size);
	format_named_field(out, text->field, record, index);
}

static uint64_t unsigned_value(const struct text_field *text, uint64_t word)
{
	return word << text->spare_bits >> text->spare_bits;
}

static struct cached_name *cache_entry(struct name_cache *cache, const struct field *field,
				       uint64_t value)
{
	uint64_t hash = (value + ((uintptr_t)field << 16)) * HASH_MULTIPLIER;

	return &cache->entries[hash >> (64 - NAME_CACHE_BITS)];
}

static __attribute__((noinline)) void write_and_cache(struct formatter *out,
						      struct name_cache *cache,
						      const struct text_field *text,
						      const struct tapline_record *record,
						      size_t index)
{
	uint64_t value = unsigned_value(text, record->field[index]);
	struct cached_name *entry = cache_entry(cache, text->field, value);
	const char *start;

	write_piece(&out->writer, text->label, text->label_size);
	/* With room for the longest name, the buffer is not written out before the copy below. */
	start = writer_reserve(&out->writer,
			       ESCAPE_GROWTH * sizeof(struct value_name) + FIELD_ROOM);
	if (!format_named_field(out, text->field, record, index) ||
	    (size_t)(out->writer.at - start) > sizeof(entry->text))
		return;
	entry->field = text->field;
	entry->value = value;
	entry->size = out->writer.at - start;
	memcpy(entry->text, start, entry->size);
}

/* ---- The short ways. Each returns the end of its text, or NULL if it does not apply ---- */

/* Most numbers of an event are short, and put_unsigned() takes as long for one digit as for eight. */
static __always_inline char *put_number(char *at, uint64_t value)
{
	unsigned int small = value, tens = small / 10;

	if (value >= 1000)
		return put_unsigned(at, value);
	if (small >= 100)
		*at++ = (char)('0' + small / 100);
	if (tens)
		*at++ = (char)('0' + tens % 10);
	*at = (char)('0' + small % 10);
	return at + 1;
}

static char *put_cached(char *at, struct name_cache *cache, const struct field *field,
			uint64_t value)
{
	const struct cached_name *entry = cache_entry(cache, field, value);

	if (entry->field != field || entry->value != value)
		return NULL;
	return (char *)memcpy(at, entry->text, sizeof(entry->text)) + entry->size;
}

static char *put_plain_string(char *at, const struct tapline_record *record, size_t index)
{
	struct tapline_ref ref = ref_at(&record->field[index]);
	const unsigned char *bytes;
	size_t length = 0;

	if (ref.flags & ~TAPLINE_REF_PADDED || !ref.size || ref.size > SHORT_STRING)
		return NULL;
	bytes = (const unsigned char *)record + ref.offset;
	*at++ = '"';
	for (; length < ref.size; length++) {
		unsigned char byte = bytes[length];

		if (!ordinary_bytes[byte])
			break;
		at[length] = (char)byte;
	}
	if (length < ref.size && (bytes[length] || !ref.flags))
		return NULL;
	at[length] = '"';
	return at + length + 1;
}

static __always_inline char *put_value(char *at, struct name_cache *cache,
				       const struct text_field *text,
				       const struct tapline_record *record, size_t index)
{
	uint64_t value = record->field[index];

	switch (text->route) {
	case TEXT_UNSIGNED:
		return put_number(at, unsigned_value(text, value));
	case TEXT_SIGNED:
		value = (uint64_t)((int64_t)(value << text->spare_bits) >> text->spare_bits);
		if ((int64_t)value < 0) {
			*at++ = '-';
			value = -value;
		}
		return put_number(at, value);
	case TEXT_HEX:
		return put_hex(at, unsigned_value(text, value));
	case TEXT_NAMED:
		return put_cached(at, cache, text->field, unsigned_value(text, value));
	case TEXT_STRING:
		return put_plain_string(at, record, index);
	case TEXT_GENERAL:
		break;
	}
	return NULL;
}

void write_text_fields(struct formatter *out, struct name_cache *cache,
		       const struct text_field *fields, size_t count,
		       const struct tapline_record *record)
{
	if (record->header.flags) {
		for (size_t i = 0; i < count; i++)
			write_general(out, &fields[i], record, i);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct text_field *text = &fields[i];
		char *at = writer_reserve(&out->writer, FIELD_ROOM);

		memcpy(at, text->label, SHORT_PIECE);
		at = text->route == TEXT_GENERAL ?
			     NULL :
			     put_value(at + text->label_size, cache, text, record, i);
		if (at)
			out->writer.at = at;
		else if (text->route == TEXT_NAMED)
			write_and_cache(out, cache, text, record, i);
		else
			write_general(out, text, record, i);
	}
}
