// SPDX-License-Identifier: LGPL-2.1-or-later
/* The three files, and what each does when it is read, written or truncated. */
#include <fcntl.h>
#include <limits.h>

#include "engine/choice.h"
#include "tools/dynevents/events.h"
#include "tools/dynevents/kernel_file.h"
#include "util/cleanup.h"
#include "util/text.h"

#define DEFAULT_TRACEFS "/sys/kernel/tracing"
/* The kernel's buffer for a line, less its newline and NUL. */
#define LONGEST_LINE 4094

static const char *const file_names[] = {
	[TAPLINE_COMPAT_DYNAMIC_EVENTS] = "dynamic_events",
	[TAPLINE_COMPAT_ERROR_LOG] = "error_log",
	[TAPLINE_COMPAT_README] = "README",
};

struct tapline_compat {
	struct tapline_compat_options options;
	int handles[ARRAY_SIZE(file_names)];
	size_t handle_count;
	struct error_log log;
	struct dynamic_events events;
};

const char *tapline_compat_file_name(enum tapline_compat_file file)
{
	return (size_t)file < ARRAY_SIZE(file_names) ? file_names[file] : NULL;
}

static int open_handles(struct tapline_compat *compat, struct tapline_error **error)
{
	while (compat->handle_count < ARRAY_SIZE(file_names)) {
		char path[PATH_MAX];
		int fd, code;

		snprintf(path, sizeof(path), "%s/%s", compat->options.tracefs ?: DEFAULT_TRACEFS,
			 file_names[compat->handle_count]);
		fd = open(path, O_PATH | O_CLOEXEC);
		if (fd >= 0) {
			compat->handles[compat->handle_count++] = fd;
			continue;
		}
		code = error_system(error, -errno, "cannot open %s: %m", path);
		if (code == -ENOENT)
			error_add_line(error,
				       "It takes tracefs, and a kernel with dynamic events of "
				       "some kind, such as CONFIG_KPROBE_EVENTS.");
		return code;
	}
	compat->log.handle = compat->handles[TAPLINE_COMPAT_ERROR_LOG];
	compat->events.handle = compat->handles[TAPLINE_COMPAT_DYNAMIC_EVENTS];
	return 0;
}

static int set_up(struct tapline_compat *compat, const struct tapline_compat_options *options,
		  struct tapline_error **error)
{
	int err = copy_options(&compat->options, sizeof(compat->options), options);

	if (err)
		return error_usage(error, err, "this version of libtapline lacks an option");
	compat->events.options = &compat->options;
	compat->events.log = &compat->log;
	compat->events.dialect = dialect_find(compat->options.dialect);
	if (!compat->events.dialect)
		return error_usage(error, -EINVAL, "there is no dialect \"%s\"",
				   compat->options.dialect);
	/* A script's write has no room to say what the machine lacks, so that is found out first. */
	return engine_require_module("stand in for dynamic_events", error) ?:
		       open_handles(compat, error);
}

int tapline_compat_create(const struct tapline_compat_options *options,
			  struct tapline_compat **result, struct tapline_error **error)
{
	struct tapline_compat *compat = calloc(1, sizeof(*compat));
	int err = compat ? set_up(compat, options, error) : error_no_memory(error);

	if (err)
		tapline_compat_destroy(compat);
	else
		*result = compat;
	return err;
}

void tapline_compat_destroy(struct tapline_compat *compat)
{
	if (!compat)
		return;
	dynamic_events_release(&compat->events);
	error_log_release(&compat->log);
	while (compat->handle_count)
		close(compat->handles[--compat->handle_count]);
	free(compat);
}

static int write_readme(const struct tapline_compat *compat, FILE *stream)
{
	AUTO_FREE char *readme = NULL;
	int err = kernel_file_read(compat->handles[TAPLINE_COMPAT_README], &readme);

	if (!err)
		dialect_write_readme(compat->events.dialect, readme, stream);
	return err;
}

static int write_file(struct tapline_compat *compat, enum tapline_compat_file file, FILE *stream)
{
	switch (file) {
	case TAPLINE_COMPAT_DYNAMIC_EVENTS:
		return dynamic_events_write(&compat->events, stream);
	case TAPLINE_COMPAT_ERROR_LOG:
		error_log_write(&compat->log, stream);
		return 0;
	case TAPLINE_COMPAT_README:
		return write_readme(compat, stream);
	}
	return -EINVAL;
}

int tapline_compat_read(struct tapline_compat *compat, enum tapline_compat_file file, char **result)
{
	struct text text;
	int err = text_open(&text) ? write_file(compat, file, text.stream) : -ENOMEM;
	AUTO_FREE char *whole = text_close(&text);

	if (err || !whole)
		return err ?: -ENOMEM;
	*result = TAKE(whole);
	return 0;
}

int tapline_compat_truncate(struct tapline_compat *compat, enum tapline_compat_file file)
{
	if (file == TAPLINE_COMPAT_DYNAMIC_EVENTS)
		return dynamic_events_clear(&compat->events);
	return file == TAPLINE_COMPAT_ERROR_LOG ? error_log_clear(&compat->log) : 0;
}

int tapline_compat_write(struct tapline_compat *compat, enum tapline_compat_file file,
			 const char *data, size_t size)
{
	int err = 0;

	if (file != TAPLINE_COMPAT_DYNAMIC_EVENTS)
		return file == TAPLINE_COMPAT_ERROR_LOG ? 0 : -EINVAL;
	for (size_t at = 0; !err && at < size;) {
		const char *newline = memchr(data + at, '\n', size - at);
		size_t length = newline ? (size_t)(newline - data) - at : size - at;
		char line[LONGEST_LINE + 1];

		if (length > LONGEST_LINE || memchr(data + at, '\0', length))
			return -EINVAL;
		memcpy(line, data + at, length);
		line[length] = '\0';
		*strchrnul(line, '#') = '\0';
		err = dynamic_events_run(&compat->events, line);
		at += length + 1;
	}
	return err;
}
