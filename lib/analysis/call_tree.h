/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Trees of calls, from exits alone. A callee returns before its caller, and began after it. Callees
 * are kept in case their root is accepted, and the oldest make way.
 */
#ifndef TAPLINE_ANALYSIS_CALL_TREE_H
#define TAPLINE_ANALYSIS_CALL_TREE_H

#include "analysis/blind_spots.h"

#define NO_CALL SIZE_MAX

/* It points into the log, or to the root's event. */
struct call {
	const struct tapline_probe *probe;
	const struct tapline_record *record;
	uint64_t time; /* of its return */
	unsigned int depth;
	bool is_origin; /* of the root's error */
	size_t first_callee;
	size_t next; /* of the same caller */
};

struct call_tree {
	struct call *calls; /* the root first */
	size_t count;
	bool is_incomplete; /* some callees may have been lost */
};

struct call_log;

/* NULL for lack of memory. */
struct call_log *call_log_create(void);
void call_log_destroy(struct call_log *log);
int call_log_gap(struct call_log *log, const struct tapline_gap *gap);
/* Returns 1 with the tree of a root, 0 for any other event, or -ENOMEM. Release it in each case. */
int call_log_event(struct call_log *log, const struct tapline_event *event, struct call_tree *tree);
void call_tree_release(struct call_tree *tree);

/* The index of its $retval, or its count of fields. */
size_t probe_result_index(const struct tapline_probe *probe);

#endif
