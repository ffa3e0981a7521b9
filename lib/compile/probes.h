/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list of probes. */
#ifndef TAPLINE_COMPILE_PROBES_H
#define TAPLINE_COMPILE_PROBES_H

#include "compile/probe.h"
#include "lang/diagnostic.h"

struct sites;

struct tapline_probes {
	struct tapline_target *target;
	struct tapline_probe_options options;
	struct tapline_probe **items;
	size_t count;
	enum diagnostic diagnostic; /* why the latest line was refused */
};

/* @extras ends with NULL, or is NULL. */
int probes_add_line(struct tapline_probes *probes, const struct origin *origin,
		    const char *const *extras, struct tapline_error **error);
/* The same for a line whose target the caller has looked up. */
int probes_add_line_at(struct tapline_probes *probes, const struct origin *origin,
		       const struct sites *sites, struct tapline_error **error);
/* Destroys all but the first @count. */
void probes_truncate(struct tapline_probes *probes, size_t count);

#endif
