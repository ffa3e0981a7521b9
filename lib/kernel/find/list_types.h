/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lists structs, unions and enums, with their members. */
#ifndef TAPLINE_KERNEL_FIND_LIST_TYPES_H
#define TAPLINE_KERNEL_FIND_LIST_TYPES_H

#include "kernel/find/target.h"

/* Whether it starts with struct, union or enum and a blank, after any MODULE:. */
bool pattern_names_types(const char *pattern);
/* tapline_target_list() for such a pattern. */
int list_types(struct tapline_target *target, const struct tapline_list_options *options,
	       tapline_list_fn callback, void *context, struct tapline_error **error);

#endif
