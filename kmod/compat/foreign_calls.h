/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls of 32-bit programs. Each has an index, which is its number plus a base. */
#ifndef TAPLINE_COMPAT_FOREIGN_CALLS_H
#define TAPLINE_COMPAT_FOREIGN_CALLS_H

/* i386 and AArch32 start at 0. */
#define FOREIGN_X32_BASE 1024
#define FOREIGN_CALL_LIMIT (2 * FOREIGN_X32_BASE)

/* The function that serves each, such as "compat_sys_openat", or NULL. */
extern const char *const foreign_call_functions[];
extern const unsigned int foreign_call_count;

#endif
