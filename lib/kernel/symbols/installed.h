/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The modules that are installed for the running kernel. */
#ifndef TAPLINE_KERNEL_SYMBOLS_INSTALLED_H
#define TAPLINE_KERNEL_SYMBOLS_INSTALLED_H

#include "util/modprobe.h"

struct installed;
struct suggestion;

/* NULL for lack of memory. */
struct installed *installed_create(void);
void installed_destroy(struct installed *installed);

/* The file that modprobe would load, or NULL. The caller frees it. */
char *installed_path(struct installed *installed, const char *module);
bool installed_is_builtin(struct installed *installed, const char *module);
void installed_suggest(struct installed *installed, struct suggestion *suggestion);

/*
 * Opening thousands of compressed files would take minutes, so this visits only the modules that
 * are likely to define @symbol: one that exports it, those named like it, and those that are not
 * part of the kernel's own package. A result other than 0 ends it.
 */
int installed_visit_likely(struct installed *installed, const char *symbol, module_name_fn visit,
			   void *context);

#endif
