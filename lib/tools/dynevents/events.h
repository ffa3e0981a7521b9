/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* dynamic_events: the kernel's events and the registry's, as one list. */
#ifndef TAPLINE_TOOLS_DYNEVENTS_EVENTS_H
#define TAPLINE_TOOLS_DYNEVENTS_EVENTS_H

#include <tapline/compat.h>
#include <tapline/target.h>

#include "tools/dynevents/dialect.h"
#include "tools/dynevents/error_log.h"

/* The lines of dynamic_events, in the order that they were first seen. */
struct listing {
	char **lines;
	size_t count;
};

/* Start with it zeroed, but for what it is given. It owns none of that. */
struct dynamic_events {
	const struct tapline_compat_options *options;
	const struct dialect *dialect;
	struct error_log *log;
	int handle;

	struct listing listing;
	bool kernel_added_last;
	struct tapline_target *target;
	unsigned int target_uses;
};

void dynamic_events_release(struct dynamic_events *events);
/* @line has no newline or comment. */
int dynamic_events_run(struct dynamic_events *events, const char *line);
int dynamic_events_write(struct dynamic_events *events, FILE *stream);
int dynamic_events_clear(struct dynamic_events *events);

#endif
