/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* Events that outlive the command that added them. */
#ifndef TAPLINE_ABI_REGISTRY_H
#define TAPLINE_ABI_REGISTRY_H

#include "abi/plan.h"

#define TAPLINE_MAX_DEFINITIONS 4096 /* probes in the registry, over all of its events */
#define TAPLINE_NAME_SIZE 64 /* of a group, an event or a field, with its NUL */
#define TAPLINE_LINE_SIZE 65536 /* of a listing, with its NUL */

/* Who shows an event to the world. */
enum tapline_backend {
	TAPLINE_BACKEND_TRACEFS,
	TAPLINE_BACKEND_LTTNG, /* tapline_lttng.ko */
	TAPLINE_BACKEND_COUNT
};

enum tapline_slot_type {
	TAPLINE_SLOT_UNSIGNED,
	TAPLINE_SLOT_SIGNED,
	TAPLINE_SLOT_HEX,
	TAPLINE_SLOT_CHAR,
	TAPLINE_SLOT_SYMBOL, /* an address, to be shown by name */
	TAPLINE_SLOT_STRING,
};

#define TAPLINE_SLOT_TYPE_COUNT (TAPLINE_SLOT_STRING + 1)

#define TAPLINE_SLOT_DYNAMIC 0xffff /* as a count: each record says how many integers it has */

/*
 * The name and type of one field of an event, which field N of each of its plans fills: a WORD for
 * an integer, BYTES for an array of them, STRING or SYMBOL for text, STRINGS for an array of that.
 */
struct tapline_slot {
	char name[TAPLINE_NAME_SIZE]; /* a C identifier, padded with NULs */
	__u8 type;
	__u8 size; /* of an integer or an element: 1, 2, 4 or 8. 0 for text. */
	__u16 count; /* 0 unless it is an array */
	__u8 bit_offset; /* of an array of bitfields */
	__u8 bit_count; /* 0 for whole elements */
	__u16 reserved;
};

/* One probe. It joins the event that its plan names, or starts it. */
struct tapline_definition {
	__u64 plan; /* address */
	__u64 slots; /* the address of a struct tapline_slot for each field of the plan */
	__u64 line; /* the address of its listing: "KIND:GROUP/EVENT TARGET ..." */
	__u32 plan_size;
	__u32 reserved;
};

/* What an EEXIST is about. */
enum tapline_conflict {
	TAPLINE_CONFLICT_NONE,
	TAPLINE_CONFLICT_FOREIGN, /* the backend has that name from someone else */
	TAPLINE_CONFLICT_BACKEND, /* the event is another backend's */
	TAPLINE_CONFLICT_KIND, /* its probes are of another kind */
	TAPLINE_CONFLICT_FIELDS, /* its fields differ, from @field on */
	TAPLINE_CONFLICT_SAME, /* it has this very probe */
};

/* Why the registry would not do something. */
struct tapline_objection {
	__u32 index; /* of the definition or serial to blame, or TAPLINE_NO_PLAN */
	__u16 conflict;
	__u16 field; /* for EDOM, the one to blame counted from 1, or 0 */
	char reason[152]; /* "", or a clause about the event, such as "perf is using it" */
};

/*
 * Adds all of the probes, or none. Errors are those of TAPLINE_IOC_ADD, and:
 *
 *   EEXIST   see enum tapline_conflict        ENOSPC   the registry or the backend is full
 *   ENOPKG   the backend's module is absent   EDOM     the backend cannot take such an event
 */
struct tapline_define {
	__u64 definitions; /* address */
	__u32 count;
	__u32 backend;
	struct tapline_objection objection; /* out */
};

/*
 * Deletes probes, and each event with its last one. Nothing goes if one has gone already (ENOENT)
 * or is in use (EBUSY), unless that use begins during the call.
 */
struct tapline_undefine {
	__u64 serials; /* address */
	__u32 count;
	__u32 reserved;
	struct tapline_objection objection; /* out */
};

/* The first probe past a serial. ENOENT if there is none. */
struct tapline_next_definition {
	__u64 serial; /* in: 0 to start; out: that of its plan */
	__u64 line; /* the address of TAPLINE_LINE_SIZE bytes */
	__u32 backend; /* out, like the rest */
	__u32 consumers; /* of its event */
	char name[2 * TAPLINE_NAME_SIZE]; /* GROUP/EVENT */
};

#endif
