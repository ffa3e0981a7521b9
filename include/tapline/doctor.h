/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checking the machine. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_DOCTOR_H
#define TAPLINE_DOCTOR_H

#include <tapline/base.h>

/* How much a finding matters. */
enum tapline_severity {
	TAPLINE_SEVERITY_OK,
	TAPLINE_SEVERITY_NOTE, /* something optional is absent, or could not be checked */
	TAPLINE_SEVERITY_WARNING, /* some probes will be refused */
	TAPLINE_SEVERITY_ERROR, /* nothing can be traced */
};

/*
 * The outcome of one check. It is valid until the callback returns. A later library may add members
 * at the end.
 */
struct tapline_finding {
	const char *check; /* a fixed name, such as "lockdown" */
	enum tapline_severity severity;
	const char *message;
	const char *fix; /* NULL if there is nothing to do */
};

/*
 * Gets each finding. It returns 0 to go on. Any other value ends the checks, and tapline_diagnose()
 * returns that value.
 */
typedef int (*tapline_finding_fn)(const struct tapline_finding *finding, void *context);

/*
 * Looks for what stands in the way of tracing on this machine, as "tapline doctor" does. It calls
 * @callback at least once for each check, even one that passes. What only ails an engine that will
 * not be used is a note. It loads no module, and attaches and changes nothing.
 */
TAPLINE_API int tapline_diagnose(tapline_finding_fn callback, void *context);

/*
 * A task that sleeps inside a function whose exit is or was probed keeps tapline.ko from being
 * unloaded. This returns one line that names such tasks, which the caller must free. It returns
 * NULL if there are none, or if there is no memory.
 */
TAPLINE_API char *tapline_describe_sleepers(void);

#endif
