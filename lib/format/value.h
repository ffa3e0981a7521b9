/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Values as text or JSON. It knows nothing of where they came from. */
#ifndef TAPLINE_FORMAT_VALUE_H
#define TAPLINE_FORMAT_VALUE_H

#include "session/event.h"
#include "session/live_namer.h"
#include "util/errno_names.h"
#include "util/writer.h"

struct formatter {
	bool json;
	bool is_folded; /* so a semicolon in a symbol's name must not end its frame */
	struct namer namer;
	struct writer writer;
};

/* Names and hex are bare in text, but strings in JSON. */
static inline void quote_if_json(struct formatter *out)
{
	if (out->json)
		write_char(&out->writer, '"');
}

static inline enum escape_style quoted_style(const struct formatter *out)
{
	return out->json ? ESCAPE_JSON : ESCAPE_QUOTED;
}

/* A function's, a file's or a member's name, escaped but with no quotes. */
static inline void format_bare(struct formatter *out, const char *name)
{
	write_escaped(&out->writer, quoted_style(out), name, strlen(name));
}

/* "ENOENT" if @word is -2 at the size of @field. NULL if it is no error that has a name. */
static inline const char *name_of_error(const struct field *field, uint64_t word)
{
	uint64_t number = -extend_bits(word, 8U * field->size, true);

	return number && number <= LAST_NAMED_ERRNO ? errno_name((int)number) : NULL;
}

/* One integer, character, enum or address of @field's type. */
void format_word(struct formatter *out, const struct field *field, uint64_t word);
/* Text marks a cut with "..."; in JSON that is left to the caller. */
void format_string(struct formatter *out, struct blob text);
/* One address of a stack. */
void format_frame(struct formatter *out, uint64_t address, bool is_innermost);
/* A JSON array, or in text a newline and an indented line for each frame. */
void format_stack(struct formatter *out, struct blob frames);

bool format_any_field(struct formatter *out, const struct field *field,
		      const struct tapline_record *record, size_t index);

/* Field @index of a checked record. Returns whether any of it was cut short. */
static inline bool format_field(struct formatter *out, const struct field *field,
				const struct tapline_record *record, size_t index)
{
	if (field_is_ref(field) || record->header.flags)
		return format_any_field(out, field, record, index);
	format_word(out, field, record->field[index]);
	return false;
}

#endif
