/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a recording. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_RECORDING_H
#define TAPLINE_RECORDING_H

#include <tapline/printer.h>
#include <tapline/tally.h>

/* A recording that is open for reading. That needs neither privileges nor the traced kernel. */
struct tapline_recording;

/* The part of a recording to read, for tapline_recording_select(). */
struct tapline_selection {
	size_t size;
	uint64_t from; /* the earliest time, in ns of CLOCK_MONOTONIC */
	uint64_t to; /* the latest time, which is included; 0 for no limit */
	const char *cpus; /* only these CPUs, such as "0,2-3" */
	const char *const *events; /* globs on EVENT or GROUP/EVENT; the array ends with NULL */
	bool evidence; /* also the evidence that it takes to explain those, wherever it is */
};

/* The formats that tapline_recording_export() can write. */
enum tapline_export_format {
	TAPLINE_EXPORT_TRACE_EVENT, /* the JSON that Perfetto opens */
	TAPLINE_EXPORT_HTML, /* one page; -E2BIG for more events than a browser can take */
};

/* Opens the recording in the directory @path, with all of it selected. */
TAPLINE_API int tapline_recording_open(const char *path, struct tapline_recording **recording,
				       struct tapline_error **error);

/* Closes a recording, and frees its probes and its tally. It accepts NULL. */
TAPLINE_API void tapline_recording_close(struct tapline_recording *recording);

/*
 * A recording has facts about where and how it was made. This returns the key of fact number
 * @index, such as "kernel_release", and stores its value. It returns NULL past the last.
 */
TAPLINE_API const char *tapline_recording_fact(const struct tapline_recording *recording,
					       size_t index, const char **value);

/* Returns the time just before the probes were armed, in ns of CLOCK_MONOTONIC. */
TAPLINE_API uint64_t tapline_recording_start(const struct tapline_recording *recording);

/* Returns that same moment in ns of CLOCK_REALTIME. */
TAPLINE_API uint64_t tapline_recording_wall_start(const struct tapline_recording *recording);

/* Returns the size in bytes that each ring had. */
TAPLINE_API uint64_t tapline_recording_ring_size(const struct tapline_recording *recording);

/*
 * Returns the recorded probe at @index, or NULL past the last. It can be asked for its name and its
 * fields, but cannot be added to a session.
 */
TAPLINE_API const struct tapline_probe *tapline_recording_probe(
	const struct tapline_recording *recording, size_t index);

/*
 * Returns the counters of the whole run, or NULL if the recording was not finished. The recording
 * owns the tally, so do not destroy it.
 */
TAPLINE_API const struct tapline_tally *tapline_recording_tally(
	const struct tapline_recording *recording);

/*
 * Limits later reads and exports to @selection, in place of any earlier one. It fails if one of the
 * globs matches no probe.
 */
TAPLINE_API int tapline_recording_select(struct tapline_recording *recording,
					 const struct tapline_selection *selection,
					 struct tapline_error **error);

/*
 * Passes all that is selected to @handlers, in time order. If part of the recording is damaged, it
 * passes the rest, and then gives -EBADMSG. If a handler fails, the read ends with the handler's
 * result, and stores nothing in @error.
 */
TAPLINE_API int tapline_recording_read(struct tapline_recording *recording,
				       const struct tapline_handlers *handlers,
				       struct tapline_error **error);

/*
 * Writes all that is selected to @fd, as one document. If part of the recording is damaged, it
 * still writes a complete document of the rest, and then gives -EBADMSG.
 */
TAPLINE_API int tapline_recording_export(struct tapline_recording *recording,
					 enum tapline_export_format format, int fd,
					 struct tapline_error **error);

/*
 * Fails if tapline_recording_export() would refuse to start, as it does for a page with too many
 * events. Call it before you empty an output file.
 */
TAPLINE_API int tapline_recording_check_export(struct tapline_recording *recording,
					       enum tapline_export_format format,
					       struct tapline_error **error);

/* Returns true if writing to @path would change the recording, directly or through a link. */
TAPLINE_API bool tapline_recording_owns(const struct tapline_recording *recording,
					const char *path);

/*
 * Makes @printer name addresses as they were named on the traced machine. Use it in place of
 * tapline_printer_load_symbols() for the events of @recording, which must outlive the printer.
 */
TAPLINE_API void tapline_printer_use_recording(struct tapline_printer *printer,
					       struct tapline_recording *recording);

#endif
