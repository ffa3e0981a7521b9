/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list of probes. */
#ifndef TAPLINE_COMPILE_PROBES_H
#define TAPLINE_COMPILE_PROBES_H

#include "compile/probe.h"

struct tapline_probes {
	struct tapline_target *target;
	struct tapline_probe_options options;
	struct tapline_probe **items;
	size_t count;
	enum diagnostic diagnostic; /* why the latest line was refused */
	uint16_t refused_addition; /* which of its tree's additions was to blame, from 1; or 0 */
};

/* Parses a line, and adds its probes. @fields is as for tapline_probes_add_with_fields(). */
int probes_add_line(struct tapline_probes *probes, const struct origin *origin,
		    const char *const *fields, struct tapline_error **error);
/* Adds a probe for each site of @syntax's target. The probes hold the tree. */
int probes_add_tree(struct tapline_probes *probes, struct syntax *syntax,
		    struct tapline_error **error);
/* The same for @sites that the caller has looked up. */
int probes_add_tree_at(struct tapline_probes *probes, struct syntax *syntax,
		       const struct sites *sites, struct tapline_error **error);
/* Fails unless every line could record @addition. Of a glob, one match that could is enough. */
int probes_resolve(const struct tapline_probes *probes, const struct addition *addition,
		   struct tapline_error **error);
/* Destroys all but the first @count. */
void probes_truncate(struct tapline_probes *probes, size_t count);
/* Whether its first fetch names $uid or its like, with or without the $. */
bool addition_uses_task_name(const struct addition *addition);
/* Whether such a name there stands for an argument or a field of any of the probes. */
bool probes_take_task_name(const struct tapline_probes *probes, const struct addition *addition);

#endif
