// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>

#include "cli.h"

static void say_list(const char *format, va_list arguments)
{
	char *message;

	if (vasprintf(&message, format, arguments) < 0)
		message = NULL;
	fputs("tapline: ", stderr);
	tapline_print_text(message ? message : "out of memory", stderr);
	putc('\n', stderr);
	free(message);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
}

int fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
	return STATUS_FAILED;
}

int fail_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
	return STATUS_USAGE;
}

int fail_with(struct tapline_error *error)
{
	int status = tapline_error_is_usage(error) ? STATUS_USAGE : STATUS_FAILED;

	tapline_error_print(error, "tapline", stderr);
	tapline_error_destroy(error);
	return status;
}

void warn_with(struct tapline_error *error)
{
	say("warning: %s", tapline_error_message(error));
	tapline_error_destroy(error);
}

void print_warning(const char *warning, void *context __attribute__((unused)))
{
	say("warning: %s", warning);
}
