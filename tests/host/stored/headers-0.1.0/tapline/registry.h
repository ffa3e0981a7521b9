/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events that outlive the program that adds them. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_REGISTRY_H
#define TAPLINE_REGISTRY_H

#include <tapline/probe.h>

struct tapline_registry_options {
	size_t size;
	bool lttng; /* show them to LTTng, and not to ftrace and perf */
	/* Optional. Hears of the matches of a glob that are left out, since LTTng has them. */
	void (*warn)(const char *message, void *context);
	void *context;
};

/*
 * Makes an event of each probe, or appends it to the event that has its name, kind and fields. It
 * adds all of them or none, and loads the modules if need be. @options may be NULL.
 *
 * A clash is -EEXIST, with the diagnostic EVENT_EXISTS, OTHER_BACKEND, OTHER_PROBE_KIND,
 * OTHER_FIELDS or SAME_PROBE.
 */
TAPLINE_API int tapline_registry_add(const struct tapline_probes *probes,
				     const struct tapline_registry_options *options,
				     struct tapline_error **error);

/*
 * Deletes the probes that any of @patterns matches, and each event with its last probe. The list
 * ends with NULL. A pattern is what the kernel takes after "-:", which may come first here too:
 *
 *   EVENT | GROUP/EVENT | GROUP/   [TARGET [NAME=FETCHARG...]]
 *
 * with the rest as it is listed. A whole line of the listing will do as well. Nothing is deleted
 * if a pattern matches nothing (-ENOENT) or an event is in use (-EBUSY).
 */
TAPLINE_API int tapline_registry_delete(const char *const *patterns, struct tapline_error **error);
/* Likewise, but it is no error if there is none. */
TAPLINE_API int tapline_registry_delete_all(struct tapline_error **error);

/* One probe of an event. It lasts until the callback returns, and may grow at its end. */
struct tapline_registry_entry {
	const char *name; /* GROUP/EVENT */
	const char *line; /* as the kernel's dynamic_events would list it, with no newline */
	bool lttng;
	unsigned int consumers; /* each ftrace instance, perf as a whole, and each subscriber */
};

/* A result other than 0 ends the list, and is what tapline_registry_list() returns. */
typedef int (*tapline_registry_fn)(const struct tapline_registry_entry *entry, void *context);

/* In the order that they were added. Only tapline_registry_add() ever loads the module. */
TAPLINE_API int tapline_registry_list(tapline_registry_fn callback, void *context,
				      struct tapline_error **error);

#endif
