// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/checkup.h"

#include "util/cleanup.h"

struct checkup checkup_begin(tapline_finding_fn callback, void *context)
{
	struct checkup checkup = { .callback = callback, .context = context };

	checkup.result = uname(&checkup.system) ? -errno : 0;
	return checkup;
}

void checkup_run(struct checkup *checkup, const char *name, check_fn check)
{
	checkup->check = name;
	checkup->has_reported = false;
	if (!checkup->result)
		check(checkup);
}

int checkup_end(struct checkup *checkup)
{
	free(checkup->config);
	return checkup->result;
}

void checkup_report(struct checkup *checkup, enum tapline_severity severity, const char *fix,
		    const char *format, ...)
{
	char message[1024];
	const struct tapline_finding finding = { checkup->check, severity, message, fix };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	checkup->has_reported = true;
	if (!checkup->result)
		checkup->result = checkup->callback(&finding, checkup->context);
}

struct explanation {
	struct tapline_error **error;
	int code;
	const char *action;
	enum tapline_severity worst;
};

static bool finds_fault(const check_fn *checks, tapline_finding_fn callback,
			struct explanation explanation)
{
	struct checkup checkup = checkup_begin(callback, &explanation);

	while (*checks)
		checkup_run(&checkup, NULL, *checks++);
	checkup_end(&checkup);
	return explanation.worst != TAPLINE_SEVERITY_OK;
}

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

bool checkup_explain(struct tapline_error **error, int code, const char *action,
		     const check_fn *checks)
{
	return finds_fault(checks, keep_worst,
			   (struct explanation){ error, code, action, TAPLINE_SEVERITY_OK });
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

bool checkup_add_lines(struct tapline_error **error, const check_fn *checks)
{
	return finds_fault(checks, add_finding, (struct explanation){ .error = error });
}
