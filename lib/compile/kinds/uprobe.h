/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kinds of probe in a program share. */
#ifndef TAPLINE_COMPILE_KINDS_UPROBE_H
#define TAPLINE_COMPILE_KINDS_UPROBE_H

#include "compile/compiler.h"
#include "kernel/find/user_sites.h"

int uprobe_begin_plan(struct compiler *c);
int uprobe_end_plan(struct compiler *c);
/* Whether a name from the file can stand in a probe's line. */
bool uprobe_can_print(const char *name);

#endif
