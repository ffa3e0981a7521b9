/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lines of dynamic_events, in the order that they were first seen. */
#ifndef TAPLINE_TOOLS_DYNEVENTS_LISTING_H
#define TAPLINE_TOOLS_DYNEVENTS_LISTING_H

#include <stddef.h>

struct listing {
	char **lines;
	size_t count;
};

void listing_clear(struct listing *listing);
int listing_append(struct listing *listing, const char *line);
/* Reads the registry, and the kernel's file behind @handle. */
int listing_update(struct listing *listing, int handle);

#endif
