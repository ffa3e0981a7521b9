/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a number means: the rule that gives each value of a field its name. It points to nothing
 * else, so a recording can carry it.
 */
#ifndef TAPLINE_UTIL_MEANING_H
#define TAPLINE_UTIL_MEANING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct suggestion;

/* The low bits of the kernel's dev_t, which MEANING_DEVICE names. */
#define MINOR_BITS 20

enum meaning_kind {
	MEANING_FLAGS, /* the texts of its parts, which include flags, one after another */
	MEANING_CHOICE, /* the same, where no part is flags */
	MEANING_SYMBOL, /* name+0x10, as %pS */
	MEANING_SYMBOL_NAME, /* with no offset, as %ps */
	MEANING_FUNCTION, /* a pointer to one; it has an offset only if that is not 0 */
	MEANING_DEVICE,
	MEANING_MODE,
	MEANING_ERROR,
	MEANING_BIG_ENDIAN,
	MEANING_DURATION,
	MEANING_CGROUP,
	/* These are of bytes, in an array or in a number. */
	MEANING_IP4,
	MEANING_IP6,
	MEANING_MAC,
	MEANING_SOCKADDR,
};

enum part_kind {
	PART_TEXT,
	PART_FLAGS, /* as __print_flags() */
	PART_CHOICE, /* as __print_symbolic() */
};

struct named_number {
	char *name;
	uint64_t value;
};

/* It holds if (value & @mask) == @bits, or the opposite. All zeros holds for any value. */
struct part_test {
	uint64_t mask;
	uint64_t bits;
	bool is_negated;
	bool is_else; /* it also needs every part since the last that is no else to have failed */
};

struct meaning_part {
	enum part_kind kind;
	struct part_test test;
	char *text; /* for flags, what comes between two */
	/* The names are those of (value >> @shift) & @mask. Earlier ones take precedence. */
	unsigned int shift;
	uint64_t mask;
	struct named_number *names;
	size_t name_count;
};

/* Many fields may share one, so its users are counted, and one that is shared does not change. */
struct meaning {
	enum meaning_kind kind;
	struct meaning_part *parts;
	size_t part_count;
	unsigned int users;
};

/* NULL for lack of memory. */
struct meaning *meaning_create(enum meaning_kind kind);
/* Counts one more user, and returns @meaning, which may be NULL. */
struct meaning *meaning_hold(struct meaning *meaning);
/* Counts one user less, and sets *@meaning to NULL, which it may be already. */
void meaning_drop(struct meaning **meaning);

/* Adds a part like @model, with a copy of @text and no names. Each returns 0 or -ENOMEM. */
int meaning_add_part(struct meaning *meaning, struct meaning_part model, const char *text);
/* To the last part. */
int meaning_add_name(struct meaning *meaning, const char *name, uint64_t value);

/* Such as "flags", as recordings and "tapline check" have it. */
const char *meaning_kind_name(enum meaning_kind kind);
bool meaning_find_kind(const char *name, enum meaning_kind *kind);

/* The rest take NULL for a field that has no meaning. */
bool meanings_equal(const struct meaning *a, const struct meaning *b);
/* The bits that one of its names stands for, where they lie in the field. */
bool meaning_find_number(const struct meaning *meaning, const char *name, uint64_t *value);
void meaning_suggest(const struct meaning *meaning, struct suggestion *suggestion);

static inline bool meaning_is(const struct meaning *meaning, enum meaning_kind kind)
{
	return meaning && meaning->kind == kind;
}

static inline bool meaning_needs_symbols(const struct meaning *meaning)
{
	return meaning_is(meaning, MEANING_SYMBOL) || meaning_is(meaning, MEANING_SYMBOL_NAME) ||
	       meaning_is(meaning, MEANING_FUNCTION);
}

static inline bool meaning_is_of_bytes(const struct meaning *meaning)
{
	return meaning && meaning->kind >= MEANING_IP4;
}

#endif
