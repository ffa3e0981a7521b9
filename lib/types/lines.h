/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads the kernel's long text files, a line at a time and without copying. */
#ifndef TAPLINE_TYPES_LINES_H
#define TAPLINE_TYPES_LINES_H

#include <stddef.h>

/* It may change the line, which ends with a NUL. A result other than 0 ends the reading. */
typedef int (*line_fn)(char *line, size_t length, void *context);

/* Returns 0, a negative errno, or the callback's result. */
int read_lines(const char *path, line_fn callback, void *context);
/* Cuts " [module]" off the end of a line that has it, and returns the module, or else "". */
const char *cut_module_suffix(char *line, size_t *length);

#endif
