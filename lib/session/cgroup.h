/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a cgroup's path, as a user gives it, to its directory. */
#ifndef TAPLINE_SESSION_CGROUP_H
#define TAPLINE_SESSION_CGROUP_H

#include "util/error.h"

/*
 * @path is a directory of the cgroup2 file system, or else is taken from the top of that, as
 * /proc/PID/cgroup gives it. Returns a descriptor, or a negative errno.
 */
int cgroup_open(const char *path, struct tapline_error **error);

#endif
