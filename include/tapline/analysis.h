/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Spans, explanations and trees of calls. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_ANALYSIS_H
#define TAPLINE_ANALYSIS_H

#include <tapline/printer.h>

/* Options for tapline_probes_join(), named as those of "tapline trace" are. */
struct tapline_span_options {
	size_t size;
	const char *until; /* the probe that ends spans; its filter may bound their "duration" */
	/* NULL, or an array of EXPRESSION or START=END that ends with NULL. Spans else pair by task. */
	const char *const *match;
	uint32_t spans; /* room for this many spans that have started but not ended */
};

/*
 * Makes the probes from index @first on the starts of spans. It replaces each by two: one whose
 * events are the spans, with the fields of both ends and $duration, and one that has no events. Add
 * both to a session, in the list's order. On failure the list is unchanged.
 */
TAPLINE_API int tapline_probes_join(struct tapline_probes *probes, size_t first,
				    const struct tapline_span_options *options,
				    struct tapline_error **error);

/*
 * Appends the probes on the scheduler and on interrupts that it takes to explain the list's exits,
 * waits and spans. Create the list with the option @duration. Afterwards, add all of it to a session,
 * in order. The new probes' events do not count towards @max_events. On failure the list is
 * unchanged.
 */
TAPLINE_API int tapline_probes_add_evidence(struct tapline_probes *probes,
					    struct tapline_error **error);

/*
 * Makes the list's probes, which must be exits, the roots of trees of calls. It compiles them
 * again, and appends probes that record @functions only under such a call. @functions is NULL, or an
 * array that ends with NULL, of names, globs and whole exit probes. Afterwards, add all of the list
 * to a session, in order. On failure the list is unchanged.
 */
TAPLINE_API int tapline_probes_add_callees(struct tapline_probes *probes,
					   const char *const *functions,
					   struct tapline_error **error);

/* Returns true for a probe that one of those two calls has appended. */
TAPLINE_API bool tapline_probe_is_evidence(const struct tapline_probe *probe);

/* What a printer can make of the events that it is given. */
enum tapline_analysis {
	TAPLINE_ANALYSIS_EXPLAIN, /* as "tapline explain", after tapline_probes_add_evidence() */
	TAPLINE_ANALYSIS_CALLS, /* as "tapline calls", after tapline_probes_add_callees() */
};

/*
 * Has @printer print an explanation or a tree in place of each event that has one, and no other
 * event. Give it all events, gaps and notices, in order. For a recording, call this after
 * tapline_printer_use_recording(), and select with @evidence.
 */
TAPLINE_API int tapline_printer_analyze(struct tapline_printer *printer,
					enum tapline_analysis analysis);

#endif
