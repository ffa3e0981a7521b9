/* SPDX-License-Identifier: GPL-2.0 */
/* The build takes this from fuse.c or, without libfuse3, from no_fuse.c. */
#ifndef TAPLINE_CLI_COMPAT_SERVE_H
#define TAPLINE_CLI_COMPAT_SERVE_H

/* Serves the files until the program exits. Returns an exit status. */
int serve_program(const char *dialect, char **argv);

#endif
