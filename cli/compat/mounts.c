// SPDX-License-Identifier: GPL-2.0
#include "compat/compat.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "cli.h"

#define TRACEFS "/sys/kernel/tracing"
#define OUR_TYPE "fuse.tapline"
#define FUSE_DEVICE "/dev/fuse"

static const char *join(char path[PATH_MAX], const char *directory, const char *name)
{
	snprintf(path, PATH_MAX, "%s/%s", directory, name);
	return path;
}

static int add_directory(struct mounts *mounts, const char *directory)
{
	char path[PATH_MAX], **grown;

	/* A mount of one instance has no README, and its error_log is another. */
	if (access(join(path, directory, "README"), F_OK))
		return STATUS_OK;
	for (size_t i = 0; i < mounts->count; i++)
		if (!strcmp(mounts->directories[i], directory))
			return STATUS_OK;
	grown = reallocarray(mounts->directories, mounts->count + 1, sizeof(*grown));
	if (grown) {
		mounts->directories = grown;
		grown[mounts->count] = strdup(directory);
	}
	if (!grown || !grown[mounts->count])
		return fail("out of memory");
	mounts->count++;
	return STATUS_OK;
}

static int find_directories(struct mounts *mounts)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	int status = table ? STATUS_OK : fail("cannot read /proc/self/mounts: %m");
	const struct mntent *entry;
	char path[PATH_MAX];

	while (!status && (entry = getmntent(table))) {
		/* debugfs mounts it there when someone first looks, which would be too late. */
		if (!strcmp(entry->mnt_type, "debugfs"))
			status = add_directory(mounts, join(path, entry->mnt_dir, "tracing"));
		else if (!strcmp(entry->mnt_type, "tracefs"))
			status = add_directory(mounts, entry->mnt_dir);
		/* An outer compat's file would pass for the kernel's, and list our events again. */
		else if (!strcmp(entry->mnt_type, OUR_TYPE))
			umount2(entry->mnt_dir, MNT_DETACH);
	}
	if (table)
		endmntent(table);
	return status;
}

int mounts_enter(struct mounts *mounts)
{
	int status;

	*mounts = (struct mounts){ 0 };
	if (unshare(CLONE_NEWNS))
		return fail("cannot make a mount namespace: %m%s",
			    errno == EPERM ? "; compat needs root, so use sudo" : "");
	/* Others' mounts still arrive here, but ours go nowhere. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return fail("cannot keep mounts private: %m%s",
			    errno == EINVAL ? "; in a chroot, bind its root onto itself first" :
					      "");
	/* Without this, a script would mount it there itself, and so get the kernel's files. */
	if (access(TRACEFS "/README", F_OK) && mount("tracefs", TRACEFS, "tracefs", 0, NULL))
		return fail("cannot mount tracefs on " TRACEFS ": %m");
	status = add_directory(mounts, TRACEFS) ?: find_directories(mounts);
	return status || mounts->count ? status : fail("cannot find tracefs in " TRACEFS);
}

void mounts_release(struct mounts *mounts)
{
	while (mounts->count)
		free(mounts->directories[--mounts->count]);
	free(mounts->directories);
}

int mounts_cover(const struct mounts *mounts, const char *name, int *device, struct stat *status)
{
	char first[PATH_MAX], other[PATH_MAX], options[128];

	if (stat(join(first, mounts->directories[0], name), status))
		return fail("cannot find %s: %m", first);
	/* Without udev there is no node until FUSE is loaded, which even a mount that fails does. */
	if (access(FUSE_DEVICE, F_OK))
		mount("tapline", first, "fuse", 0, NULL);
	*device = open(FUSE_DEVICE, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (*device < 0)
		return fail("cannot open " FUSE_DEVICE ": %m; compat needs FUSE ('modprobe fuse')");
	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=%o,user_id=%u,group_id=%u,allow_other,default_permissions",
		 *device, S_IFREG, geteuid(), getegid());
	if (mount("tapline", first, OUR_TYPE, MS_NOSUID | MS_NODEV | MS_NOEXEC, options))
		return fail("cannot mount over %s: %m", first);
	for (size_t i = 1; i < mounts->count; i++)
		if (mount(first, join(other, mounts->directories[i], name), NULL, MS_BIND, NULL))
			return fail("cannot mount over %s: %m", other);
	return STATUS_OK;
}

void mounts_uncover(const struct mounts *mounts, const char *name)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < mounts->count; i++)
		umount2(join(path, mounts->directories[i], name), MNT_DETACH);
}
