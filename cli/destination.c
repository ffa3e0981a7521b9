// SPDX-License-Identifier: GPL-2.0
/* -o and --format. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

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
	struct tapline_format format = { .size = sizeof(format) };
	char choices[256] = "";

	for (size_t i = 0; tapline_format_describe(i, &format); i++) {
		size_t length = strlen(choices);

		if (!(format.uses & (TAPLINE_FORMAT_EVENTS | destination->more_uses)))
			continue;
		if (!strcmp(name, format.name)) {
			destination->format = format;
			return STATUS_OK;
		}
		snprintf(choices + length, sizeof(choices) - length, "%s%s", length ? ", " : "",
			 format.name);
	}
	return fail_usage("--format cannot be \"%s\"; the choices are %s", name, choices);
}

static int set_time_style(void *destination, const char *name)
{
	static const char *const names[] = {
		[TAPLINE_TIME_MONOTONIC] = "monotonic",
		[TAPLINE_TIME_WALL] = "wall",
		[TAPLINE_TIME_RELATIVE] = "relative",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i])) {
			((struct destination *)destination)->time_style = i;
			return STATUS_OK;
		}
	}
	return fail_usage("--time takes monotonic, wall or relative, not \"%s\"", name);
}

const struct cli_option time_options[] = {
	{ "time", 0, "STYLE", "In text: monotonic (the default), wall or relative",
	  .set = set_time_style },
	{ 0 },
};

int destination_check_time(const struct destination *destination)
{
	const struct tapline_format *format = &destination->format;

	if (destination->time_style && (format->json || format->uses & TAPLINE_FORMAT_EXPORT))
		return fail_usage(
			"--time is for text; the other formats always have CLOCK_MONOTONIC");
	return STATUS_OK;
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

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

int destination_check_input(const struct destination *destination, const char *input)
{
	struct stat written, source;

	/* A terminal, say, can be both. */
	if (!destination->path || !input || stat(destination->path, &written) ||
	    !S_ISREG(written.st_mode))
		return STATUS_OK;
	if (stat(input, &source) || !is_same_file(&written, &source))
		return STATUS_OK;
	return fail_usage("-o %s would overwrite %s, which is an input; name another file",
			  destination->path, input);
}

int destination_check_inputs(const struct destination *destination, const struct probe_set *set)
{
	int status = destination_check_input(destination, set->btf_file) ?:
			     destination_check_input(destination,
						     set->vmlinux ?: getenv("TAPLINE_VMLINUX"));

	for (size_t i = 0; !status && i < set->files.count; i++) {
		const char *file = set->files.words[i];

		status = destination_check_input(destination,
						 strcmp(file, "-") ? file : "/dev/stdin");
	}
	for (size_t i = 0; !status && i < set->modules.count; i++)
		status = destination_check_input(destination, set->modules.words[i]);
	return status;
}

int destination_open(struct destination *destination, int *fd)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
	const char *path = destination->path;

	*fd = path ? open(path, flags | O_EXCL, 0666) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	destination->is_new = path && *fd >= 0;
	if (path && *fd < 0 && errno == EEXIST)
		*fd = open(path, flags, 0666);
	return *fd < 0 ? fail("cannot write to %s: %m", path ? path : "standard output") :
			 STATUS_OK;
}

bool destination_has_earlier_output(const struct destination *destination, int fd)
{
	struct stat file;

	return destination->path && !fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_size;
}

int destination_empty(const struct destination *destination, int fd)
{
	if (destination_has_earlier_output(destination, fd) && RETRY_ON_EINTR(ftruncate(fd, 0)))
		return fail("cannot write to %s: %m", destination->path);
	return STATUS_OK;
}

void destination_abandon(const struct destination *destination, int fd)
{
	struct stat ours, named;

	if (destination->is_new && !fstat(fd, &ours) && !ours.st_size &&
	    !lstat(destination->path, &named) && is_same_file(&ours, &named))
		unlink(destination->path);
}

int destination_redirect(struct destination *destination)
{
	int fd, status;

	if (!destination->path || destination->is_redirected)
		return STATUS_OK;
	status = destination_open(destination, &fd);
	if (status)
		return status;
	status = destination_empty(destination, fd);
	if (!status && dup2(fd, STDOUT_FILENO) < 0)
		status = fail("cannot write to %s: %m", destination->path);
	close(fd);
	destination->is_redirected = !status;
	return status;
}

bool takes_escapes(int fd)
{
	const char *terminal = getenv("TERM");

	return isatty(fd) && !(terminal && !strcmp(terminal, "dumb"));
}

/* ---- Replacing a file in one step ---- */

/* Beside the file, with an ending that no collector looks for. */
#define DRAFT_SUFFIX ".tmp-XXXXXX"

struct draft {
	char target[PATH_MAX];
	char path[PATH_MAX + sizeof(DRAFT_SUFFIX)];
	FILE *stream;
};

bool replace_is_possible(const char *path)
{
	struct stat file, output;

	if (stat(path, &file))
		return true;
	/* As with /dev/stdout, when that is redirected. */
	if (!fstat(STDOUT_FILENO, &output) && is_same_file(&output, &file))
		return false;
	return S_ISREG(file.st_mode);
}

static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat file;

	umask(mask);
	return stat(path, &file) ? 0666 & ~mask : file.st_mode & 0777;
}

static int draft_abandon(const struct draft *draft)
{
	int cause = errno;

	unlink(draft->path);
	return fail("cannot write to %s: %s", draft->target, strerror(cause));
}

static int draft_open(struct draft *draft, const char *path)
{
	int fd, status;

	/* A symbolic link stays one. */
	if (!realpath(path, draft->target))
		snprintf(draft->target, sizeof(draft->target), "%s", path);
	snprintf(draft->path, sizeof(draft->path), "%s" DRAFT_SUFFIX, draft->target);
	draft->stream = NULL;
	fd = mkostemp(draft->path, O_CLOEXEC);
	if (fd < 0)
		return fail("cannot create a file beside %s, to replace it with: %m", path);
	if (!fchmod(fd, mode_for(draft->target)))
		draft->stream = fdopen(fd, "w");
	if (draft->stream)
		return STATUS_OK;
	status = draft_abandon(draft);
	close(fd);
	return status;
}

int replace_check(const char *path)
{
	struct draft draft;
	int status = draft_open(&draft, path);

	if (!draft.stream)
		return status;
	fclose(draft.stream);
	unlink(draft.path);
	return STATUS_OK;
}

int replace_file(const char *path, const char *text, size_t size)
{
	struct draft draft;
	int status = draft_open(&draft, path);
	bool is_whole;

	if (!draft.stream)
		return status;
	is_whole = fwrite(text, 1, size, draft.stream) == size;
	if (fclose(draft.stream) || !is_whole || rename(draft.path, draft.target))
		return draft_abandon(&draft);
	return STATUS_OK;
}
