// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lang/diagnostic.h"

#include <stdarg.h>

#include "util/cleanup.h"
#include "util/text.h"

const char *diagnostic_name(enum diagnostic diagnostic)
{
#define DIAGNOSTIC_NAME(name, text) [DIAG_##name] = #name,
	static const char *const names[] = { [DIAG_NONE] = "NONE", DIAGNOSTICS(DIAGNOSTIC_NAME) };
#undef DIAGNOSTIC_NAME

	return names[diagnostic];
}

void report_blame(struct report *report, enum diagnostic diagnostic, struct text_span span)
{
	report->diagnostic = diagnostic;
	report->span = span;
	error_point(report->error, report->origin, span);
	error_set_diagnostic(report->error, diagnostic_name(diagnostic));
}

void report_refusal(struct report *report, enum diagnostic diagnostic, struct text_span span,
		    const char *suggestion, const char *format, ...)
{
	AUTO_FREE char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = text_format_list(format, arguments);
	va_end(arguments);

	if (!message)
		error_no_memory(report->error);
	else if (suggestion)
		error_usage(report->error, -EINVAL, "%s; did you mean \"%s\"?", message,
			    suggestion);
	else
		error_usage(report->error, -EINVAL, "%s", message);
	report_blame(report, diagnostic, span);
}
