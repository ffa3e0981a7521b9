/* SPDX-License-Identifier: GPL-2.0 */
/* Values that take a bounded loop to read: paths, lists and socket addresses. Context: any, inside hit_enter(). */
#ifndef TAPLINE_RUN_WALK_H
#define TAPLINE_RUN_WALK_H

#include "run/program.h"

struct walk {
	u32 size;
	u16 flags; /* TAPLINE_REF_CUT or TAPLINE_REF_FAULT */
	u16 unreadable_elements;
};

/*
 * Reads a value that has one of TAPLINE_VALUE_WALKS, from @address. It gives at most @longest bytes,
 * but may use all of TAPLINE_MAX_STRING and two words more at @to, which is aligned to a word.
 * @bound is the length from TAPLINE_OP_DYNAMIC or TAPLINE_OP_BOUND, or -1.
 */
struct walk walk_read(const struct program *program, const struct tapline_value *value, u64 address,
		      int bound, char *to, size_t longest);

#endif
