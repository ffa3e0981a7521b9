/* SPDX-License-Identifier: GPL-2.0 */
/* What "tapline compat" is made of. A function that returns int returns an exit status. */
#ifndef TAPLINE_CLI_COMPAT_COMPAT_H
#define TAPLINE_CLI_COMPAT_COMPAT_H

#include <stddef.h>
#include <sys/stat.h>

/* Serves the files until the program exits. It is in fuse.c or, without libfuse3, in no_fuse.c. */
int serve_program(const char *dialect, char **argv);

/* ---- A mount namespace of our own, in which files of tracefs can be covered (mounts.c) ---- */

/* Everywhere that tracefs is mounted. */
struct mounts {
	char **directories;
	size_t count;
};

/* Moves this process there, and mounts tracefs if nobody has. Release @mounts whatever happens. */
int mounts_enter(struct mounts *mounts);
void mounts_release(struct mounts *mounts);

/*
 * Covers the file @name in each with one new FUSE file, and gives its @device and the @status of
 * the file that it hides. Whoever touches the file then waits for the device to be served.
 */
int mounts_cover(const struct mounts *mounts, const char *name, int *device, struct stat *status);
void mounts_uncover(const struct mounts *mounts, const char *name);

#endif
