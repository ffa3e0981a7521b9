/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* A record: the values of one hit, as they lie in a ring. */
#ifndef TAPLINE_ABI_RECORD_H
#define TAPLINE_ABI_RECORD_H

#include <linux/stddef.h>

#include "abi/plan.h"

#define TAPLINE_RECORD_MAX 8000
#define TAPLINE_RECORD_TASK 0xffffffffU /* as an id: this is a struct tapline_task_record */
#define TAPLINE_FAULT_WORDS (TAPLINE_MAX_FIELDS / 64)

/* The record ends with TAPLINE_FAULT_WORDS words, in which bit N says that field N is unreadable. */
#define TAPLINE_RECORD_FAULTS 0x1

struct tapline_record_header {
	__u32 id; /* the one given with the plan */
	__u16 size; /* of the whole record; a multiple of 8 */
	__u16 flags;
};

/* The header, a word for each field, then whatever the refs point to. */
struct tapline_record {
	struct tapline_record_header header;
	__u64 time; /* in the session's clock */
	__u64 field[];
};

#define TAPLINE_REF_CUT 0x1 /* there was more */
#define TAPLINE_REF_FAULT 0x2 /* unreadable; the only mark on one element of STRINGS */
#define TAPLINE_REF_PADDED 0x4 /* a whole char array: its text ends at the first NUL, if sooner */

struct tapline_ref {
	__u16 offset; /* from the start of the record; a multiple of 8 */
	__u16 size; /* in bytes; text is followed by a NUL that this does not count */
	__u32 flags;
};

/* The task of the records that follow it in its packet. */
struct tapline_task_record {
	struct tapline_record_header header;
	__u32 pid;
	__u32 tid;
	char comm[16]; /* anything may follow the NUL */
};

/* ---- A record's arithmetic ---- */

#define TAPLINE_FAULTS_SIZE (TAPLINE_FAULT_WORDS * sizeof(__u64))

/* The room that a field's data needs however short its strings are. */
static inline __u64 tapline_least_data_size(const struct tapline_value *field)
{
	switch ((enum tapline_value_kind)field->kind) {
	case TAPLINE_VALUE_STRING:
	case TAPLINE_VALUE_SYMBOL:
		return sizeof(__u64);
	case TAPLINE_VALUE_BYTES:
		return (field->length + 7ULL) & ~7ULL;
	case TAPLINE_VALUE_STRINGS:
		return field->length * (sizeof(struct tapline_ref) + sizeof(__u64));
	case TAPLINE_VALUE_WORD:
	case TAPLINE_VALUE_STACK:
		break;
	}
	return 0;
}

/* A plan is refused if this is over TAPLINE_RECORD_MAX. Its strings and stack share the rest. */
static inline __u64 tapline_least_record_size(const struct tapline_value *fields, __u64 count)
{
	__u64 size = sizeof(struct tapline_record) + TAPLINE_FAULTS_SIZE;

	for (__u64 i = 0; i < count; i++)
		size += sizeof(__u64) + tapline_least_data_size(&fields[i]);
	return size;
}

static __always_inline int tapline_faults_test(const __u64 *faults, unsigned int field)
{
	return faults[field / 64] >> field % 64 & 1;
}

static __always_inline void tapline_faults_set(__u64 *faults, unsigned int field)
{
	faults[field / 64] |= 1ULL << field % 64;
}

/* The words that say which fields are unreadable, or NULL if none is. */
static __always_inline const __u64 *tapline_record_faults(const struct tapline_record *record)
{
	if (__builtin_expect(!(record->header.flags & TAPLINE_RECORD_FAULTS), 1))
		return (const void *)0;
	return (const __u64 *)((const char *)record + record->header.size - TAPLINE_FAULTS_SIZE);
}

static __always_inline int tapline_record_has_fault(const struct tapline_record *record,
						    unsigned int field)
{
	const __u64 *faults = tapline_record_faults(record);

	return faults && tapline_faults_test(faults, field);
}

#endif
