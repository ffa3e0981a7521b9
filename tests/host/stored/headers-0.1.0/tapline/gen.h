/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Typed wrappers around <tapline/kernel.h>. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_GEN_H
#define TAPLINE_GEN_H

#include <tapline/probe.h>

/*
 * Makes a C header for a kernel module, with a function tapline_hook_EVENT() for each t and f
 * probe. The caller frees *@header.
 */
TAPLINE_API int tapline_probes_generate(const struct tapline_probes *probes, char **header,
					struct tapline_error **error);

#endif
