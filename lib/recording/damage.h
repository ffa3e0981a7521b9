/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is wrong with a recording, gathered while the rest of it is read. */
#ifndef TAPLINE_RECORDING_DAMAGE_H
#define TAPLINE_RECORDING_DAMAGE_H

#include "util/error.h"

#define DAMAGE_LINES 8

/* Start with it zeroed. */
struct damage {
	size_t count;
	char lines[DAMAGE_LINES][160]; /* the first few */
};

PRINTF_LIKE(2) void damage_note(struct damage *damage, const char *format, ...);
/* Returns 0 if there is none, and else -EBADMSG. */
int damage_explain(const struct damage *damage, const char *path, struct tapline_error **error);

#endif
