/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attaching probes and reading their events. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_SESSION_H
#define TAPLINE_SESSION_H

#include <tapline/event.h>
#include <tapline/tally.h>

/*
 * Create one, add probes, arm it, read until you have had enough, and drain it. Nothing stays
 * attached once it is destroyed or its process ends. It is for one thread at a time.
 */
struct tapline_session;

struct tapline_session_options {
	size_t size;
	const char *cpus; /* only these, such as "0,2-3" */
	uint64_t ring_size; /* for each CPU and context; it is rounded up to a power of two */
	uint32_t pid; /* only this process */
	bool follow; /* and the descendants that it has from now on */
	bool include_self; /* do not filter out the calling process */
	bool timed; /* time every hit, for tapline_session_cost() */
	bool overwrite; /* keep only the latest events, for a recorder's snapshots */
};

/* Loads the module if it is installed but not loaded. @options may be NULL. */
TAPLINE_API int tapline_session_create(const struct tapline_session_options *options,
				       struct tapline_session **session,
				       struct tapline_error **error);
TAPLINE_API void tapline_session_destroy(struct tapline_session *session);

/*
 * Adds a probe whose events are to be read; it must outlive the session. One that came from a glob
 * and cannot be hooked is left out, here or when arming, and the warning tells of it.
 */
TAPLINE_API int tapline_session_add(struct tapline_session *session,
				    const struct tapline_probe *probe,
				    struct tapline_error **error);
/* Arms all or nothing. It gives -EINTR, and no error to destroy, if a signal came. */
TAPLINE_API int tapline_session_arm(struct tapline_session *session, struct tapline_error **error);
/* With a NULL @error, a signal handler may call it. */
TAPLINE_API int tapline_session_disarm(struct tapline_session *session,
				       struct tapline_error **error);

/* Once it is armed: how many probes it has, and one line on those left out, or NULL. */
TAPLINE_API size_t tapline_session_probe_count(const struct tapline_session *session);
TAPLINE_API const char *tapline_session_warning(const struct tapline_session *session);
/* In bytes; 0 if it has no rings. */
TAPLINE_API uint64_t tapline_session_ring_size(const struct tapline_session *session);

/*
 * Hands over a batch of what has happened, in time order, and never waits. When a handler ends the
 * read, *@error is left alone.
 */
TAPLINE_API int tapline_session_read(struct tapline_session *session,
				     const struct tapline_handlers *handlers,
				     struct tapline_error **error);
/* How many ns to sleep before the next read. The kernel never wakes the reader. */
TAPLINE_API uint64_t tapline_session_pause(const struct tapline_session *session);
/* Disarms, reads all that is left, and fails unless that accounts for every hit. */
TAPLINE_API int tapline_session_drain(struct tapline_session *session,
				      const struct tapline_handlers *handlers,
				      struct tapline_error **error);

/* The session's own probes. Their counters are final once it is disarmed. */
TAPLINE_API int tapline_session_tally(struct tapline_session *session, struct tapline_tally **tally,
				      struct tapline_error **error);

/* Moves the calling thread off the nohz_full and isolcpus CPUs, as a reader should be. */
TAPLINE_API int tapline_avoid_isolated_cpus(struct tapline_error **error);

#endif
