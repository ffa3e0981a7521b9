/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernel's events say that numbers mean. */
#ifndef TAPLINE_KERNEL_FIND_PRINT_FORMAT_H
#define TAPLINE_KERNEL_FIND_PRINT_FORMAT_H

#include "kernel/find/events.h"
#include "util/meaning.h"

/* Each gives a meaning that the caller drops, or NULL if there is none. They fail only with -ENOMEM. */

/* The names that the event's print format gives a field, as far as they are certain. */
int event_field_meaning(struct tapline_target *target, const struct event *event,
			const struct event_field *field, struct meaning **meaning);
/* The names of a typedef's flags. They are macros, so the only list of them is in some event. */
int target_typedef_meaning(struct tapline_target *target, const char *name,
			   struct meaning **meaning);

#endif
