/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Runs checks of the machine. Each check lives beside what it looks at. "tapline doctor" runs them
 * all, and a call that has failed runs the few that could say why.
 */
#ifndef TAPLINE_UTIL_CHECKUP_H
#define TAPLINE_UTIL_CHECKUP_H

#include <sys/utsname.h>
#include <tapline/doctor.h>

#include "util/error.h"

struct checkup {
	tapline_finding_fn callback;
	void *context;
	int result;
	const char *check; /* the name of the one that is running */
	bool has_reported;
	struct utsname system;
	char *config; /* the kernel's options that are set, a line each, after a newline */
	bool has_sought_config;
};

typedef void (*check_fn)(struct checkup *checkup);

struct checkup checkup_begin(tapline_finding_fn callback, void *context);
void checkup_run(struct checkup *checkup, const char *name, check_fn check);
/* Returns 0, a negative errno, or the result with which the callback ended it. */
int checkup_end(struct checkup *checkup);

PRINTF_LIKE(4)
void checkup_report(struct checkup *checkup, enum tapline_severity severity, const char *fix,
		    const char *format, ...);
/* Says nothing if this check has reported something already. */
#define checkup_pass(checkup, ...)                                                       \
	do {                                                                             \
		if (!(checkup)->has_reported)                                            \
			checkup_report(checkup, TAPLINE_SEVERITY_OK, NULL, __VA_ARGS__); \
	} while (0)
#define checkup_note(checkup, ...) checkup_report(checkup, TAPLINE_SEVERITY_NOTE, __VA_ARGS__)
#define checkup_warn(checkup, ...) checkup_report(checkup, TAPLINE_SEVERITY_WARNING, __VA_ARGS__)
#define checkup_fail(checkup, ...) checkup_report(checkup, TAPLINE_SEVERITY_ERROR, __VA_ARGS__)

/* A list for the calls below, with the deepest cause first. A NULL ends it. */
#define CHECKS(...) ((const check_fn[]){ __VA_ARGS__, NULL })

/*
 * If any of @checks finds fault, makes the first of the worst findings into an error, with its fix.
 * @action completes "cannot ...".
 */
bool checkup_explain(struct tapline_error **error, int code, const char *action,
		     const check_fn *checks);
/* Adds whatever @checks find fault with below the error just made. Returns whether they did. */
bool checkup_add_lines(struct tapline_error **error, const check_fn *checks);

#endif
