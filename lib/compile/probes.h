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
/* A tree like @probe's, additions and all, that the caller may change. NULL for lack of memory. */
struct syntax *probe_fork_syntax(const struct tapline_probe *probe);
/* Adds one probe, of @syntax at the site of @model. */
int probes_add_like(struct tapline_probes *probes, const struct tapline_probe *model,
		    struct syntax *syntax, struct tapline_error **error);
/* An empty list for the same target, whose probes record no stack or duration unasked. */
struct tapline_probes probes_beside(const struct tapline_probes *probes);
/* Replaces the probes from @first on by those of @others. On failure it changes nothing. */
int probes_replace(struct tapline_probes *probes, size_t first, struct tapline_probes *others,
		   struct tapline_error **error);
void probes_release(struct tapline_probes *probes);
/* Adds a probe whose hits mark a task, for each of @model's calls or waits to begin. */
int probes_add_entry(struct tapline_probes *probes, const struct tapline_probe *model,
		     struct tapline_error **error);
/* Fails unless every line could record @addition. Of a glob, one match that could is enough. */
int probes_resolve(const struct tapline_probes *probes, const struct addition *addition,
		   struct tapline_error **error);
/* Destroys all but the first @count. */
void probes_truncate(struct tapline_probes *probes, size_t count);
/* Whether its first fetch names $uid or its like, with or without the $. */
bool addition_uses_task_name(const struct addition *addition);
/* Whether such a name there stands for an argument or a field of any of the probes. */
bool probes_take_task_name(const struct tapline_probes *probes, const struct addition *addition);

/* As tapline_probes_add(), for a line that may read a task's __state, which Linux 5.14 renamed. */
int probes_add_about_state(struct tapline_probes *probes, const char *line,
			   struct tapline_error **error);

#endif
