/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The error log: the kernel's entries and ours, in the order that they came. */
#ifndef TAPLINE_TOOLS_DYNEVENTS_ERROR_LOG_H
#define TAPLINE_TOOLS_DYNEVENTS_ERROR_LOG_H

#include <tapline/base.h>

#define ERROR_LOG_ENTRIES 8

/* Start with it zeroed, but for @handle, which it does not own. */
struct error_log {
	int handle;
	char *seen; /* the kernel's log when it was last read */
	char *entries[ERROR_LOG_ENTRIES];
	size_t count;
};

void error_log_release(struct error_log *log);
/* Takes over the kernel's new entries. */
void error_log_update(struct error_log *log);
/* The same, but the caller gets the last, to add or free, and its column. -1 if there is none. */
int error_log_intercept(struct error_log *log, char **entry);
/* Takes @entry, which may be NULL. */
void error_log_add(struct error_log *log, char *entry);
void error_log_add_refusal(struct error_log *log, const char *line,
			   const struct tapline_error *error);
void error_log_write(struct error_log *log, FILE *stream);
int error_log_clear(struct error_log *log);

#endif
