/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An engine runs plans in the kernel. Everything above reaches it through this table, and shares
 * with it only the formats in abi/: plans, rings, rows and statuses.
 */
#ifndef TAPLINE_ENGINE_ENGINE_H
#define TAPLINE_ENGINE_ENGINE_H

#include <tapline/session.h>

#include "abi/cost.h"
#include "abi/ring.h"
#include "abi/rows.h"
#include "abi/status.h"
#include "compile/probe.h"
#include "util/cpus.h"

/* One connection to an engine, which embeds this in a private struct of its own. */
struct engine {
	const struct engine_ops *ops;
	unsigned int cpu_count; /* one past the highest possible CPU */
	unsigned int present_cpus; /* 0 if unknown */
};

struct sink_choice {
	enum tapline_sink sink;
	const void *config;
	uint32_t config_size;
};

/* One CPU's rings. The first has the size that was asked for, and the others may be smaller. */
struct engine_rings {
	const struct tapline_ring_state *states[TAPLINE_LEVELS];
	const char *data[TAPLINE_LEVELS];
	uint64_t sizes[TAPLINE_LEVELS];
};

/* A result other than 0 ends the listing, which returns it. */
typedef int (*status_fn)(void *context, const struct tapline_plan_status *status);
typedef int (*named_status_fn)(void *context, const struct tapline_plan_status *status,
			       const char *name, const char *text);

/* Which hits a session wants. This stands in for the same members of its options. */
struct engine_scope {
	const struct cpus *cpus; /* empty for all */
	const uint32_t *pids;
	size_t pid_count; /* 0 for all */
	int cgroup; /* a descriptor of its directory; -1 for all */
};

/*
 * Unless it says otherwise, an operation returns 0 or a negative errno. One that takes no @error
 * leaves that to explain(), or to explain_refusal() if a probe is to blame.
 */
struct engine_ops {
	/* Loads whatever the engine needs. */
	int (*open)(struct engine **engine, struct tapline_error **error);
	/* Only for the clock and vacancies. It neither loads nor waits, and gives NULL instead. */
	struct engine *(*peek)(void);
	/* Detaches and unmaps everything. */
	void (*close)(struct engine *engine);
	/* Lists every owner's plans, and loads nothing. */
	int (*list)(named_status_fn visit, void *context, struct tapline_error **error);

	/* Comes first. -ESRCH if one of the scope's processes does not exist. */
	int (*setup)(struct engine *engine, const struct tapline_session_options *options,
		     const struct engine_scope *scope);
	/* It succeeds only once. After -E2BIG or -ENOMEM, a smaller size may be tried. */
	int (*make_rings)(struct engine *engine, uint64_t ring_size, uint32_t flags);
	/* -ENXIO for a CPU that is not traced. A forked child must not inherit the mapping. */
	int (*map_rings)(struct engine *engine, unsigned int cpu, struct engine_rings *rings);
	/* Hooks nothing yet, and leaves the probe as it is. Records and statuses carry @id. */
	int (*add)(struct engine *engine, const struct tapline_probe *probe, uint32_t id,
		   struct sink_choice choice);
	/*
	 * Arms all plans or none, except that one from a glob may become TAPLINE_STATE_FAILED. After
	 * @pause_ms, unless that is 0, it may return how many are left for the next call. A signal
	 * gives -EINTR. On failure, @failed_id is the plan to blame, or TAPLINE_NO_PLAN.
	 */
	int (*arm)(struct engine *engine, uint32_t pause_ms, uint32_t *failed_id);
	/* Fails as arm() would, but hooks nothing. */
	int (*try_arm)(struct engine *engine, uint32_t *failed_id);
	/* Counters are final afterwards. A signal handler may call it amid any other operation. */
	int (*disarm)(struct engine *engine);

	/* The reader polls with these, so they must never wait for another session. */
	int (*clock)(struct engine *engine, struct tapline_clock *clock);
	/* -EAGAIN if there is none. */
	int (*notice)(struct engine *engine, struct tapline_module_notice *notice);
	/* Optional. The next line on what the counters may leave out, or NULL. It lasts for ever. */
	const char *(*caveat)(struct engine *engine);
	/* Hands a ring's packets before @sequence back to the writer. */
	int (*release)(struct engine *engine, uint32_t cpu, uint32_t level, uint64_t sequence);
	/* A signal handler may call it with TAPLINE_HOLD_ASK. */
	int (*hold)(struct engine *engine, enum tapline_hold_step step);
	int (*vacancy)(struct engine *engine, struct tapline_vacancy *vacancy);
	/*
	 * Optional, for an engine whose vacancies may leave out some of a module's memory. Until the
	 * time that it gives, or 0, any of @module's addresses may have been another module's.
	 */
	uint64_t (*inherited)(struct engine *engine, const char *module);
	/* Lists this connection's plans. Without @wait, it gives -EAGAIN where it would wait. */
	int (*statuses)(struct engine *engine, bool wait, status_fn visit, void *context);

	int (*stat_turn)(struct engine *engine, struct tapline_stat_turn *turn);
	int (*stat_rows)(struct engine *engine, struct tapline_stat_rows *rows);
	int (*time_plan)(struct engine *engine, struct tapline_time_plan *request);
	/* Gives an empty @timing if the hook of @probe on @route cannot be timed. */
	int (*time_hook)(struct engine *engine, const struct tapline_probe *probe, uint32_t route,
			 struct tapline_timing *timing);

	/* These two make an error and return @code. @action completes "cannot ...". */
	int (*explain)(struct tapline_error **error, int code, const char *action);
	int (*explain_refusal)(struct tapline_error **error, int code,
			       const struct tapline_probe *probe);
	/* A few words on why a plan was refused. */
	const char *(*refusal_reason)(int code);
	/* Whether it is about that one target, so that a glob's other matches may be hooked. */
	bool (*refusal_is_local)(int code);
	/* Why a plan did not get the usual route: a clause that can follow "because", or NULL. */
	const char *(*route_reason)(const struct tapline_plan_status *status);
	/* How its route misses hits, and what helps. Never NULL. */
	const char *(*missed_reason)(const struct tapline_plan_status *status);
	/* Sets the route and the fallback_reason that @status would have if @probe were armed. */
	void (*predict_route)(const struct tapline_probe *probe, struct tapline_target *target,
			      struct tapline_plan_status *status);
};

/* In order of preference. A NULL ends them. */
extern const struct engine_ops *const engines[];

/* Of an enum tapline_route; NULL for none. */
const char *route_name(unsigned int route);
/* Accepts NULL, and leaves NULL behind. */
void engine_close(struct engine **engine);

#endif
