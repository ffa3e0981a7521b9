/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writing a recording. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_RECORDER_H
#define TAPLINE_RECORDER_H

#include <tapline/session.h>

/*
 * Saves a session's events in a directory, as "tapline record" does. Create one after adding the
 * session's probes, and before arming it. From then on, tapline_session_read() and
 * tapline_session_drain() write the events to the recording. Their handlers get only the notices,
 * and the gaps whose CPU is not known.
 *
 * If the session has the option @overwrite, it is a flight recorder: a read writes events only when
 * a snapshot has been asked for.
 */
struct tapline_recorder;

/* Options for tapline_recorder_create(). */
struct tapline_recorder_options {
	size_t size;
	uint32_t snapshots; /* take at most this many; 0 for no limit */
	bool replace; /* once the session is armed, replace a recording that is in the directory */
};

/* What tapline_recorder_number() can count. */
enum tapline_recorder_number {
	TAPLINE_RECORDER_EVENTS,
	TAPLINE_RECORDER_LOST,
	TAPLINE_RECORDER_BYTES,
	TAPLINE_RECORDER_SNAPSHOTS,
};

/*
 * Adds a probe as tapline_session_add() does, and makes each of its recorded hits ask for a
 * snapshot. The session must have the option @overwrite.
 */
TAPLINE_API int tapline_session_add_trigger(struct tapline_session *session,
					    const struct tapline_probe *probe,
					    struct tapline_error **error);

/*
 * Creates a recorder for @session. It makes the directory @path, or uses it if it is empty, and
 * keeps up to four files open there for each CPU. @target gives the names of recorded addresses,
 * and must outlive the recorder. @options may be NULL.
 */
TAPLINE_API int tapline_recorder_create(struct tapline_session *session,
					struct tapline_target *target, const char *path,
					const struct tapline_recorder_options *options,
					struct tapline_recorder **recorder,
					struct tapline_error **error);

/*
 * Frees a recorder. Destroy its session first. If the session was never read, the recording is
 * removed.
 */
TAPLINE_API void tapline_recorder_destroy(struct tapline_recorder *recorder);

/* Returns a line for the user, such as that addresses will have no names, or NULL. */
TAPLINE_API const char *tapline_recorder_warning(const struct tapline_recorder *recorder);

/*
 * Asks a flight recorder for a snapshot, which the next read saves. A signal handler may call it.
 */
TAPLINE_API int tapline_recorder_snapshot(struct tapline_recorder *recorder);

/* Returns how many events, lost hits, bytes or snapshots have been written so far. */
TAPLINE_API uint64_t tapline_recorder_number(const struct tapline_recorder *recorder,
					     enum tapline_recorder_number which);

/*
 * Writes the session's counters, which mark the recording as finished. Call it after
 * tapline_session_drain().
 */
TAPLINE_API int tapline_recorder_finish(struct tapline_recorder *recorder,
					struct tapline_error **error);

#endif
