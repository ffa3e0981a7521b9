/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every part of the library shares. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_BASE_H
#define TAPLINE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TAPLINE_VERSION "0.1.0"
#define TAPLINE_API __attribute__((visibility("default")))

/*
 * Calls return 0 or a negative errno. Those that take a struct tapline_error ** also store an
 * explanation there when they fail, unless it is NULL; the caller destroys it. Options structs
 * start with their own size, so that they can grow; zero is every option's default.
 */
struct tapline_error;

/* One line that names the cause. A NULL error reads as "out of memory". */
TAPLINE_API const char *tapline_error_message(const struct tapline_error *error);
/* Whether a probe or an option is to blame, and not the machine. */
TAPLINE_API bool tapline_error_is_usage(const struct tapline_error *error);
/* A fixed name for why a probe was refused, such as "NO_SUCH_ARGUMENT"; otherwise NULL. */
TAPLINE_API const char *tapline_error_diagnostic(const struct tapline_error *error);
/* The bytes of the probe that the caret marks. False if there is no caret. */
TAPLINE_API bool tapline_error_span(const struct tapline_error *error, size_t *start,
				    size_t *length);
/* Writes "PROGRAM: message" and, where there are any, the probe, a caret and further lines. */
TAPLINE_API void tapline_error_print(const struct tapline_error *error, const char *program,
				     FILE *stream);
TAPLINE_API void tapline_error_destroy(struct tapline_error *error);

#endif
