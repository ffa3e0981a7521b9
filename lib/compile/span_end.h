/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The probe that ends a span, in whose filter "duration" is the span's. */
#ifndef TAPLINE_COMPILE_SPAN_END_H
#define TAPLINE_COMPILE_SPAN_END_H

#include "compile/probe.h"

#define DEFAULT_SPANS 8192

bool expr_is_duration(const struct syntax *syntax, const struct expr *expr);
bool expr_uses_duration(const struct syntax *syntax, const struct expr *expr);
/* Parses --until, and takes the bounds on "duration" out of its filter. */
int span_parse_end(const char *line, struct syntax **end, __u64 *shortest, __u64 *longest,
		   struct tapline_error **error);

#endif
