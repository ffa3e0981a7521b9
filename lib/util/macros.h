/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CLI includes this header too, so it must not include any other of the library's. */
#ifndef TAPLINE_UTIL_MACROS_H
#define TAPLINE_UTIL_MACROS_H

#include <errno.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* musl has no TEMP_FAILURE_RETRY(). */
#define RETRY_ON_EINTR(call)                           \
	({                                             \
		long outcome;                          \
		do                                     \
			outcome = (call);              \
		while (outcome < 0 && errno == EINTR); \
		outcome;                               \
	})

#endif
