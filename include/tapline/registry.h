/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events for ftrace, perf and LTTng. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_REGISTRY_H
#define TAPLINE_REGISTRY_H

#include <tapline/probe.h>

/* Options for tapline_registry_add(). */
struct tapline_registry_options {
	size_t size;
	bool lttng; /* add the events to LTTng, and not to ftrace and perf */
	/*
	 * Optional. Is told when a glob's match is left out because LTTng has an event of its name.
	 */
	void (*warn)(const char *message, void *context);
	void *context; /* passed to @warn */
};

/*
 * Makes an event of each probe, as "tapline add" does. The module keeps these events in its
 * registry, so they outlive the program. If an event of the same name, kind and fields exists, the
 * probe joins it. The call adds all the probes or none, and loads tapline's modules if it must.
 * @options may be NULL.
 *
 * If a probe clashes with an event that exists, it gives -EEXIST. tapline_error_diagnostic() is
 * then EVENT_EXISTS, OTHER_BACKEND, OTHER_PROBE_KIND, OTHER_FIELDS or SAME_PROBE.
 */
TAPLINE_API int tapline_registry_add(const struct tapline_probes *probes,
				     const struct tapline_registry_options *options,
				     struct tapline_error **error);

/*
 * Deletes the probes that any of @patterns matches. An event goes when its last probe does.
 * @patterns is an array that ends with NULL. A pattern is what the kernel's dynamic_events takes
 * after "-:", with or without that prefix:
 *
 *   EVENT | GROUP/EVENT | GROUP/   [TARGET [NAME=FETCHARG...]]
 *
 * Spell the target and the fields as tapline_registry_list() does. A whole line of that listing is
 * a pattern too. Nothing is deleted if a pattern matches nothing (-ENOENT) or an event is in use
 * (-EBUSY).
 */
TAPLINE_API int tapline_registry_delete(const char *const *patterns, struct tapline_error **error);

/* Deletes all of tapline's events, or none if one is in use (-EBUSY). Having none is no error. */
TAPLINE_API int tapline_registry_delete_all(struct tapline_error **error);

/*
 * One probe of an added event. It is valid until the callback returns. A later library may add
 * members at the end.
 */
struct tapline_registry_entry {
	const char *name; /* GROUP/EVENT */
	const char *line; /* as the kernel's dynamic_events would list it, with no newline */
	bool lttng; /* the event is in LTTng, and not in tracefs */
	/* How many use the event: one for each ftrace instance and subscriber, and one for perf. */
	unsigned int consumers;
};

/*
 * Gets each entry. It returns 0 to go on. Any other value ends the list, and
 * tapline_registry_list() returns that value.
 */
typedef int (*tapline_registry_fn)(const struct tapline_registry_entry *entry, void *context);

/*
 * Calls @callback for each added probe, in the order in which they were added. Neither listing nor
 * deleting loads the module.
 */
TAPLINE_API int tapline_registry_list(tapline_registry_fn callback, void *context,
				      struct tapline_error **error);

#endif
