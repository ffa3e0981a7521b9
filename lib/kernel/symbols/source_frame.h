/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where in the source an instruction came from. */
#ifndef TAPLINE_KERNEL_SYMBOLS_SOURCE_FRAME_H
#define TAPLINE_KERNEL_SYMBOLS_SOURCE_FRAME_H

#include <stddef.h>

struct source_frame {
	const char *function;
	const char *file;
	unsigned int line; /* 0 for code that the compiler made of several */
};

#define SOURCE_FRAMES_MAX 32

/* Outermost first: the function that has the code, and then each inlined call. */
struct source_frames {
	const struct source_frame *items;
	size_t count; /* 0 if nothing is known */
};

#endif
