// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static ssize_t capture_write(void *cookie, const char *bytes, size_t size)
{
	struct capture *capture = cookie;
	size_t needed = capture->size + size + 1;

	if (needed > capture->room) {
		size_t room = needed > 2 * capture->room ? needed : 2 * capture->room;
		char *grown = realloc(capture->text, room);

		if (!grown) {
			capture->has_lost = true;
			return 0;
		}
		capture->text = grown;
		capture->room = room;
	}
	*(char *)mempcpy(capture->text + capture->size, bytes, size) = '\0';
	capture->size += size;
	return (ssize_t)size;
}

int capture_begin(struct capture *capture)
{
	*capture = (struct capture){ .text = strdup(""), .room = 1 };
	if (capture->text)
		capture->stream = fopencookie(capture, "w",
					      (cookie_io_functions_t){ .write = capture_write });
	return capture->stream ? STATUS_OK : fail_with(NULL);
}

int capture_end(struct capture *capture, int status)
{
	if (capture->stream && fclose(capture->stream))
		capture->has_lost = true;
	return !status && capture->has_lost ? fail_with(NULL) : status;
}
