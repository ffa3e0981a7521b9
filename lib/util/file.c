// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/file.h"

#include <fcntl.h>
#include <mntent.h>

#include "util/cleanup.h"

#define BUFFER_SIZE 65536

int contents_read(int fd, size_t most, struct contents *contents)
{
	size_t room = 0;

	for (;;) {
		ssize_t got;

		if (contents->size == room) {
			char *bytes;

			room = room ? 2 * room : BUFFER_SIZE;
			bytes = realloc(contents->bytes, room + 1);
			if (!bytes)
				return -ENOMEM;
			contents->bytes = bytes;
		}
		got = read(fd, contents->bytes + contents->size, room - contents->size);
		if (got < 0)
			return -errno;
		contents->size += got;
		contents->bytes[contents->size] = '\0';
		if (contents->size > most)
			return -EFBIG;
		if (!got)
			return 0;
	}
}

void contents_release(struct contents *contents)
{
	free(contents->bytes);
}

int read_lines(const char *path, line_fn callback, void *context)
{
	AUTO_FREE char *buffer = malloc(BUFFER_SIZE + 1);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t held = 0;

	if (fd < 0)
		return -errno;
	if (!buffer)
		return -ENOMEM;
	while (held < BUFFER_SIZE) {
		ssize_t got = RETRY_ON_EINTR(read(fd, buffer + held, BUFFER_SIZE - held));
		char *line = buffer, *end;

		if (got < 0)
			return -errno;
		if (!got) {
			buffer[held] = '\0';
			return held ? callback(buffer, held, context) : 0;
		}
		held += got;
		for (; (end = memchr(line, '\n', buffer + held - line)); line = end + 1) {
			int result;

			*end = '\0';
			result = callback(line, end - line, context);
			if (result)
				return result;
		}
		held -= line - buffer;
		memmove(buffer, line, held);
	}
	return -E2BIG;
}

struct first_line first_line(const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	struct first_line line;

	if (!file || !fgets(line.text, sizeof(line.text), file))
		line.text[0] = '\0';
	line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

struct descriptor_path path_of_descriptor(int fd)
{
	struct descriptor_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

bool find_mount(const char *type, char top[PATH_MAX])
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[4 * PATH_MAX];
	struct mntent mount;

	top[0] = '\0';
	while (mounts && !top[0] && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (!strcmp(mount.mnt_type, type))
			snprintf(top, PATH_MAX, "%s", mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return top[0];
}
