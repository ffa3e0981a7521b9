/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel that probes are compiled for. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_TARGET_H
#define TAPLINE_TARGET_H

#include <tapline/base.h>

/* A kernel's types, symbols and modules, each read when it is first needed. */
struct tapline_target;

struct tapline_target_options {
	size_t size;
	/* Raw BTF or a vmlinux, to check probes against. NULL for the running kernel. */
	const char *btf_file;
};

/* @options may be NULL. */
TAPLINE_API int tapline_target_create(const struct tapline_target_options *options,
				      struct tapline_target **target, struct tapline_error **error);
TAPLINE_API void tapline_target_destroy(struct tapline_target *target);

/* Takes a module's types from this file, which may be compressed. */
TAPLINE_API int tapline_target_add_module(struct tapline_target *target, const char *path,
					  struct tapline_error **error);

#endif
