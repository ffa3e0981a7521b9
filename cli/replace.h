/* SPDX-License-Identifier: GPL-2.0 */
/* A file that others read while we keep it up to date: they see all of one version. */
#ifndef TAPLINE_CLI_REPLACE_H
#define TAPLINE_CLI_REPLACE_H

#include <stdbool.h>
#include <stddef.h>

/* False for a device or a pipe, which can only be written to. */
bool replace_is_possible(const char *path);
/* Each returns an exit status. This one tries the directory, and leaves the file alone. */
int replace_check(const char *path);
int replace_file(const char *path, const char *text, size_t size);

#endif
