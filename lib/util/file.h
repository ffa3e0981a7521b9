/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finding files, and reading them: whole, a line at a time, or only the first line. */
#ifndef TAPLINE_UTIL_FILE_H
#define TAPLINE_UTIL_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Start with it zeroed. A NUL follows the bytes. */
struct contents {
	char *bytes;
	size_t size;
};

/* -EFBIG past @most bytes, and -EINTR after a signal. Release @contents whatever happens. */
int contents_read(int fd, size_t most, struct contents *contents);
void contents_release(struct contents *contents);

/* It may change the line, which ends with a NUL. A result other than 0 ends the reading. */
typedef int (*line_fn)(char *line, size_t length, void *context);

/* For the kernel's long files: it copies no line. Returns 0, a negative errno, or the callback's. */
int read_lines(const char *path, line_fn callback, void *context);

struct first_line {
	char text[4096];
};

/* Without its newline; "" if the file cannot be read. */
struct first_line first_line(const char *path);

struct descriptor_path {
	char text[sizeof("/proc/self/fd/") + 12];
};

/* For what takes only a path, or to open the file anew. */
struct descriptor_path path_of_descriptor(int fd);

/* Where a file system of that @type is first mounted. False if there is none. */
bool find_mount(const char *type, char top[PATH_MAX]);

#endif
