/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How one kernel's probe lines differ from another's. */
#ifndef TAPLINE_TOOLS_DYNEVENTS_DIALECT_H
#define TAPLINE_TOOLS_DYNEVENTS_DIALECT_H

#include <stdbool.h>
#include <stdio.h>

struct dialect {
	const char *name;
	unsigned int longest_field; /* in bytes, after NAME= */
	unsigned int deepest_nesting;
	bool has_max_active; /* in f */
	bool has_casts; /* and $current, this_cpu_ptr() and this_cpu_read() */
	bool hides_errno; /* an f or t that parses, but cannot be added, is always EINVAL */
};

/* The default for NULL. NULL if there is no such dialect. */
const struct dialect *dialect_find(const char *name);

/* Writes the running kernel's @readme, with the dialect's grammar in place of its own. */
void dialect_write_readme(const struct dialect *dialect, const char *readme, FILE *stream);

#endif
