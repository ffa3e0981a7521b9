/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Building a struct tapline_error. Every call accepts a NULL @error, and survives a lack of memory. */
#ifndef TAPLINE_UTIL_ERROR_H
#define TAPLINE_UTIL_ERROR_H

#include <stdarg.h>
#include <tapline/base.h>

#include "util/macros.h"

/* Bytes of a probe's text. An empty span points at one column. */
struct text_span {
	uint32_t start;
	uint32_t length;
};

struct origin {
	char *text;
	char *file; /* NULL for the command line */
	unsigned int line;
};

/* The machine is to blame. Returns @code, a negative errno. */
PRINTF_LIKE(3) int error_system(struct tapline_error **error, int code, const char *format, ...);
/* A probe or an option is to blame. Returns @code. */
PRINTF_LIKE(3) int error_usage(struct tapline_error **error, int code, const char *format, ...);
/* Either of those, for a function that takes a format itself. */
void error_create(struct tapline_error **error, bool is_usage, const char *format,
		  va_list arguments);
/* Returns -ENOMEM. */
int error_no_memory(struct tapline_error **error);

/* Adds the probe and a caret to the error just made, unless it has them already. */
void error_point(struct tapline_error **error, const struct origin *origin, struct text_span span);
/* Moves the caret that it has. */
void error_move(struct tapline_error **error, struct text_span span);
/* Adds a line below: a prototype, a candidate, a fix. */
PRINTF_LIKE(2) void error_add_line(struct tapline_error **error, const char *format, ...);
/* Adds another error's message after a @label, and its lines below that. */
void error_add_cause(struct tapline_error **error, const char *label,
		     const struct tapline_error *cause);
/* Where an error has its fix. NULL if it has only a message. */
const char *error_last_line(const struct tapline_error *error);

/* @name must last for ever. */
void error_set_diagnostic(struct tapline_error **error, const char *name);

/* False if it points nowhere. */
bool error_span(const struct tapline_error *error, struct text_span *span);

#endif
