// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compat/kernel_file.h"

#include <fcntl.h>

#include "util/cleanup.h"

static int reopen(int handle, int flags)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int kernel_file_read(int handle, char **text)
{
	AUTO_CLOSE int fd = reopen(handle, O_RDONLY);
	AUTO_FREE char *all = NULL;
	size_t size = 0;

	if (fd < 0)
		return fd;
	for (;;) {
		char *grown = realloc(all, size + BUFSIZ + 1);
		ssize_t count;

		if (!grown)
			return -ENOMEM;
		all = grown;
		count = TEMP_FAILURE_RETRY(read(fd, all + size, BUFSIZ));
		if (count < 0)
			return -errno;
		if (!count)
			break;
		size += count;
	}
	all[size] = '\0';
	*text = TAKE(all);
	return 0;
}

int kernel_file_append(int handle, const char *text)
{
	AUTO_CLOSE int fd = reopen(handle, O_WRONLY | O_APPEND);

	if (fd < 0)
		return fd;
	return write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

int kernel_file_truncate(int handle)
{
	AUTO_CLOSE int fd = reopen(handle, O_WRONLY | O_TRUNC);

	return fd < 0 ? fd : 0;
}
