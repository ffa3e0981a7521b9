// SPDX-License-Identifier: GPL-2.0
/* -o and --format. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static const char *const format_names[] = {
	[FORMAT_TEXT] = "text",
	[FORMAT_JSON] = "json",
	[FORMAT_OPENMETRICS] = "openmetrics",
	[FORMAT_FOLDED] = "folded",
	[FORMAT_TRACE_EVENT] = "trace-event",
	[FORMAT_HTML] = "html",
};

static int set_path(void *state, const char *path)
{
	struct destination *destination = state;

	if (!*path)
		return fail_usage("-o needs a file's name");
	destination->path = strcmp(path, "-") ? path : NULL;
	return STATUS_OK;
}

static int set_format(void *state, const char *name)
{
	struct destination *destination = state;
	unsigned int allowed = 1U << FORMAT_TEXT | 1U << FORMAT_JSON | destination->more_formats;
	char choices[128];
	int length = 0;

	for (enum format format = 0; format < ARRAY_SIZE(format_names); format++) {
		if (!(allowed & 1U << format))
			continue;
		if (!strcmp(name, format_names[format])) {
			destination->format = format;
			return STATUS_OK;
		}
		length += snprintf(choices + length, sizeof(choices) - length, "%s%s",
				   length ? ", " : "", format_names[format]);
	}
	return fail_usage("--format cannot be \"%s\"; the choices are %s", name, choices);
}

const struct cli_option destination_options[] = {
	{ "output", 'o', "FILE", "Write there, not to standard output", .set = set_path },
	{ "format", 0, "FORMAT", "text (the default), or json for JSON Lines", .set = set_format },
	{ 0 },
};

const struct cli_option summary_format_options[] = {
	{ "format", 0, "FORMAT", "Of the summary: text (the default) or json", .set = set_format },
	{ 0 },
};

int destination_open(const struct destination *destination, int *fd)
{
	const char *path = destination->path;

	if (path)
		*fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
	else
		*fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? fail("cannot write to %s: %m", path ? path : "standard output") :
			 STATUS_OK;
}

int destination_redirect(const struct destination *destination)
{
	int fd, status;

	if (!destination->path)
		return STATUS_OK;
	status = destination_open(destination, &fd);
	if (status)
		return status;
	if (dup2(fd, STDOUT_FILENO) < 0)
		status = fail("cannot write to %s: %m", destination->path);
	close(fd);
	return status;
}

bool takes_escapes(int fd)
{
	const char *terminal = getenv("TERM");

	return isatty(fd) && !(terminal && !strcmp(terminal, "dumb"));
}
