/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An event's fields as text. Most of a reader's time goes here, so common ones take a short way. */
#ifndef TAPLINE_FORMAT_TEXT_FIELDS_H
#define TAPLINE_FORMAT_TEXT_FIELDS_H

#include "format/names.h"

enum text_route {
	TEXT_UNSIGNED,
	TEXT_SIGNED,
	TEXT_HEX,
	TEXT_NAMED,
	TEXT_STRING,
	TEXT_GENERAL,
};

/* How one field is written, as decided once for its probe. */
struct text_field {
	enum text_route route;
	unsigned int spare_bits; /* of its word, above the value */
	const char *label;
	size_t label_size;
	const struct field *field;
};

#define NAME_CACHE_BITS 9

struct cached_name {
	const struct field *field;
	uint64_t value;
	size_t size;
	char text[3 * SHORT_PIECE];
};

/* The text of some recent numbers with their names, since few of a field's values are common. */
struct name_cache {
	struct cached_name entries[1 << NAME_CACHE_BITS];
};

/* It knows fields by their addresses, so clear it before one can be taken for another. */
void name_cache_clear(struct name_cache *cache);

/* @label leads up to the value. SHORT_PIECE bytes can be read there, whatever @label_size is. */
struct text_field text_field_of(const struct field *field, const char *label, size_t label_size);

/* The first @count fields of a checked record, each with its label and its name. */
void write_text_fields(struct formatter *out, struct name_cache *cache,
		       const struct text_field *fields, size_t count,
		       const struct tapline_record *record);

#endif
