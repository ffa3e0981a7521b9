/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Emulating a newer tracefs. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_COMPAT_H
#define TAPLINE_COMPAT_H

#include <tapline/base.h>

/*
 * Answers reads and writes of three files of tracefs as a kernel with fprobe events would. "tapline
 * compat" serves these answers through FUSE. It keeps the kernel's own three files open, so the
 * caller may mount over them once it exists.
 */
struct tapline_compat;

/* The files that it stands in for. */
enum tapline_compat_file {
	TAPLINE_COMPAT_DYNAMIC_EVENTS,
	TAPLINE_COMPAT_ERROR_LOG,
	TAPLINE_COMPAT_README,
};

/* Options for tapline_compat_create(). */
struct tapline_compat_options {
	size_t size;
	const char *dialect; /* the kernel to behave as: "6.12", which is the default, or "7.3" */
	const char *tracefs; /* where it is mounted; by default /sys/kernel/tracing */
	/*
	 * Optional. Is told what tracefs cannot say, such as that a probe is waiting for a module.
	 */
	void (*warn)(const char *warning, void *context);
	void *context; /* passed to @warn */
};

/* Returns the name of dialect number @index, or NULL past the last. */
TAPLINE_API const char *tapline_compat_dialect(size_t index);

/* Returns the name that @file has in tracefs, or NULL past the last file. */
TAPLINE_API const char *tapline_compat_file_name(enum tapline_compat_file file);

/* Opens the kernel's three files, and loads tapline.ko if it must. @options may be NULL. */
TAPLINE_API int tapline_compat_create(const struct tapline_compat_options *options,
				      struct tapline_compat **compat, struct tapline_error **error);

/* Closes the kernel's files and frees @compat. The events that were added through it stay. */
TAPLINE_API void tapline_compat_destroy(struct tapline_compat *compat);

/* Gets the whole of @file as it is now. The caller must free @text. */
TAPLINE_API int tapline_compat_read(struct tapline_compat *compat, enum tapline_compat_file file,
				    char **text);

/*
 * Does what opening @file with O_TRUNC does: it deletes every dynamic event, or empties the error
 * log. On failure it gives the errno that the dialect's kernel would.
 */
TAPLINE_API int tapline_compat_truncate(struct tapline_compat *compat,
					enum tapline_compat_file file);

/*
 * Does what one write() of whole lines to @file does. If a line is refused, the lines before it
 * still take effect. The call then gives the errno that the dialect's kernel would, and the error
 * log has the explanation.
 */
TAPLINE_API int tapline_compat_write(struct tapline_compat *compat, enum tapline_compat_file file,
				     const char *data, size_t size);

#endif
