/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* C types. Wherever they came from, they are BTF by now, and live as long as their target. */
#ifndef TAPLINE_KERNEL_TYPES_TYPE_H
#define TAPLINE_KERNEL_TYPES_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct btf;
struct suggestion;

/* Passed by value. All zeros is no type at all, which counts as void. */
struct type {
	const struct btf *btf;
	uint32_t id;
};

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER, /* bool and char too */
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT, /* or union */
	TYPE_FORWARD, /* declared, but not defined here: see target_complete_type() */
	TYPE_FUNCTION,
	TYPE_FLOAT,
};

/* Removes typedefs, qualifiers and tags. Every question below looks through them by itself. */
struct type type_strip(struct type type);
enum type_kind type_kind(struct type type);
/* In bytes; 0 if it has none. */
uint64_t type_size(struct type type);
/* The tag of a struct, union or enum, or an integer's name; "" if there is none. */
const char *type_name(struct type type);
bool type_is_union(struct type type);
/* For an integer or an enum. */
bool type_is_signed(struct type type);
/* Plain char, of which text is made; not u8 or s8. */
bool type_is_char(struct type type);
/* Whether it is that typedef, or a typedef of it. */
bool type_has_typedef(struct type type, const char *name);
/* __be16, __be32 or __be64. */
bool is_big_endian_name(const char *name);
bool type_is_big_endian(struct type type);
/* A pointer marked __user. Only kernels built by clang keep the mark, so false proves nothing. */
bool type_is_user_pointer(struct type type);
/* What a pointer points to, or an array's element. */
struct type type_inner(struct type type);
/* Of an array; 0 if it is flexible. */
uint32_t type_length(struct type type);

struct member {
	const char *name;
	struct type type;
	uint64_t bit_offset; /* from the start of the struct that was asked */
	uint32_t bit_count; /* 0 unless it is a bitfield */
};

/* Both look inside unnamed structs and unions. */
bool type_find_member(struct type type, const char *name, struct member *member);
void type_suggest_member(struct type type, struct suggestion *suggestion);

size_t type_enumerator_count(struct type type);
/* Returns its name. @value is extended from the enum's size as type_is_signed() says. */
const char *type_enumerator(struct type type, size_t index, int64_t *value);
bool type_find_enumerator(struct type type, const char *name, int64_t *value);

/*
 * Formats a declaration of @name in C, or the bare type if that is NULL. The caller frees it; NULL
 * for lack of memory. A function type gives a prototype.
 */
char *type_format(struct type type, const char *name);
/*
 * Formats a type that is compatible with this one, for code that lacks its headers: with no enums
 * and few typedefs. Writes a declaration of each struct that it names to @forwards.
 */
char *type_format_portably(struct type type, FILE *forwards);
/* type_format() for the function type of a tracepoint's callback, less its first parameter. */
char *type_format_tracepoint(struct type callback, const char *name);

#endif
