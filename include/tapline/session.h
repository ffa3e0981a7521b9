/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tracing. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_SESSION_H
#define TAPLINE_SESSION_H

#include <tapline/event.h>
#include <tapline/tally.h>

/*
 * One run of tracing: a set of probes, and the ring buffers that their events go to. Create one,
 * add probes, arm it, read for as long as you like, and drain it. Nothing stays attached once it is
 * destroyed or its process ends. Only one thread may use it at a time.
 */
struct tapline_session;

/* Options for tapline_session_create(). */
struct tapline_session_options {
	size_t size;
	const char *cpus; /* trace only these CPUs, such as "0,2-3" */
	uint64_t ring_size; /* bytes in each of a CPU's four rings; rounded up to a power of two */
	uint32_t pid; /* trace only this process */
	bool follow; /* with @pid: also the descendants that it gets from now on */
	bool include_self; /* trace the calling process too, which is otherwise filtered out */
	bool timed; /* time every hit, for tapline_session_cost() */
	bool overwrite; /* full rings drop their oldest events, for a recorder's snapshots */
	const uint32_t *pids; /* more processes to trace, as for @pid */
	size_t pid_count;
	/* Trace only the tasks in this cgroup2 directory or below it, as "--cgroup" does. */
	const char *cgroup;
	/* Pass on or record only the first so many events. The rest count as filtered. */
	uint64_t max_events;
	/* "auto", "module" or "bpf". NULL leaves it to $TAPLINE_ENGINE, and then to "auto". */
	const char *engine;
};

/* Returns true if tapline.ko is loaded. It never loads it. */
TAPLINE_API bool tapline_module_is_loaded(void);

/*
 * Gets the name of the engine that a session would have if its option @engine were @wanted. It loads
 * nothing, so it cannot foresee every refusal of tapline.ko. For a target that is not the running
 * kernel, "auto" stands for the module.
 */
TAPLINE_API int tapline_engine_predict(const char *wanted, const struct tapline_target *target,
				       const char **engine, struct tapline_error **error);

/*
 * Creates a session with no probes. With the engine "auto", it uses tapline.ko if that is loaded or
 * will load, and otherwise eBPF. The module needs CAP_SYS_ADMIN, and eBPF needs CAP_BPF and
 * CAP_PERFMON. Only the module can have the option @timed, and probes with the option @wait.
 * @options may be NULL.
 */
TAPLINE_API int tapline_session_create(const struct tapline_session_options *options,
				       struct tapline_session **session,
				       struct tapline_error **error);

/*
 * Returns the session's engine: "module" or "bpf". Unless @reason is NULL, it gets one line on why
 * "auto" did not take the module, or NULL.
 */
TAPLINE_API const char *tapline_session_engine(const struct tapline_session *session,
					       const char **reason);

/* Detaches the session's probes and frees it. Events that have not been read are dropped. */
TAPLINE_API void tapline_session_destroy(struct tapline_session *session);

/*
 * Adds a probe whose events are to be read. The probe must outlive the session. If it came from a
 * glob and the kernel cannot hook it, that is no failure: it is left out, now or when the session
 * is armed, and tapline_session_warning() says so.
 */
TAPLINE_API int tapline_session_add(struct tapline_session *session,
				    const struct tapline_probe *probe,
				    struct tapline_error **error);

/*
 * Is told that @armed of @total probes are armed so far. It returns 0 to go on. Any other value
 * stops the arming, and tapline_session_arm() gives -EINTR.
 */
typedef int (*tapline_progress_fn)(size_t armed, size_t total, void *context);

/*
 * Arming hundreds of kprobes or tracepoints can take many seconds. After this call,
 * tapline_session_arm() reports its progress to @callback about every two seconds.
 */
TAPLINE_API void tapline_session_watch_arming(struct tapline_session *session,
					      tapline_progress_fn callback, void *context);

/*
 * Hooks all the session's probes, which starts the tracing. On failure none of them stays hooked.
 * If a signal interrupts it, it gives -EINTR and stores nothing in @error. A session can be armed
 * only once.
 */
TAPLINE_API int tapline_session_arm(struct tapline_session *session, struct tapline_error **error);

/*
 * A dry run of tapline_session_arm(). It hooks nothing, and fails where the kernel can already tell
 * that arming would.
 */
TAPLINE_API int tapline_session_try(struct tapline_session *session, struct tapline_error **error);

/*
 * Unhooks the session's probes. Events that are in the rings can still be read. A signal handler
 * may call it if @error is NULL.
 */
TAPLINE_API int tapline_session_disarm(struct tapline_session *session,
				       struct tapline_error **error);

/* After arming or a dry run, returns how many probes the session has, less those left out. */
TAPLINE_API size_t tapline_session_probe_count(const struct tapline_session *session);

/* After arming or a dry run, returns one line about the probes that were left out, or NULL. */
TAPLINE_API const char *tapline_session_warning(const struct tapline_session *session);

/* Returns the size in bytes that each ring really got, or 0 if the session has no rings. */
TAPLINE_API uint64_t tapline_session_ring_size(const struct tapline_session *session);

/*
 * Passes a batch of new events, gaps and notices to @handlers, in time order. It never waits, so
 * call it in a loop. If a handler fails, the read ends with the handler's result, and stores
 * nothing in @error.
 */
TAPLINE_API int tapline_session_read(struct tapline_session *session,
				     const struct tapline_handlers *handlers,
				     struct tapline_error **error);

/* Returns true once the session has passed on or recorded all of its option @max_events. */
TAPLINE_API bool tapline_session_is_complete(const struct tapline_session *session);

/*
 * Returns how many ns to sleep before the next read. The reader has to poll, because the kernel
 * never wakes it. The pause gets shorter as the rings fill.
 */
TAPLINE_API uint64_t tapline_session_pause(const struct tapline_session *session);

/*
 * Disarms the session, and passes all that is left in the rings to @handlers. It then compares what
 * was read with the kernel's counters, and fails if they differ. A session that overwrites is
 * spared that check.
 */
TAPLINE_API int tapline_session_drain(struct tapline_session *session,
				      const struct tapline_handlers *handlers,
				      struct tapline_error **error);

/*
 * Gets the states and counters of the session's probes, as a tally that the caller must destroy.
 * The counters are final once the session is disarmed.
 */
TAPLINE_API int tapline_session_tally(struct tapline_session *session, struct tapline_tally **tally,
				      struct tapline_error **error);

/*
 * Moves the calling thread off the CPUs that the kernel's nohz_full and isolcpus parameters name,
 * so that its polling does not disturb them.
 */
TAPLINE_API int tapline_avoid_isolated_cpus(struct tapline_error **error);

#endif
