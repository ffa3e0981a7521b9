/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What stands in the way of tracing on this machine. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_DOCTOR_H
#define TAPLINE_DOCTOR_H

#include <tapline/base.h>

enum tapline_severity {
	TAPLINE_SEVERITY_OK,
	TAPLINE_SEVERITY_NOTE, /* something optional is absent, or could not be checked */
	TAPLINE_SEVERITY_WARNING, /* some probes will be refused */
	TAPLINE_SEVERITY_ERROR, /* nothing can be traced */
};

/* It lasts until the callback returns, and may grow at its end. */
struct tapline_finding {
	const char *check; /* a fixed name, such as "lockdown" */
	enum tapline_severity severity;
	const char *message;
	const char *fix; /* NULL if there is nothing to do */
};

/* A result other than 0 ends the findings, and is what tapline_diagnose() returns. */
typedef int (*tapline_finding_fn)(const struct tapline_finding *finding, void *context);

/* Every check gives at least one finding. It loads nothing and changes nothing. */
TAPLINE_API int tapline_diagnose(tapline_finding_fn callback, void *context);

#endif
