/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the checks share. */
#ifndef TAPLINE_TOOLS_DOCTOR_CHECK_H
#define TAPLINE_TOOLS_DOCTOR_CHECK_H

#include <sys/utsname.h>
#include <tapline/doctor.h>

#include "tools/doctor/doctor.h"

struct exam {
	tapline_finding_fn callback;
	void *context;
	int result;
	const char *check;
	bool has_reported;
	struct utsname system;
	char *config; /* the kernel's options that are set, a line each, after a newline */
	bool has_sought_config;
};

#define DECLARE_CHECK(upper, lower) void examine_##lower(struct exam *exam);
DOCTOR_CHECKS(DECLARE_CHECK)
#undef DECLARE_CHECK

PRINTF_LIKE(4)
void exam_report(struct exam *exam, enum tapline_severity severity, const char *fix,
		 const char *format, ...);
/* Says nothing if this check has reported something already. */
#define exam_pass(exam, ...)                                                       \
	do {                                                                       \
		if (!(exam)->has_reported)                                         \
			exam_report(exam, TAPLINE_SEVERITY_OK, NULL, __VA_ARGS__); \
	} while (0)
#define exam_note(exam, ...) exam_report(exam, TAPLINE_SEVERITY_NOTE, __VA_ARGS__)
#define exam_warn(exam, ...) exam_report(exam, TAPLINE_SEVERITY_WARNING, __VA_ARGS__)
#define exam_fail(exam, ...) exam_report(exam, TAPLINE_SEVERITY_ERROR, __VA_ARGS__)

/* False if the kernel's configuration cannot be found. */
bool exam_read_config(struct exam *exam);
/* Whether CONFIG_@option is known to be y or m. */
bool exam_has_option(struct exam *exam, const char *option);

enum lockdown {
	LOCKDOWN_UNKNOWN,
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

enum lockdown exam_lockdown(struct exam *exam);

#endif
