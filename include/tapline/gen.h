/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Generating wrappers for a kernel module. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_GEN_H
#define TAPLINE_GEN_H

#include <tapline/probe.h>

/*
 * Makes the text of a C header, as "tapline gen" does. For each probe, the header has a function
 * tapline_hook_EVENT() with which a kernel module can put a callback there, and which checks the
 * callback's prototype. The list may have only "t" and "f" probes. The caller must free @header.
 */
TAPLINE_API int tapline_probes_generate(const struct tapline_probes *probes, char **header,
					struct tapline_error **error);

#endif
