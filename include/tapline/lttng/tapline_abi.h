/* SPDX-License-Identifier: GPL-2.0 */
/* What <tapline/lttng.h> compiles into a module, and tapline_lttng.ko reads. Not for direct use. */
#ifndef TAPLINE_LTTNG_ABI_H
#define TAPLINE_LTTNG_ABI_H

#include <linux/moduleparam.h>
#include <linux/types.h>

#define TAPLINE_LTTNG_ABI 1

/* Where in the event's entry a field's data is. */
enum tapline_lttng_layout {
	TAPLINE_LTTNG_SCALAR,
	TAPLINE_LTTNG_ARRAY,
	TAPLINE_LTTNG_DATA_LOC, /* a word gives its size, and its offset from the entry */
	TAPLINE_LTTNG_REL_LOC, /* the same, from the end of that word */
};

struct tapline_lttng_field {
	const char *name; /* NULL ends a list */
	u32 offset;
	u32 size; /* of a scalar or an element */
	u32 count; /* 1 for a scalar; 0 if a word gives the size */
	u8 layout;
	bool is_signed;
	bool is_pointer;
	bool is_char;
};

struct tapline_lttng_event {
	unsigned int abi; /* first in every version */
	const char *system;
	struct tracepoint *tracepoint;
	void *probe;
	const struct tapline_lttng_field *(*fields)(void);
};

/*
 * A module's events are the arguments of its parameters with these operations. That needs no call
 * from its init function, and makes modprobe load the bridge first.
 */
extern const struct kernel_param_ops tapline_lttng_event_ops;

/*
 * Context: any. @data is the probe's. Returns room for an entry, with preemption off until it is
 * committed, or NULL once the hit has been counted as lost.
 */
void *tapline_lttng_reserve(void *data, size_t size);
void tapline_lttng_commit(void *data, void *entry, size_t size);

#endif
