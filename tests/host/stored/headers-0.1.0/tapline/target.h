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

enum tapline_listing_kind {
	TAPLINE_LIST_FUNCTIONS = 0x1,
	TAPLINE_LIST_TRACEPOINTS = 0x2,
	TAPLINE_LIST_EVENTS = 0x4,
};

struct tapline_list_options {
	size_t size;
	const char *pattern; /* [MODULE:]GLOB, or SYSTEM:GLOB for events; NULL for everything */
	unsigned int kinds; /* a mask of enum tapline_listing_kind; 0 for all */
	bool names_only; /* leave out the declarations, which is much quicker */
	bool wait; /* accept a MODULE that is installed but not loaded */
};

/* Something that can be probed. It lasts until the callback returns, and may grow at its end. */
struct tapline_listing {
	enum tapline_listing_kind kind;
	const char
		*probe; /* a whole probe: "f vfs_read", "t demo:demo_tick", "sched:sched_switch" */
	const char *name; /* the part of it that names the target */
	const char *module; /* NULL in the kernel proper, and for an event with @names_only */
	const char *declaration; /* a C prototype, or an event's fields; NULL if unknown */
};

/* A result other than 0 ends the list, and is what tapline_target_list() returns. */
typedef int (*tapline_list_fn)(const struct tapline_listing *listing, void *context);

/*
 * Lists functions, tracepoints and then events, each sorted by module and name. A kind that cannot
 * be read is an error only if nothing else was found. No match is -ENOENT. @options may be NULL.
 */
TAPLINE_API int tapline_target_list(struct tapline_target *target,
				    const struct tapline_list_options *options,
				    tapline_list_fn callback, void *context,
				    struct tapline_error **error);

#endif
