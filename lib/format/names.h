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

/* Such as "82.2ms". */
void name_duration(uint64_t ns, struct value_name *name);

/* What follows the value in text, as " (NAME)". In JSON, the name as a string. */
void format_value_name(struct formatter *out, const struct value_name *name);

/* Of field @index of a checked record. False if it has no meaning or was unreadable, too. */
bool name_field(const struct namer *namer, const struct field *field,
		const struct tapline_record *record, size_t index, struct value_name *name);
/* Whether format_word() writes this value's name by itself in text. */
bool word_shows_error(const struct field *field, uint64_t word);

/* In text: a field, and then its name. Returns whether its value would always be written so. */
static inline bool format_named_field(struct formatter *out, const struct field *field,
				      const struct tapline_record *record, size_t index)
{
	struct value_name name;

	name.may_change = false;
	format_field(out, field, record, index);
	if (name_field(&out->namer, field, record, index, &name) &&
	    !word_shows_error(field, record->field[index]))
		format_value_name(out, &name);
	return !name.may_change;
}

#endif
