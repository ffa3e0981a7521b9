/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a recording, which needs no privilege. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_RECORDING_H
#define TAPLINE_RECORDING_H

#include <tapline/printer.h>
#include <tapline/tally.h>

struct tapline_recording;

struct tapline_selection {
	size_t size;
	uint64_t from; /* CLOCK_MONOTONIC in ns */
	uint64_t to; /* inclusive; 0 for no limit */
	const char *cpus; /* such as "0,2-3" */
	const char *const *events; /* globs on EVENT or GROUP/EVENT; it ends with NULL */
};

enum tapline_export_format {
	TAPLINE_EXPORT_TRACE_EVENT, /* the JSON that Perfetto opens */
	TAPLINE_EXPORT_HTML, /* one page; -E2BIG for more events than a browser can take */
};

TAPLINE_API int tapline_recording_open(const char *path, struct tapline_recording **recording,
				       struct tapline_error **error);
TAPLINE_API void tapline_recording_close(struct tapline_recording *recording);

/* Where and how it was made, such as "kernel_release". Returns the key, or NULL past the last. */
TAPLINE_API const char *tapline_recording_fact(const struct tapline_recording *recording,
					       size_t index, const char **value);
/* CLOCK_MONOTONIC in ns, just before its probes were armed. */
TAPLINE_API uint64_t tapline_recording_start(const struct tapline_recording *recording);
TAPLINE_API uint64_t tapline_recording_ring_size(const struct tapline_recording *recording);
/* NULL past the last. These can be asked about, but not added to a session. */
TAPLINE_API const struct tapline_probe *tapline_recording_probe(
	const struct tapline_recording *recording, size_t index);
/* The whole run's counters, which the recording owns. NULL if it was not finished. */
TAPLINE_API const struct tapline_tally *tapline_recording_tally(
	const struct tapline_recording *recording);

/* For later reads and exports. It fails if a glob matches no probe. */
TAPLINE_API int tapline_recording_select(struct tapline_recording *recording,
					 const struct tapline_selection *selection,
					 struct tapline_error **error);
/*
 * Hands over all that is selected, in time order. If part of the recording is damaged, it hands
 * over the rest and then gives -EBADMSG. When a handler ends the read, *@error is left alone.
 */
TAPLINE_API int tapline_recording_read(struct tapline_recording *recording,
				       const struct tapline_handlers *handlers,
				       struct tapline_error **error);
/* Reads in the same way, and writes one whole document to @fd, even after damage. */
TAPLINE_API int tapline_recording_export(struct tapline_recording *recording,
					 enum tapline_export_format format, int fd,
					 struct tapline_error **error);

/* Names addresses by the symbols of @recording, which must outlive the printer. */
TAPLINE_API void tapline_printer_use_recording(struct tapline_printer *printer,
					       struct tapline_recording *recording);

#endif
