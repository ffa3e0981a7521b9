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
};

/* @options may be NULL. The target must outlive the list. */
TAPLINE_API int tapline_probes_create(struct tapline_target *target,
				      const struct tapline_probe_options *options,
				      struct tapline_probes **probes);
TAPLINE_API void tapline_probes_destroy(struct tapline_probes *probes);

/* Each adds all that it was given or, on failure, nothing. */
TAPLINE_API int tapline_probes_add(struct tapline_probes *probes, const char *line,
				   struct tapline_error **error);
TAPLINE_API int tapline_probes_add_file(struct tapline_probes *probes, const char *path,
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

#endif
