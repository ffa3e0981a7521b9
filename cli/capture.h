/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Output that is held in memory until it is whole. open_memstream() will not do: in glibc it drops
 * what it has no memory for, while ferror() and fclose() report success.
 */
#ifndef TAPLINE_CLI_CAPTURE_H
#define TAPLINE_CLI_CAPTURE_H

#include "cli.h"

struct capture {
	FILE *stream;
	char *text;
	size_t size;
	size_t room;
	bool has_lost;
};

/* Each returns an exit status. Whatever happens, end a capture and then free its text. */
int capture_begin(struct capture *capture);
/* @status is that of the writing so far, and is passed on if it is a failure. */
int capture_end(struct capture *capture, int status);

#endif
