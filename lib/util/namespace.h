/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which PID namespace this process is in. */
#ifndef TAPLINE_UTIL_NAMESPACE_H
#define TAPLINE_UTIL_NAMESPACE_H

#include <stdint.h>
#include <sys/stat.h>

/* The inode of the first one, which the kernel has fixed. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

/* 0 if that cannot be told. */
static inline uint64_t pid_namespace_inode(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

#endif
