/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writing a session's events to a recording. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_RECORDER_H
#define TAPLINE_RECORDER_H

#include <tapline/session.h>

/*
 * Create one once the session has all its probes, and before it is armed. Reading and draining the
 * session then write to the recording, and hand over only notices and the gaps that have no CPU.
 * If the session overwrites, a read writes only when a snapshot has been asked for.
 */
struct tapline_recorder;

struct tapline_recorder_options {
	size_t size;
	uint32_t snapshots; /* ignore requests after this many; 0 for no limit */
	bool replace; /* a recording that is in the directory already */
};

enum tapline_recorder_number {
	TAPLINE_RECORDER_EVENTS,
	TAPLINE_RECORDER_LOST,
	TAPLINE_RECORDER_BYTES,
	TAPLINE_RECORDER_SNAPSHOTS,
};

/* As tapline_session_add(), for a session that overwrites. Each hit also asks for a snapshot. */
TAPLINE_API int tapline_session_add_trigger(struct tapline_session *session,
					    const struct tapline_probe *probe,
					    struct tapline_error **error);

/*
 * Makes the directory @path, or takes an empty one. It keeps up to four files open for each CPU.
 * @target names addresses, and must outlive it. @options may be NULL.
 */
TAPLINE_API int tapline_recorder_create(struct tapline_session *session,
					struct tapline_target *target, const char *path,
					const struct tapline_recorder_options *options,
					struct tapline_recorder **recorder,
					struct tapline_error **error);
/* After its session. If that was never read, the recording is removed. */
TAPLINE_API void tapline_recorder_destroy(struct tapline_recorder *recorder);

/* What its user should be told, such as that addresses will have no names; or NULL. */
TAPLINE_API const char *tapline_recorder_warning(const struct tapline_recorder *recorder);
/* Asks for a snapshot, which the next read saves. A signal handler may call it. */
TAPLINE_API int tapline_recorder_snapshot(struct tapline_recorder *recorder);
/* How much has been written so far. */
TAPLINE_API uint64_t tapline_recorder_number(const struct tapline_recorder *recorder,
					     enum tapline_recorder_number which);
/* Once the session is drained: adds its counters, which mark the recording as finished. */
TAPLINE_API int tapline_recorder_finish(struct tapline_recorder *recorder,
					struct tapline_error **error);

#endif
