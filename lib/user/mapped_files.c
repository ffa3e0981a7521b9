// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/mapped_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <sys/resource.h>

#include "util/cleanup.h"
#include "util/clock_ns.h"

#define ANCESTORS_MAX 8
#define DELETED " (deleted)"
/* A mapping that seems older than this was timed by the clock of another time namespace. */
#define AGE_MAX (60 * NS_PER_SECOND)

/* The latest file that the kernel has told of in this way. */
struct known_file {
	uint64_t device;
	uint64_t inode;
	const char *path;
	uint32_t number;
};

struct found_file {
	char path[PATH_MAX + 32];
	int fd;
	struct stat status;
	bool is_in_reach; /* by a path that outlasts the process */
};

static int compare_known(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return strcmp(a->path, b->path);
}

/* A mapping that was there at the start has no time. */
static uint64_t wall_time_of(uint64_t time)
{
	uint64_t age = clock_ns(CLOCK_MONOTONIC) - time;

	return clock_ns(CLOCK_REALTIME) - (time && age < AGE_MAX ? age : 0);
}

/*
 * Overlays and btrfs give stat() another device than they give the kernel, and an overlay may add
 * high bits to the inode's number. A number is soon used again, so the file must also be old enough.
 */
static bool try_path(struct found_file *found, const struct sighting *sighting, uint64_t latest)
{
	const struct stat *status = &found->status;

	found->fd = open(found->path, O_PATH | O_CLOEXEC);
	if (found->fd >= 0 && !fstat(found->fd, &found->status) && S_ISREG(status->st_mode) &&
	    (uint32_t)status->st_ino == (uint32_t)sighting->inode &&
	    status->st_ctim.tv_sec * NS_PER_SECOND + status->st_ctim.tv_nsec <= latest)
		return true;
	close_descriptor(&found->fd);
	found->fd = -1;
	return false;
}

/* A process in a container may have exited already, while its parent is still there. */
static bool find_file(const struct spaces *spaces, const struct sighting *sighting,
		      struct found_file *found)
{
	uint64_t latest = wall_time_of(sighting->mapping.time);
	uint32_t pid = sighting->pid;

	snprintf(found->path, sizeof(found->path), "%s", sighting->path);
	found->is_in_reach = try_path(found, sighting, latest);
	if (found->is_in_reach && found->status.st_dev == sighting->device)
		return true;
	close_descriptor(&found->fd);
	found->is_in_reach = false;
	snprintf(found->path, sizeof(found->path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
		 sighting->mapping.start, sighting->mapping.end);
	if (try_path(found, sighting, UINT64_MAX))
		return true;
	for (int i = 0; pid && i < ANCESTORS_MAX; i++) {
		const struct space *space = spaces_latest(spaces, pid);

		snprintf(found->path, sizeof(found->path), "/proc/%u/root%s", pid, sighting->path);
		if (try_path(found, sighting, latest))
			return true;
		pid = space ? space->parent : 0;
	}
	snprintf(found->path, sizeof(found->path), "%s", sighting->path);
	found->is_in_reach = try_path(found, sighting, latest);
	return found->is_in_reach;
}

/* Its own path is the better one if that leads to it, since a debug file may lie beside it. */
static void prefer_own_path(struct found_file *found, const char *path)
{
	struct stat status;

	if (found->is_in_reach || stat(path, &status) || status.st_dev != found->status.st_dev ||
	    status.st_ino != found->status.st_ino)
		return;
	snprintf(found->path, sizeof(found->path), "%s", path);
	found->is_in_reach = true;
}

/* A file that is held open can be read after it has been deleted. Those out of reach need it more. */
static bool may_hold(const struct mapped_files *files, const struct found_file *found)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return files->open_count < limit.rlim_cur / (found->is_in_reach ? 4 : 2);
}

static bool is_as_it_was(const struct user_file *file, const struct stat *status)
{
	struct file_identity identity = file_identity_of(status);

	return file_identities_equal(&identity, &file->identity);
}

/* Takes @found's descriptor over. */
static int add_file(struct mapped_files *files, struct known_file key, struct found_file *found)
{
	const struct stat *status = found->fd < 0 ? NULL : &found->status;
	bool is_held = status && may_hold(files, found);
	struct known_file *copy = malloc(sizeof(*copy)), **node = NULL;
	struct user_file *file, **slot;

	if (!is_held)
		close_descriptor(&found->fd);
	file = user_file_create(found->path, key.path, is_held ? found->fd : -1, status);
	slot = file && copy ? APPEND(files->items, files->count) : NULL;
	if (!slot) {
		user_file_destroy(file);
		free(copy);
		return -ENOMEM;
	}
	*slot = file;
	files->open_count += is_held;
	*copy = key;
	copy->path = arena_copy(&file->arena, key.path);
	node = tsearch(copy, &files->known, compare_known);
	if (node)
		(*node)->number = files->count - 1;
	if (!node || *node != copy)
		free(copy);
	return node ? 0 : -ENOMEM;
}

static int number_file(struct mapped_files *files, const struct spaces *spaces,
		       const struct sighting *sighting, uint32_t *number)
{
	struct known_file key = { sighting->device, sighting->inode, sighting->path, 0 };
	struct known_file **known = tfind(&key, &files->known, compare_known);
	const struct user_file *file = known ? files->items[(*known)->number] : NULL;
	struct found_file found = { .fd = -1 };
	bool is_found;

	*number = known ? (*known)->number : NO_FILE;
	if (file && file->fd >= 0 && !fstat(file->fd, &found.status) &&
	    is_as_it_was(file, &found.status))
		return 0;
	is_found = sighting->inode && find_file(spaces, sighting, &found);
	if (file && (is_found ? is_as_it_was(file, &found.status) : !file->identity.inode)) {
		close_descriptor(&found.fd);
		return 0;
	}
	*number = files->count < MAPPED_FILES_MAX ? files->count : NO_FILE;
	if (*number == NO_FILE) {
		close_descriptor(&found.fd);
		return 0;
	}
	if (is_found)
		prefer_own_path(&found, sighting->path);
	return add_file(files, key, &found);
}

int mapped_files_note(struct mapped_files *files, struct spaces *spaces,
		      const struct sighting *sighting)
{
	size_t length = strnlen(sighting->path, PATH_MAX - 1);
	struct sighting plain = *sighting;
	char path[PATH_MAX];
	int result = 0;

	if (length > strlen(DELETED) && !strcmp(sighting->path + length - strlen(DELETED), DELETED))
		length -= strlen(DELETED);
	snprintf(path, sizeof(path), "%.*s", (int)length, sighting->path);
	plain.path = path;
	plain.mapping.file = NO_FILE;
	if (!strcmp(path, "[vdso]"))
		plain.mapping.offset = 0;
	if (plain.inode || !strcmp(path, "[vdso]"))
		result = number_file(files, spaces, &plain, &plain.mapping.file);
	return result ?: spaces_map(spaces, plain.pid, &plain.mapping);
}

void mapped_files_release(struct mapped_files *files)
{
	tdestroy(files->known, free);
	for (size_t i = 0; i < files->count; i++)
		user_file_destroy(files->items[i]);
	free(files->items);
}
