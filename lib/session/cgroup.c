// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define FIND_YOURS "A process's cgroup is what follows \"0::\" in /proc/PID/cgroup."

static long file_system_of(const char *path)
{
	struct statfs status;

	return statfs(path, &status) ? 0 : (long)status.f_type;
}

static int open_directory(const char *directory, const char *path, struct tapline_error **error)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), code = -errno;

	if (fd >= 0 && file_system_of(directory) == CGROUP2_SUPER_MAGIC)
		return fd;
	if (fd >= 0) {
		close(fd);
		code = -ENOENT;
	}
	if (code != -ENOENT && code != -ENOTDIR)
		return error_system(error, code, "cannot open the cgroup %s: %s", directory,
				    strerror(-code));
	error_usage(error, code, "there is no cgroup \"%s\": %s is no directory of cgroup2", path,
		    directory);
	error_add_line(error, FIND_YOURS);
	return code;
}

int cgroup_open(const char *path, struct tapline_error **error)
{
	long type = path[0] == '/' ? file_system_of(path) : 0;
	AUTO_FREE char *directory = NULL;
	char top[PATH_MAX];

	if (!path[0])
		return error_usage(error, -EINVAL, "--cgroup needs a path, such as /system.slice");
	if (type == CGROUP2_SUPER_MAGIC)
		return open_directory(path, path, error);
	if (type == CGROUP_SUPER_MAGIC) {
		error_usage(error, -EINVAL,
			    "%s is a cgroup of version 1, and tapline needs version 2", path);
		error_add_line(error, FIND_YOURS);
		return -EINVAL;
	}
	if (!find_mount("cgroup2", top))
		return error_usage(
			error, -ENOENT,
			"cannot find the cgroup \"%s\", since cgroup2 is not mounted; as root, run: mount -t cgroup2 none DIR",
			path);
	/* A path that starts with the mount is a slip in a whole path, and is best shown as typed. */
	if (!strncmp(path, top, strlen(top)) && path[strlen(top)] == '/')
		return open_directory(path, path, error);
	directory = text_format("%s/%s", top, path + strspn(path, "/"));
	return directory ? open_directory(directory, path, error) : error_no_memory(error);
}
