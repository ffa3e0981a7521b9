/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The target kernel. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_TARGET_H
#define TAPLINE_TARGET_H

#include <tapline/base.h>

/*
 * The kernel that probes are compiled for: its types, symbols and modules. The library reads each
 * of those when it first needs it.
 */
struct tapline_target;

/* Options for tapline_target_create(). */
struct tapline_target_options {
	size_t size;
	/* A file of raw BTF, or a vmlinux, to check probes against. NULL for the running kernel. */
	const char *btf_file;
	/*
	 * The running kernel's vmlinux or raw BTF, for one that has no BTF of its own. NULL takes it
	 * from the environment's TAPLINE_VMLINUX, or else from the usual places.
	 */
	const char *vmlinux;
	/*
	 * The URLs of debuginfod servers, with spaces between them, to ask for DWARF that is not on this
	 * machine. NULL takes them from the environment's TAPLINE_DEBUGINFOD. No other server is asked.
	 * elfutils can be told of them only through DEBUGINFOD_URLS, so the library changes that during
	 * a download, and no other thread may use the environment meanwhile.
	 */
	const char *debuginfod;
};

/* Creates a target. With NULL for @options, it is the running kernel. */
TAPLINE_API int tapline_target_create(const struct tapline_target_options *options,
				      struct tapline_target **target, struct tapline_error **error);

/* Frees a target. Destroy the lists of probes that were compiled for it first. */
TAPLINE_API void tapline_target_destroy(struct tapline_target *target);

/*
 * Takes a module's types from the .ko file at @path, which may be compressed. Use it for a module
 * that is not installed, or whose installed file has no types.
 */
TAPLINE_API int tapline_target_add_module(struct tapline_target *target, const char *path,
					  struct tapline_error **error);

/* The kinds of thing that tapline_target_list() finds. */
enum tapline_listing_kind {
	TAPLINE_LIST_FUNCTIONS = 0x1,
	TAPLINE_LIST_TRACEPOINTS = 0x2,
	TAPLINE_LIST_EVENTS = 0x4,
	/* These three are found only by a pattern that has their keyword, such as "struct file". */
	TAPLINE_LIST_STRUCTS = 0x8,
	TAPLINE_LIST_UNIONS = 0x10,
	TAPLINE_LIST_ENUMS = 0x20,
	TAPLINE_LIST_SYSTEM_CALLS = 0x8, /* only if asked for, since each has events too */
	/* The lines of the function that the pattern names. A pattern that names a file implies it. */
	TAPLINE_LIST_LINES = 0x40,
};

/* Options for tapline_target_list(). */
struct tapline_list_options {
	size_t size;
	/*
	 * [MODULE:]GLOB, SYSTEM:GLOB for events, [MODULE:]KEYWORD GLOB for types, or
	 * [MODULE:]FILE.c[:LINE] for lines. NULL stands for everything that can be probed.
	 */
	const char *pattern;
	unsigned int kinds; /* a mask of enum tapline_listing_kind; 0 for the first three */
	bool names_only; /* leave out the declarations, which is much quicker */
	bool wait; /* accept a MODULE that is installed but not loaded */
};

/*
 * A member of a struct or union, a constant of an enum, or a variable at a line. A later library may
 * add members at the end.
 */
struct tapline_member {
	const char *name; /* as a probe writes it after "->", such as "f_mode" or "u.count" */
	const char *type; /* in C, such as "char[16]"; NULL for a constant */
	const char *declaration; /* the same with the name, such as "char comm[16]" */
	uint64_t offset; /* in bytes */
	uint64_t size; /* of its type, in bytes */
	uint32_t bit_offset; /* of a bitfield: how many bits past @offset it starts, below 8 */
	uint32_t bit_count; /* 0 unless it is a bitfield */
	int64_t value; /* of a constant; convert it to uint64_t unless @is_signed */
	bool is_signed;
};

/*
 * One thing that can be probed, or one type. It is valid until the callback returns. A later
 * library may add members at the end.
 */
struct tapline_listing {
	enum tapline_listing_kind kind;
	/* A whole probe, such as "f vfs_read", "t demo:demo_tick" or "sched:sched_switch". */
	const char *probe; /* NULL for a type */
	/* The part of @probe that names what it hooks, or a type such as "ext4:struct ext4_sb_info". */
	const char *name;
	const char *module; /* NULL if it is not in a module, and for an event with @names_only */
	const char *declaration; /* a C prototype, or an event's fields; NULL if unknown */
	uint64_t size; /* of a type, in bytes */
	const struct tapline_member *const
		*members; /* of a type or a line; none with @names_only */
	size_t member_count;
	/* These three are for a line, whose @declaration is its function and its variables. */
	const char *function; /* NULL in assembly */
	uint32_t line;
	uint32_t copy_count; /* how many places a probe on it hooks */
};

/*
 * Gets each thing that is found. It returns 0 to go on. Any other value ends the list, and
 * tapline_target_list() returns that value.
 */
typedef int (*tapline_list_fn)(const struct tapline_listing *listing, void *context);

/*
 * Calls @callback for everything that matches the pattern: functions, then tracepoints, then
 * events, then system calls, each sorted by module and name. Gives -ENOENT if nothing matches. If one kind cannot be
 * read, as events cannot without access to tracefs, the call fails only if the other kinds had no
 * match. @options may be NULL.
 */
TAPLINE_API int tapline_target_list(struct tapline_target *target,
				    const struct tapline_list_options *options,
				    tapline_list_fn callback, void *context,
				    struct tapline_error **error);

#endif
