/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A type as BTF records it. BTF may come from a damaged file, so nothing here trusts an id. */
#ifndef TAPLINE_KERNEL_TYPES_RAW_H
#define TAPLINE_KERNEL_TYPES_RAW_H

#include <bpf/btf.h>

#include "kernel/types/type.h"

/* Deeper than any real type, so that a cycle ends. */
#define TYPE_DEPTH_MAX 32
/* BTF does not record it. */
#define POINTER_SIZE 8

/* Never NULL: what does not exist is void. */
static inline const struct btf_type *raw_type(struct type type)
{
	static const struct btf_type void_type;
	const struct btf_type *raw = type.btf ? btf__type_by_id(type.btf, type.id) : NULL;

	return raw ? raw : &void_type;
}

static inline const char *raw_string(struct type type, uint32_t offset)
{
	const char *text = type.btf ? btf__name_by_offset(type.btf, offset) : NULL;

	return text ? text : "";
}

static inline const char *raw_name(struct type type)
{
	return raw_string(type, raw_type(type)->name_off);
}

/* Another type of the same BTF. */
static inline struct type type_at(struct type type, uint32_t id)
{
	return (struct type){ type.btf, id };
}

/* What a pointer, typedef, qualifier, function or variable refers to. */
static inline struct type raw_referent(struct type type)
{
	return type_at(type, raw_type(type)->type);
}

/* Member @index of a stripped struct or union. */
struct member raw_member(struct type type, uint32_t index);

#endif
