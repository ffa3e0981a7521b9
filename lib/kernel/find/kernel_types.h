/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the types of the kernel proper come from. */
#ifndef TAPLINE_KERNEL_FIND_KERNEL_TYPES_H
#define TAPLINE_KERNEL_FIND_KERNEL_TYPES_H

#include "kernel/find/object.h"

#define BTF_DIRECTORY "/sys/kernel/btf"
#define KERNEL_BTF BTF_DIRECTORY "/vmlinux"

/* These take raw BTF or a vmlinux. The first is for a target that is not live. */
int kernel_types_read_other(struct tapline_target *target, const char *path,
			    struct tapline_error **error);
int kernel_types_read_named(struct tapline_target *target, const char *path,
			    struct tapline_error **error);

/* These look in the usual places, and fill in target->kernel. -ENOENT if there is no BTF. */
int kernel_types_find_btf(struct tapline_target *target);
void kernel_types_find_dwarf(struct tapline_target *target);

#endif
