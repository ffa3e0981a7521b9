/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A tree of calls as text or JSON, in whole lines. */
#ifndef TAPLINE_FORMAT_CALL_TREE_H
#define TAPLINE_FORMAT_CALL_TREE_H

#include "analysis/call_tree.h"
#include "format/time_style.h"
#include "format/value.h"

void call_tree_write(struct formatter *out, struct time_style *time,
		     const struct tapline_event *root, const struct call_tree *tree);

#endif
