/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* System calls by their plain names, each with a prototype that is made from its entry's event. */
#ifndef TAPLINE_KERNEL_FIND_SYSTEM_CALLS_H
#define TAPLINE_KERNEL_FIND_SYSTEM_CALLS_H

#include "kernel/find/events.h"

/*
 * A site's event is that of the call's entry or, with @is_return, of its exit. Argument N of its
 * prototype is word N. A glob of returns leaves out the calls that never return.
 */
int target_find_system_calls(struct tapline_target *target, const char *name, bool is_return,
			     struct sites *sites, struct tapline_error **error);

/* Finds sites as that does, but with only their names and their entries' events, and maybe none. */
int find_system_call_names(struct tapline_target *target, const char *name, struct sites *sites,
			   struct tapline_error **error);
/* Gives one of those its prototype. */
int read_system_call(struct tapline_target *target, struct site *site,
		     struct tapline_error **error);

/* Whether what @pointer leads to may lie otherwise in the memory of a 32-bit program. */
bool pointee_varies_with_word_size(struct type pointer);

#endif
