// SPDX-License-Identifier: LGPL-2.1-or-later
/* The tasks that have yet to return through the module's trampoline, and so keep it loaded. */
#include <glob.h>
#include <limits.h>
#include <tapline/tapline.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define NAMES_MAX 8

static int find_trampoline(char *line, size_t length __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	return strstr(line, " tapline_trampoline") != NULL;
}

/* @task is its directory in /proc. A task chooses its own name, so that may hold anything. */
static void print_task(const char *task, FILE *stream)
{
	char path[PATH_MAX];
	struct first_line name;

	snprintf(path, sizeof(path), "%s/comm", task);
	name = first_line(path);
	tapline_print_text(name.text, stream);
	fprintf(stream, "-%s", strrchr(task, '/') + 1);
}

static size_t print_sleepers(FILE *stream)
{
	glob_t tasks = { 0 };
	size_t count = 0;

	glob("/proc/[0-9]*/task/[0-9]*", 0, NULL, &tasks);
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/stack", tasks.gl_pathv[i]);
		if (read_lines(path, find_trampoline, NULL) <= 0 || count++ >= NAMES_MAX)
			continue;
		fputs(count == 1 ? ": " : ", ", stream);
		print_task(tasks.gl_pathv[i], stream);
	}
	globfree(&tasks);
	return count;
}

char *tapline_describe_sleepers(void)
{
	struct first_line parameter = first_line("/sys/module/tapline/parameters/calls_in_flight");
	unsigned long calls = strtoul(parameter.text, NULL, 10);
	struct text text;
	size_t count;

	if (!calls || !text_open(&text))
		return NULL;
	fprintf(text.stream, "tapline.ko cannot be unloaded until %lu traced call%s returned",
		calls, calls == 1 ? " has" : "s have");
	count = print_sleepers(text.stream);
	if (count > NAMES_MAX)
		fprintf(text.stream, " and %zu more tasks", count - NAMES_MAX);
	if (!count && geteuid())
		fputs("; root can see which tasks made them", text.stream);
	return text_close(&text);
}
