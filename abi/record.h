/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* A record: the values of one hit, as they lie in a ring. */
#ifndef TAPLINE_ABI_RECORD_H
#define TAPLINE_ABI_RECORD_H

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

#endif
