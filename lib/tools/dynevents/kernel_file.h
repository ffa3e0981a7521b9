/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's own file, through an O_PATH descriptor that no later mount can hide. */
#ifndef TAPLINE_TOOLS_DYNEVENTS_KERNEL_FILE_H
#define TAPLINE_TOOLS_DYNEVENTS_KERNEL_FILE_H

/* The caller frees @text. */
int kernel_file_read(int handle, char **text);
int kernel_file_append(int handle, const char *text);
int kernel_file_truncate(int handle);

#endif
