/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks of what the running kernel offers and allows, whichever engine is to trace it. */
#ifndef TAPLINE_KERNEL_FIND_DIAGNOSE_H
#define TAPLINE_KERNEL_FIND_DIAGNOSE_H

#include "util/checkup.h"

/* False if the kernel's configuration cannot be found. */
bool kernel_read_config(struct checkup *checkup);
/* Whether CONFIG_@option is known to be y or m. */
bool kernel_has_option(struct checkup *checkup, const char *option);

enum lockdown {
	LOCKDOWN_UNKNOWN,
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

enum lockdown kernel_lockdown(struct checkup *checkup);
void report_lockdown(struct checkup *checkup, enum lockdown lockdown);

/* Its own, or from a file. */
bool kernel_has_types(void);
bool ftrace_is_switched_off(void);
/* False if debugfs cannot be read. */
bool kprobes_are_switched_off(void);

void diagnose_lockdown(struct checkup *checkup);
void diagnose_cfi(struct checkup *checkup);
void diagnose_ftrace(struct checkup *checkup);
void diagnose_jit(struct checkup *checkup);
void diagnose_kprobes(struct checkup *checkup);
void diagnose_btf(struct checkup *checkup);
void diagnose_symbols(struct checkup *checkup);
void diagnose_tracefs(struct checkup *checkup);
void diagnose_taint(struct checkup *checkup);

#endif
