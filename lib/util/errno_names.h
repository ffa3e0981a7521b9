/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_UTIL_ERRNO_NAMES_H
#define TAPLINE_UTIL_ERRNO_NAMES_H

/* A result from -MAX_ERRNO to -1 is an error, as in the kernel. */
#define MAX_ERRNO 4095
#define LAST_NAMED_ERRNO 531
#define LAST_SIGNAL 31

/* "ENOENT" for 2. It knows those that never leave the kernel too. NULL if there is none. */
const char *errno_name(int number);
/* "SIGKILL" for 9. NULL if there is none, as for a real-time signal. */
const char *signal_name(int number);

#endif
