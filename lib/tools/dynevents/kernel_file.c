// SPDX-License-Identifier: LGPL-2.1-or-later
#include "tools/dynevents/kernel_file.h"

#include <fcntl.h>
#include <stdint.h>

#include "util/cleanup.h"
#include "util/file.h"

static int reopen(int handle, int flags)
{
	int fd = open(path_of_descriptor(handle).text, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int kernel_file_read(int handle, char **text)
{
	AUTO(contents_release) struct contents contents = { 0 };
	AUTO_CLOSE int fd = reopen(handle, O_RDONLY);
	int err = fd < 0 ? fd : contents_read(fd, SIZE_MAX, &contents);

	if (!err)
		*text = TAKE(contents.bytes);
	return err;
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
