/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Errors and the version. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_BASE_H
#define TAPLINE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The version of these headers. The library works only with the same version of tapline.ko. */
#define TAPLINE_VERSION "0.1.0"
#define TAPLINE_API __attribute__((visibility("default")))

/* The explanation of why a call failed, in words for the program's user. */
struct tapline_error;

/*
 * Returns one line that names the cause. A call that has no memory for an explanation stores NULL,
 * so for a NULL @error this returns "out of memory".
 */
TAPLINE_API const char *tapline_error_message(const struct tapline_error *error);

/* Returns true if a bad probe or option caused the failure, and false if the machine did. */
TAPLINE_API bool tapline_error_is_usage(const struct tapline_error *error);

/*
 * If a probe was refused, returns a fixed name for the reason, such as "NO_SUCH_ARGUMENT", which a
 * program can compare. Otherwise returns NULL.
 */
TAPLINE_API const char *tapline_error_diagnostic(const struct tapline_error *error);

/*
 * If the error is about one part of a probe's text, stores that part's offset and length in bytes,
 * and returns true. Otherwise returns false.
 */
TAPLINE_API bool tapline_error_span(const struct tapline_error *error, size_t *start,
				    size_t *length);

/*
 * Writes "PROGRAM: message" to @stream. If the error is about a probe, the probe follows, with a
 * caret under the fault. Any lines of advice come last.
 */
TAPLINE_API void tapline_error_print(const struct tapline_error *error, const char *program,
				     FILE *stream);

/* Frees an error. */
TAPLINE_API void tapline_error_destroy(struct tapline_error *error);

#endif
