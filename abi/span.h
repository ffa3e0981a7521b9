/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/*
 * The config of TAPLINE_SINK_SPAN, which joins a hit of one plan and the matching hit of another.
 *
 * Either plan has its own fields, then one for each match, and the start may end with stacks. The
 * joined record has the end's id. Its fields are the start's own, the end's own, the duration in ns
 * and those stacks. A start counts as filtered, or as lost if it displaces another.
 */
#ifndef TAPLINE_ABI_SPAN_H
#define TAPLINE_ABI_SPAN_H

#include "abi/record.h"
#include "abi/ring.h"

#define TAPLINE_MAX_SPANS (1U << 22) /* that can be open at once */
#define TAPLINE_SPAN_MAX_TABLES 16
#define TAPLINE_SPAN_MAX_MATCHES 8
#define TAPLINE_SPAN_MATCH_ROOM 256 /* bytes */
#define TAPLINE_SPAN_MAX_SIDE 3072 /* bytes of either hit's record; what does not fit is cut */

/* The same for all plans of a table. */
struct tapline_span_spec {
	__u64 shortest; /* in ns: a span outside these bounds ends, but counts as filtered */
	__u64 longest;
	__u32 spans;
	__u16 start_field_count; /* its own */
	__u16 end_field_count;
	__u16 start_room; /* bytes for the start's strings, arrays and stack; a multiple of 8 */
	__u8 stack_count; /* the kernel's, the program's, or both in that order */
	__u8 match_count; /* with none, spans are paired by task */
	__u8 match_has_bytes; /* a bit for each match that is no WORD */
	__u8 reserved[3];
};

struct tapline_span_config {
	struct tapline_span_spec spec;
	/* With ENTERS on the start and LEAVES on the end, the task is marked while its span is open. */
	struct tapline_ring_config ring;
	__u16 table; /* the first plan that names one makes it; E2BIG if that is too large */
	__u16 is_start;
};

static inline __u32 tapline_joined_field_count(const struct tapline_span_spec *spec)
{
	return spec->start_field_count + spec->end_field_count + 1U + spec->stack_count;
}

/* Of a record with that many fields, without what their refs point to. */
static inline __u32 tapline_fixed_size(__u32 field_count)
{
	return sizeof(struct tapline_record) + field_count * sizeof(__u64);
}

#endif
