// SPDX-License-Identifier: LGPL-2.1-or-later
#include "types/lines.h"

#include <fcntl.h>

#include "util/cleanup.h"

#define BUFFER_SIZE 65536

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
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + held, BUFFER_SIZE - held));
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

const char *cut_module_suffix(char *line, size_t *length)
{
	char *bracket = *length && line[*length - 1] == ']' ? memrchr(line, '[', *length) : NULL;

	if (!bracket || bracket == line)
		return "";
	line[*length - 1] = '\0';
	*length = bracket - 1 - line;
	line[*length] = '\0';
	return bracket + 1;
}
