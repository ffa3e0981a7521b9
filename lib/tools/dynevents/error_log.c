// SPDX-License-Identifier: LGPL-2.1-or-later
#include "tools/dynevents/error_log.h"

#include <tapline/text.h>
#include <time.h>

#include "tools/dynevents/kernel_file.h"
#include "util/cleanup.h"
#include "util/text.h"

#define COMMAND_PREFIX "  Command: "

static void drop_entries(struct error_log *log)
{
	while (log->count)
		free(log->entries[--log->count]);
}

void error_log_release(struct error_log *log)
{
	drop_entries(log);
	free(TAKE(log->seen));
}

void error_log_add(struct error_log *log, char *entry)
{
	if (!entry)
		return;
	if (log->count == ERROR_LOG_ENTRIES) {
		free(log->entries[0]);
		memmove(log->entries, log->entries + 1, --log->count * sizeof(*log->entries));
	}
	log->entries[log->count++] = entry;
}

/* An entry is a message, a command and a caret, each on a line. NULL if no whole one is left. */
static const char *find_caret_line(const char *entry)
{
	const char *command = strchr(entry, '\n');
	const char *caret = command ? strchr(command + 1, '\n') : NULL;

	return caret && strchr(caret + 1, '\n') ? caret + 1 : NULL;
}

int error_log_intercept(struct error_log *log, char **entry)
{
	const char *caret;
	int column = -1;
	char *text;

	*entry = NULL;
	if (kernel_file_read(log->handle, &text))
		return column;
	for (const char *at = text; (caret = find_caret_line(at));) {
		size_t length = strchr(caret, '\n') + 1 - at;

		/* Its time tells it from all others. */
		if (!log->seen || !memmem(log->seen, strlen(log->seen), at, length)) {
			error_log_add(log, *entry);
			*entry = strndup(at, length);
			column = (int)(strspn(caret, " ") - strlen(COMMAND_PREFIX));
		}
		at += length;
	}
	free(log->seen);
	log->seen = text;
	return column;
}

void error_log_update(struct error_log *log)
{
	char *entry;

	error_log_intercept(log, &entry);
	error_log_add(log, entry);
}

void error_log_add_refusal(struct error_log *log, const char *line,
			   const struct tapline_error *error)
{
	size_t column = 0, length;
	struct timespec now;
	struct text entry;
	FILE *stream = text_open(&entry);

	if (!stream)
		return;
	clock_gettime(CLOCK_MONOTONIC, &now);
	tapline_error_span(error, &column, &length);
	fprintf(stream, "[%5lld.%06ld] %s: error: ", (long long)now.tv_sec, now.tv_nsec / 1000,
		strchr("ft", line[0]) ? "trace_fprobe" : "trace_kprobe");
	tapline_print_text(tapline_error_message(error), stream);
	fprintf(stream, "\n" COMMAND_PREFIX "%s\n%*s^\n", line,
		(int)(strlen(COMMAND_PREFIX) + column), "");
	error_log_update(log);
	error_log_add(log, text_close(&entry));
}

void error_log_write(struct error_log *log, FILE *stream)
{
	error_log_update(log);
	for (size_t i = 0; i < log->count; i++)
		fputs(log->entries[i], stream);
}

int error_log_clear(struct error_log *log)
{
	int err = kernel_file_truncate(log->handle);

	if (!err)
		error_log_release(log);
	return err;
}
