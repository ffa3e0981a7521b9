// SPDX-License-Identifier: GPL-2.0
#include "replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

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
	if (!fstat(STDOUT_FILENO, &output) && output.st_dev == file.st_dev &&
	    output.st_ino == file.st_ino)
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
