/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* What LTTng calls our events. */
#ifndef TAPLINE_ABI_LTTNG_H
#define TAPLINE_ABI_LTTNG_H

#ifdef __KERNEL__
#include <linux/kernel.h>
#include <linux/string.h>
#else
#include <stdio.h>
#include <string.h>
#endif

#define TAPLINE_LTTNG_NAME_SIZE 256 /* LTTng's own limit, with the NUL */

/* GROUP_EVENT, unless the event's name is the group's or starts with GROUP_ already. */
static inline void tapline_lttng_name(const char *group, const char *event,
				      char name[TAPLINE_LTTNG_NAME_SIZE])
{
	size_t length = strlen(group);

	snprintf(name, TAPLINE_LTTNG_NAME_SIZE, "%s_%s", group, event);
	for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
		*dash = '_';
	if (!strncmp(event, name, length) && (!event[length] || event[length] == '_'))
		snprintf(name, TAPLINE_LTTNG_NAME_SIZE, "%s", event);
}

#endif
