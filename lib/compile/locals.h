/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Variables that DWARF locates, at a site that has a point. */
#ifndef TAPLINE_COMPILE_LOCALS_H
#define TAPLINE_COMPILE_LOCALS_H

#include "compile/compiler.h"

int evaluate_local(struct compiler *c, const char *name, struct text_span span,
		   struct datum *datum);
/* The same for an argument. Where the site is a function's entry, 1 if DWARF is of no help. */
int evaluate_parameter(struct compiler *c, const struct argument *argument, struct text_span span,
		       struct datum *datum);

#endif
