/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The layout of a struct that is recorded whole. Each member is a struct field with a label, a
 * format, an offset and an extent, and a count if it is an array. Its format is one of these:
 *
 *   that of an integer   it has a size, and a bitfield has bits, which lie within its extent
 *   FIELD_STRING         an array of char
 *   FIELD_BYTES          a number that is too wide for a word
 *   FIELD_STRUCT         it has members in turn
 *
 * The members of an unnamed struct or union count as those of the one around it.
 */
#ifndef TAPLINE_COMPILE_LAYOUT_H
#define TAPLINE_COMPILE_LAYOUT_H

#include "compile/probe.h"

#define LAYOUT_MAX_DEPTH 16
#define LAYOUT_MAX_MEMBERS 4096 /* at all depths */

/* Gives @field the members of @type. -E2BIG past a limit above, or -ENOMEM. */
int layout_build(struct type type, struct field *field);
/* Whether @member can be read within @parent. A recording may claim anything. */
bool layout_member_is_valid(const struct field *parent, const struct field *member);
/* Copies the bits that are shown to @to, which is zeroed: not padding, nor text past its NUL. */
void layout_copy_shown(const struct field *field, const char *from, char *to);

static inline size_t member_element_count(const struct field *member)
{
	return member->is_array ? member->count : 1;
}

#endif
