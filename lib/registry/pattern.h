/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which probes a request to delete is about. <tapline/registry.h> gives the forms. */
#ifndef TAPLINE_REGISTRY_PATTERN_H
#define TAPLINE_REGISTRY_PATTERN_H

#include <stdbool.h>

/* Whether it names a group or an event at all. */
bool pattern_is_valid(const char *pattern);
/* @name is GROUP/EVENT, and @line the probe's listing. */
bool pattern_matches(const char *pattern, const char *name, const char *line);

#endif
