/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A result's values as words, for every format. What these return lasts until the next call. */
#ifndef TAPLINE_FORMAT_CELLS_H
#define TAPLINE_FORMAT_CELLS_H

#include "format/value.h"
#include "stat/result.h"

enum spelling {
	SPELL_TEXT, /* as trace does, with units; a stack has a newline before each frame */
	SPELL_JSON,
	SPELL_BARE, /* for a label: no quotes and no units; a stack is outermost first, with ';' */
};

struct speller {
	struct live_namer live;
	struct formatter out; /* only its buffer is used */
};

struct speller *speller_create(void);
void speller_destroy(struct speller *speller);

/* What a column shows of a row, other than a histogram. With no value, it is "-" or null. */
const char *spell_cell(const struct row *row, size_t index, enum spelling spelling);
/* An amount in the column's unit, for people. */
const char *spell_amount(const struct schema *schema, size_t index, number amount);
/* Exactly, with a decimal point. */
const char *spell_seconds(const struct schema *schema, number ns);

#endif
