// SPDX-License-Identifier: LGPL-2.1-or-later
/* Runs checks, for a caller's callback or for an error. */
#include "tools/doctor/check.h"

#include <stdarg.h>

#include "util/cleanup.h"

static const struct {
	const char *name;
	void (*run)(struct exam *exam);
} all_checks[] = {
#define CHECK_ENTRY(upper, lower) { #lower, examine_##lower },
	DOCTOR_CHECKS(CHECK_ENTRY)
#undef CHECK_ENTRY
};

void exam_report(struct exam *exam, enum tapline_severity severity, const char *fix,
		 const char *format, ...)
{
	char message[1024];
	const struct tapline_finding finding = { exam->check, severity, message, fix };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	exam->has_reported = true;
	if (!exam->result)
		exam->result = exam->callback(&finding, exam->context);
}

static int run_checks(unsigned int checks, tapline_finding_fn callback, void *context)
{
	struct exam exam = { .callback = callback, .context = context };

	if (uname(&exam.system))
		return -errno;
	for (size_t i = 0; i < ARRAY_SIZE(all_checks) && !exam.result; i++) {
		exam.check = all_checks[i].name;
		exam.has_reported = false;
		if (checks & 1U << i)
			all_checks[i].run(&exam);
	}
	free(exam.config);
	return exam.result;
}

int tapline_diagnose(tapline_finding_fn callback, void *context)
{
	return run_checks(~0U, callback, context);
}

struct explanation {
	struct tapline_error **error;
	int code;
	const char *action;
	enum tapline_severity worst;
};

static int keep_worst(const struct tapline_finding *finding, void *context)
{
	struct explanation *explanation = context;

	if (finding->severity <= explanation->worst || !finding->fix)
		return 0;
	if (explanation->worst && explanation->error)
		tapline_error_destroy(*explanation->error);
	explanation->worst = finding->severity;
	error_system(explanation->error, explanation->code, "cannot %s: %s", explanation->action,
		     finding->message);
	error_add_line(explanation->error, "%s", finding->fix);
	return 0;
}

bool doctor_explain(struct tapline_error **error, int code, const char *action, unsigned int checks)
{
	struct explanation explanation = { error, code, action, TAPLINE_SEVERITY_OK };

	run_checks(checks, keep_worst, &explanation);
	return explanation.worst != TAPLINE_SEVERITY_OK;
}

static int add_finding(const struct tapline_finding *finding, void *context)
{
	struct explanation *explanation = context;

	if (finding->severity < TAPLINE_SEVERITY_WARNING)
		return 0;
	explanation->worst = finding->severity;
	error_add_line(explanation->error, "Here, %s.", finding->message);
	error_add_line(explanation->error, "%s", finding->fix);
	return 0;
}

bool doctor_add_lines(struct tapline_error **error, unsigned int checks)
{
	struct explanation explanation = { .error = error };

	run_checks(checks, add_finding, &explanation);
	return explanation.worst != TAPLINE_SEVERITY_OK;
}
