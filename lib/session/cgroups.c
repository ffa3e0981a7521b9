// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/order.h"

struct known_cgroup {
	uint64_t id;
	char path[]; /* "" if it was sought in vain */
};

static const struct known_cgroup *look_up(const struct cgroup_paths *paths, uint64_t id)
{
	struct known_cgroup **found = tfind(&id, &paths->known, compare_u64);

	return found ? *found : NULL;
}

int cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path)
{
	size_t size = strlen(path) + 1;
	struct known_cgroup *known;

	if (look_up(paths, id))
		return 0;
	known = malloc(sizeof(*known) + size);
	if (!known)
		return -ENOMEM;
	known->id = id;
	memcpy(known->path, path, size);
	if (tsearch(known, &paths->known, compare_u64))
		return 1;
	free(known);
	return -ENOMEM;
}

struct tree_walk {
	struct cgroup_paths *paths;
	dev_t device;
	char path[PATH_MAX];
};

/* Closes @fd. A cgroup's id is its directory's inode number, and its path ends at @length. */
static void walk_directory(struct tree_walk *walk, int fd, size_t length)
{
	struct stat status;
	DIR *directory = !fstat(fd, &status) && status.st_dev == walk->device ? fdopendir(fd) :
										NULL;

	if (!directory) {
		close(fd);
		return;
	}
	cgroup_paths_add(walk->paths, status.st_ino, length ? walk->path : "/");
	for (const struct dirent *entry; (entry = readdir(directory));) {
		size_t end = length + 1 + strlen(entry->d_name);
		int child;

		if (entry->d_type != DT_DIR || end >= sizeof(walk->path) ||
		    !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		snprintf(walk->path + length, sizeof(walk->path) - length, "/%s", entry->d_name);
		child = openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		/* What is mounted over a cgroup has another inode, and is not that cgroup. */
		if (child >= 0 && (fstat(child, &status) || status.st_ino != entry->d_ino))
			close(child);
		else if (child >= 0)
			walk_directory(walk, child, end);
	}
	closedir(directory);
}

/* mountinfo writes a blank as \040. */
static void unescape(char *text)
{
	char *out = text;

	for (; *text; text++) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			*out++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 |
					(text[3] - '0'));
			text += 3;
		} else {
			*out++ = *text;
		}
	}
	*out = '\0';
}

static int has_mount_id(char *line, size_t length __attribute__((unused)), void *id)
{
	size_t label = strlen("mnt_id:\t");

	return !strncmp(line, "mnt_id:\t", label) && !strcmp(line + label, id);
}

static bool is_in_mount(int fd, char *id)
{
	char path[40];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return read_lines(path, has_mount_id, id) > 0;
}

/* A line starts with the mount's id, its parent's, its device, its root and its place. */
static int walk_mount(char *line, size_t length __attribute__((unused)), void *paths)
{
	struct tree_walk walk = { .paths = paths };
	char *words[5];
	struct stat status;
	int fd;

	if (!strstr(line, " - cgroup2 "))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		words[i] = strsep(&line, " ");
		if (!words[i])
			return 0;
		unescape(words[i]);
	}
	/* From a root outside this cgroup namespace, such as "/..", the paths would be roundabout. */
	if (!strncmp(words[3], "/..", 3) || strlen(words[3]) >= sizeof(walk.path))
		return 0;
	fd = open(words[4], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* A later mount may hide this one. */
	if (fd < 0 || fstat(fd, &status) || !is_in_mount(fd, words[0])) {
		close_descriptor(&fd);
		return 0;
	}
	walk.device = status.st_dev;
	snprintf(walk.path, sizeof(walk.path), "%s", strcmp(words[3], "/") ? words[3] : "");
	walk_directory(&walk, fd, strlen(walk.path));
	return 0;
}

/* A failure only leaves some cgroups without names. */
static void note_all(struct cgroup_paths *paths)
{
	read_lines("/proc/self/mountinfo", walk_mount, paths);
}

void cgroup_paths_watch(struct cgroup_paths *paths)
{
	if (!paths->is_live)
		note_all(paths);
	paths->is_live = true;
}

const char *cgroup_paths_find(struct cgroup_paths *paths, uint64_t id)
{
	const struct known_cgroup *known = look_up(paths, id);

	if (!known && paths->is_live) {
		note_all(paths);
		/* The hit came before this search, so a cgroup that it missed has gone for good. */
		cgroup_paths_add(paths, id, "");
		known = look_up(paths, id);
	}
	return known && known->path[0] ? known->path : NULL;
}

void cgroup_paths_release(struct cgroup_paths *paths)
{
	tdestroy(paths->known, free);
}
