// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <tapline/tally.h>

#include "abi/ring.h"
#include "util/cleanup.h"
#include "util/cpus.h"
#include "util/file.h"

/* All but the streams, in the order in which they are removed. */
static const char *const own_files[] = { COUNTERS_FILE, SYMBOLS_FILE, SCRATCH_FILE, METADATA_FILE,
					 MANIFEST_FILE };

const char *stream_name(struct stream_id id, char name[STREAM_NAME_MAX])
{
	if (id.kind == STREAM_RING)
		snprintf(name, STREAM_NAME_MAX, "cpu%u-%u", id.cpu, id.number);
	else if (id.kind == STREAM_LOSSES)
		snprintf(name, STREAM_NAME_MAX, "lost-%s", tapline_loss_name(id.number));
	else
		strcpy(name, id.kind == STREAM_NOTICES ? "notices" : "snapshots");
	return name;
}

uint32_t stream_instance(struct stream_id id)
{
	/* Recordings store these numbers, so they must stay even if the module renumbers its causes. */
	static const uint8_t of_cause[] = {
		[TAPLINE_LOSS_RING_FULL] = 2,  [TAPLINE_LOSS_NESTING] = 3,
		[TAPLINE_LOSS_MISSED] = 4,     [TAPLINE_LOSS_TABLE_FULL] = 5,
		[TAPLINE_LOSS_SPANS_FULL] = 6, [TAPLINE_LOSS_SINK] = 7,
	};

	_Static_assert(ARRAY_SIZE(of_cause) == TAPLINE_LOSS_COUNT, "each cause needs a number");
	_Static_assert(TAPLINE_LEVELS <= STREAMS_PER_CPU, "each level needs a number");
	if (id.kind == STREAM_RING)
		return id.cpu * STREAMS_PER_CPU + id.number;
	return id.kind == STREAM_LOSSES ? of_cause[id.number] : id.kind == STREAM_NOTICES;
}

static bool is_named(struct stream_id candidate, const char *name, struct stream_id *id)
{
	char expected[STREAM_NAME_MAX];

	*id = candidate;
	return !strcmp(stream_name(candidate, expected), name);
}

bool stream_parse_name(const char *name, struct stream_id *id)
{
	if (!strncmp(name, "cpu", strlen("cpu"))) {
		char *rest;
		unsigned long cpu = strtoul(name + strlen("cpu"), &rest, 10);
		unsigned long level = *rest ? strtoul(rest + 1, NULL, 10) : 0;

		return cpu < CPUS_MAX && level < STREAMS_PER_CPU &&
		       is_named((struct stream_id){ STREAM_RING, cpu, level }, name, id);
	}
	for (uint32_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		if (is_named((struct stream_id){ STREAM_LOSSES, 0, cause }, name, id))
			return true;
	return is_named((struct stream_id){ .kind = STREAM_NOTICES }, name, id) ||
	       is_named((struct stream_id){ .kind = STREAM_SNAPSHOTS }, name, id);
}

int directory_open(struct directory *directory, const char *path, struct tapline_error **error)
{
	directory->path = strdup(path);
	if (!directory->path)
		return error_no_memory(error);
	directory->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory->fd >= 0)
		return 0;
	if (errno == ENOTDIR)
		return error_system(error, -ENOTDIR, "%s is not a directory, as a recording is",
				    path);
	return error_system(error, -errno, "cannot open %s: %s", path, strerror(errno));
}

void directory_close(struct directory *directory)
{
	close_descriptor(&directory->fd);
	free(directory->path);
}

int directory_visit(const struct directory *directory,
		    int (*visit)(void *context, const char *name), void *context)
{
	struct dirent **entries;
	int count = scandir(path_of_descriptor(directory->fd).text, &entries, NULL, versionsort);
	int result = 0;

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!result && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			result = visit(context, name);
		free(entries[i]);
	}
	free(entries);
	return result;
}

static int remove_file(const struct directory *directory, const char *name, int flags)
{
	return unlinkat(directory->fd, name, flags) && errno != ENOENT ? -errno : 0;
}

static int remove_stream(void *directory, const char *name)
{
	struct stream_id id;

	return stream_parse_name(name, &id) ? remove_file(directory, name, 0) : 0;
}

/*
 * Other files stay. The manifest goes last: after a failure, the directory then still counts as a
 * recording, which --force can replace.
 */
static int remove_recording(struct directory *directory)
{
	int result = directory_visit(directory, remove_stream, directory);

	for (size_t i = 0; !result && i < ARRAY_SIZE(own_files); i++)
		result = remove_file(directory, own_files[i], 0);
	if (!result)
		result = remove_file(directory, OWN_DIRECTORY, AT_REMOVEDIR);
	return result == -ENOTEMPTY ? 0 : result;
}

struct file_search {
	const struct directory *directory;
	struct stat wanted;
};

static bool is_wanted(const struct file_search *search, const char *name)
{
	struct stat file;

	return !fstatat(search->directory->fd, name, &file, 0) &&
	       file.st_dev == search->wanted.st_dev && file.st_ino == search->wanted.st_ino;
}

static int is_wanted_stream(void *search, const char *name)
{
	struct stream_id id;

	return stream_parse_name(name, &id) && is_wanted(search, name);
}

static bool owns_name(const struct directory *directory, const char *path)
{
	struct file_search search = { .directory = directory };
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	AUTO_FREE char *parent = strndup(path, name - path);
	struct stream_id id;

	if (!parent || stat(*parent ? parent : ".", &search.wanted))
		return false;
	if (is_wanted(&search, "."))
		return stream_parse_name(name, &id) || !strcmp(name, METADATA_FILE);
	return is_wanted(&search, OWN_DIRECTORY);
}

bool directory_owns(const struct directory *directory, const char *path)
{
	struct file_search search = { .directory = directory };

	if (stat(path, &search.wanted))
		return owns_name(directory, path);
	for (size_t i = 0; i < ARRAY_SIZE(own_files); i++)
		if (is_wanted(&search, own_files[i]))
			return true;
	return directory_visit(directory, is_wanted_stream, &search) > 0;
}

static bool holds_recording(const struct directory *directory)
{
	AUTO_CLOSE int fd = directory_open_file(directory, MANIFEST_FILE);
	char start[sizeof(FORMAT_NAME)];
	struct stat own;

	return fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
	       !memcmp(start, FORMAT_NAME "\t", sizeof(start)) &&
	       !fstatat(directory->fd, OWN_DIRECTORY, &own, AT_SYMLINK_NOFOLLOW) &&
	       S_ISDIR(own.st_mode);
}

/* So that the root of a fresh file system counts as empty. */
static int refuse_entry(void *context __attribute__((unused)), const char *name)
{
	return strcmp(name, "lost+found") != 0 ? -ENOTEMPTY : 0;
}

static int cannot_clear(const struct directory *directory, int code, struct tapline_error **error)
{
	return error_system(error, code, "cannot clear %s: %s", directory->path, strerror(-code));
}

static int check_contents(struct directory *directory, bool replace, struct tapline_error **error)
{
	const char *path = directory->path;
	int result = directory_visit(directory, refuse_entry, NULL);

	if (result == -ENOTEMPTY && !holds_recording(directory))
		return error_usage(error, -EEXIST,
				   "%s has files that are not a recording; name a new directory",
				   path);
	if (result == -ENOTEMPTY && !replace)
		return error_usage(
			error, -EEXIST,
			"%s holds a recording already; name a new directory, or add --force to replace it",
			path);
	directory->holds_earlier = result == -ENOTEMPTY;
	if (directory->holds_earlier)
		result = faccessat(directory->fd, ".", W_OK, AT_EACCESS) ? -errno : 0;
	return result ? cannot_clear(directory, result, error) : 0;
}

int directory_claim(struct directory *directory, const char *path, bool replace,
		    struct tapline_error **error)
{
	int result;

	directory->is_new = !mkdir(path, 0777);
	if (!directory->is_new && errno != EEXIST)
		return error_system(error, -errno, "cannot create %s: %s", path, strerror(errno));
	result = directory_open(directory, path, error);
	if (result)
		return result;
	/* Some file systems have no locks, which is no reason to stop. */
	if (flock(directory->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_usage(error, -EBUSY, "another tapline is recording to %s", path);
	return check_contents(directory, replace, error);
}

int directory_clear(struct directory *directory, struct tapline_error **error)
{
	int result = directory->holds_earlier ? remove_recording(directory) : 0;

	if (result)
		return cannot_clear(directory, result, error);
	directory->holds_earlier = false;
	directory->is_claimed = true;
	if (mkdirat(directory->fd, OWN_DIRECTORY, 0777) && errno != EEXIST)
		return directory_blame(directory, OWN_DIRECTORY, -errno, error);
	return 0;
}

void directory_abandon(struct directory *directory)
{
	if (directory->is_claimed && !remove_recording(directory) && directory->is_new)
		rmdir(directory->path);
}

int directory_create_file(const struct directory *directory, const char *name)
{
	int fd = openat(directory->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	return fd < 0 ? -errno : fd;
}

int directory_open_file(const struct directory *directory, const char *name)
{
	struct stat status;
	int fd;

	if (fstatat(directory->fd, name, &status, 0))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EMEDIUMTYPE;
	fd = openat(directory->fd, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int fill_file(int fd, int (*fill)(FILE *stream, void *context), void *context)
{
	FILE *stream = fdopen(fd, "w");
	int result;

	if (!stream) {
		close(fd);
		return -ENOMEM;
	}
	result = fill(stream, context);
	if (!result && (fflush(stream) || ferror(stream)))
		result = errno ? -errno : -EIO;
	return fclose(stream) && !result ? -errno : result;
}

int directory_put_file(const struct directory *directory, const char *name,
		       int (*fill)(FILE *stream, void *context), void *context,
		       struct tapline_error **error)
{
	int fd = directory_create_file(directory, SCRATCH_FILE);
	int result = fd < 0 ? fd : fill_file(fd, fill, context);

	if (!result && renameat(directory->fd, SCRATCH_FILE, directory->fd, name))
		result = -errno;
	if (!result)
		return 0;
	remove_file(directory, SCRATCH_FILE, 0);
	return directory_blame(directory, name, result, error);
}

int directory_blame(const struct directory *directory, const char *name, int code,
		    struct tapline_error **error)
{
	return error_system(error, code, "cannot write %s/%s: %s", directory->path, name,
			    strerror(-code));
}

void damage_note(struct damage *damage, const char *format, ...)
{
	size_t index = damage->count++;
	va_list arguments;

	if (index >= DAMAGE_LINES)
		return;
	va_start(arguments, format);
	vsnprintf(damage->lines[index], sizeof(damage->lines[index]), format, arguments);
	va_end(arguments);
}

int damage_explain(const struct damage *damage, const char *path, struct tapline_error **error)
{
	if (!damage->count)
		return 0;
	error_system(error, -EBADMSG, "%s is damaged, and only the intact part was read", path);
	for (size_t i = 0; i < damage->count && i < DAMAGE_LINES; i++)
		error_add_line(error, "%s", damage->lines[i]);
	if (damage->count > DAMAGE_LINES)
		error_add_line(error, "and %zu more", damage->count - DAMAGE_LINES);
	return -EBADMSG;
}
