/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan in words. */
#ifndef TAPLINE_COMPILE_DESCRIBE_H
#define TAPLINE_COMPILE_DESCRIBE_H

#include "compile/probe.h"

/* Such as "rdx" or "+16(rdi)". The caller frees it; NULL for lack of memory. */
char *describe_location(const struct tapline_probe *probe, const struct tapline_value *value);

#endif
