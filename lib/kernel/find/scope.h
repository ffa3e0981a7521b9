/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Types by name, as seen from one module. */
#ifndef TAPLINE_KERNEL_FIND_SCOPE_H
#define TAPLINE_KERNEL_FIND_SCOPE_H

#include "kernel/find/object.h"

/* The module that a site lies in; NULL for the kernel proper. */
struct object *scope_object(struct tapline_target *target, const char *scope);
/* From @scope, or else the kernel. Void if there is none, or if there are several that differ. */
struct type scope_find_type(struct tapline_target *target, const char *scope, const char *name,
			    uint32_t kinds);

#endif
