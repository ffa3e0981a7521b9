/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From text to compiled probes. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_PROBE_H
#define TAPLINE_PROBE_H

#include <tapline/target.h>

/* One hook with its fields and filter. A line with a glob compiles to several. */
struct tapline_probe;
/* A growing list of them, which owns them. */
struct tapline_probes;

struct tapline_probe_options {
	size_t size;
	bool wait; /* accept a module that is installed but not loaded */
	bool stack; /* add the kernel stack */
	bool kretprobe; /* for exits, leaving the function's one direct call to eBPF or a live patch */
	bool duration; /* exits record $duration unasked, as a recording's slices need */
};

/* @options may be NULL. The target must outlive the list. */
TAPLINE_API int tapline_probes_create(struct tapline_target *target,
				      const struct tapline_probe_options *options,
				      struct tapline_probes **probes);
TAPLINE_API void tapline_probes_destroy(struct tapline_probes *probes);

/* Each adds all that it was given or, on failure, nothing. */
TAPLINE_API int tapline_probes_add(struct tapline_probes *probes, const char *line,
				   struct tapline_error **error);
/*
 * Also records @fields, after the probe's own. It ends with NULL, and each is one or more
 * [NAME=]EXPRESSION[:TYPE] with commas between. As in a filter, they may use the names of the
 * probe's fields, and leave the $ out of $pid and the like.
 */
TAPLINE_API int tapline_probes_add_with_fields(struct tapline_probes *probes, const char *line,
					       const char *const *fields,
					       struct tapline_error **error);
/* One probe a line. "-" is the standard input. */
TAPLINE_API int tapline_probes_add_file(struct tapline_probes *probes, const char *path,
					struct tapline_error **error);

/*
 * For a dry run without the module: refuses an f whose function ftrace does not list. It is slow,
 * and passes whatever it cannot tell.
 */
TAPLINE_API int tapline_probes_check_traceable(const struct tapline_probes *probes,
					       struct tapline_error **error);

TAPLINE_API size_t tapline_probes_count(const struct tapline_probes *probes);
TAPLINE_API const struct tapline_probe *tapline_probes_get(const struct tapline_probes *probes,
							   size_t index);

/* GROUP/EVENT */
TAPLINE_API const char *tapline_probe_name(const struct tapline_probe *probe);
/* The line that it came from. */
TAPLINE_API const char *tapline_probe_text(const struct tapline_probe *probe);
/* What its user should be told, such as that it hooks a compiler's copy. NULL past the last. */
TAPLINE_API const char *tapline_probe_warning(const struct tapline_probe *probe, size_t index);

/* "tracepoint", "entry", "exit", "kprobe" or "event". */
TAPLINE_API const char *tapline_probe_source(const struct tapline_probe *probe);
/*
 * How it would be hooked now, as TAPLINE_TALLY_ROUTE names it. @target is the one that it was
 * compiled for. Unless @reason is NULL, it gets what TAPLINE_TALLY_ROUTE_REASON would be.
 */
TAPLINE_API const char *tapline_probe_route(const struct tapline_probe *probe,
					    struct tapline_target *target, const char **reason);
/* What it hooks, as the kernel names it, and how far into that a kprobe lies. */
TAPLINE_API const char *tapline_probe_symbol(const struct tapline_probe *probe);
TAPLINE_API uint64_t tapline_probe_offset(const struct tapline_probe *probe);
/* NULL unless it is on an event. */
TAPLINE_API const char *tapline_probe_system(const struct tapline_probe *probe);
/* NULL in the kernel proper. */
TAPLINE_API const char *tapline_probe_module(const struct tapline_probe *probe);
/* Whether that module was not loaded when the probe was compiled. */
TAPLINE_API bool tapline_probe_is_waiting(const struct tapline_probe *probe);
/* In C; NULL if unknown. */
TAPLINE_API const char *tapline_probe_prototype(const struct tapline_probe *probe);

/* A field's type is its C type or its :TYPE, and its location such as "rdx" or "+16(rdi)". */
TAPLINE_API size_t tapline_probe_field_count(const struct tapline_probe *probe);
TAPLINE_API const char *tapline_probe_field_label(const struct tapline_probe *probe, size_t index);
TAPLINE_API const char *tapline_probe_field_type(const struct tapline_probe *probe, size_t index);
TAPLINE_API const char *tapline_probe_field_location(const struct tapline_probe *probe,
						     size_t index);

/* Writes what the module would run, a line for each place, test and field. The form may change. */
TAPLINE_API void tapline_probe_print_plan(const struct tapline_probe *probe, FILE *stream);

#endif
