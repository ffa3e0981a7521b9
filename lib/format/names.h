/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The name of a number, by its field's meaning. */
#ifndef TAPLINE_FORMAT_NAMES_H
#define TAPLINE_FORMAT_NAMES_H

#include <limits.h>

#include "format/value.h"

/* It is traced text, and has not been escaped. */
struct value_name {
	size_t length; /* 0 if there is none */
	bool may_change; /* the same value may have another name at another time */
	bool is_too_long;
	char text[PATH_MAX + 1]; /* with a NUL */
};

/* The field has a meaning. Each returns whether the value has a name. */
bool name_word(const struct namer *namer, const struct field *field, uint64_t word,
	       struct value_name *name);
bool name_array(const struct field *field, struct blob array, struct value_name *name);

/* What follows the value in text, as " (NAME)". In JSON, the name as a string. */
void format_value_name(struct formatter *out, const struct value_name *name);

#define NAME_CACHE_BITS 9

struct cached_name {
	const struct field *field;
	uint64_t word;
	size_t size;
	char text[3 * SHORT_PIECE];
};

/* What was last written for some values, since few of a field's values are common. */
struct name_cache {
	struct cached_name entries[1 << NAME_CACHE_BITS];
};

/* It knows fields by their addresses, so clear it before one can be taken for another. */
void name_cache_clear(struct name_cache *cache);

/* For the next function, where it misses the cache. */
void format_uncached(struct formatter *out, struct cached_name *entry, const struct field *field,
		     const struct tapline_record *record, size_t index);

/* As format_field() does in text, and then the name. The field is a number that has a meaning. */
static inline void format_named_word(struct formatter *out, struct name_cache *cache,
				     const struct field *field, const struct tapline_record *record,
				     size_t index)
{
	/* The upper bytes of a narrow field's word are garbage. */
	uint64_t word = extend_bits(record->field[index], 8U * field->size, false);
	uint64_t hash = (word + ((uintptr_t)field << 16)) * 0x9e3779b97f4a7c15;
	struct cached_name *entry = &cache->entries[hash >> (64 - NAME_CACHE_BITS)];

	if (entry->field == field && entry->word == word && !record->header.flags)
		out->writer.at = (char *)memcpy(writer_reserve(&out->writer, sizeof(entry->text)),
						entry->text, sizeof(entry->text)) +
				 entry->size;
	else
		format_uncached(out, entry, field, record, index);
}

/* Of field @index of a checked record. False if it has no meaning or was unreadable, too. */
bool name_field(const struct namer *namer, const struct field *field,
		const struct tapline_record *record, size_t index, struct value_name *name);
/* Whether format_word() writes this value's name by itself in text. */
bool word_shows_error(const struct field *field, uint64_t word);

#endif
