/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The file, the line and the inlined calls that go with an address. */
#ifndef TAPLINE_FORMAT_LINES_H
#define TAPLINE_FORMAT_LINES_H

#include "format/value.h"

/* Empty unless they are known. @may_be_probe is false for the return addresses in a stack. */
struct source_frames frames_of_address(const struct formatter *out, uint64_t address,
				       bool may_be_probe);
/* " at FILE:LINE", and then " > FUNCTION at FILE:LINE" for each inlined call. */
void format_frames(struct formatter *out, struct source_frames frames);
/* For a stack as text: a line for each inlined call, innermost first. Returns what is left. */
struct source_frames format_inlined_frames(struct formatter *out, struct source_frames frames);

#endif
