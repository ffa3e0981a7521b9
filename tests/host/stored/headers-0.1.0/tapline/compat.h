/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Three files of tracefs, as another kernel would have them. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_COMPAT_H
#define TAPLINE_COMPAT_H

#include <tapline/base.h>

/* It holds the kernel's own files open, so they may be mounted over once it exists. */
struct tapline_compat;

enum tapline_compat_file {
	TAPLINE_COMPAT_DYNAMIC_EVENTS,
	TAPLINE_COMPAT_ERROR_LOG,
	TAPLINE_COMPAT_README,
};

struct tapline_compat_options {
	size_t size;
	const char *dialect; /* "6.12", which is the default, or "7.3" */
	const char *tracefs; /* where it is mounted; by default /sys/kernel/tracing */
	/* Hears what tracefs has no way to say, such as that a probe is waiting for a module. */
	void (*warn)(const char *warning, void *context);
	void *context;
};

/* The name of dialect number @index, or NULL past the last. */
TAPLINE_API const char *tapline_compat_dialect(size_t index);
/* Its name in tracefs, or NULL past the last. */
TAPLINE_API const char *tapline_compat_file_name(enum tapline_compat_file file);

/* Loads the module if need be. @options may be NULL. The events outlive it. */
TAPLINE_API int tapline_compat_create(const struct tapline_compat_options *options,
				      struct tapline_compat **compat, struct tapline_error **error);
TAPLINE_API void tapline_compat_destroy(struct tapline_compat *compat);

/* These fail with the errno that the dialect's kernel would, and explain it in the error log. */

/* All of the file as it is now. The caller frees @text. */
TAPLINE_API int tapline_compat_read(struct tapline_compat *compat, enum tapline_compat_file file,
				    char **text);
/* Opening it with O_TRUNC, which deletes every dynamic event or empties the log. */
TAPLINE_API int tapline_compat_truncate(struct tapline_compat *compat,
					enum tapline_compat_file file);
/* One write() of whole lines. Those before one that is refused take effect. */
TAPLINE_API int tapline_compat_write(struct tapline_compat *compat, enum tapline_compat_file file,
				     const char *data, size_t size);

#endif
