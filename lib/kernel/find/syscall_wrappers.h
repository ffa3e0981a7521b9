/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions by which system calls enter the kernel, such as __x64_sys_read. */
#ifndef TAPLINE_KERNEL_FIND_SYSCALL_WRAPPERS_H
#define TAPLINE_KERNEL_FIND_SYSCALL_WRAPPERS_H

#include "kernel/find/search.h"

/* long (const struct pt_regs *regs) if the symbol is a wrapper; otherwise void. */
struct type syscall_wrapper_type(struct tapline_target *target, const struct candidate *candidate);
/*
 * The native wrapper of the call that @name may stand for, as openat, sys_openat and another
 * architecture's wrapper do. NULL if there is none; else @call is the plain name, within @name.
 */
const char *syscall_wrapper_for(struct tapline_target *target, const char *name, const char **call);

#endif
