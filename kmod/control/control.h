/* SPDX-License-Identifier: GPL-2.0 */
/* Who owns plans, and how plans come, are armed, follow modules and go. All in process context. */
#ifndef TAPLINE_CONTROL_CONTROL_H
#define TAPLINE_CONTROL_CONTROL_H

#include <linux/module.h>
#include <linux/mutex.h>

#include "abi/ioctl.h"
#include "control/plan.h"
#include "run/scope.h"
#include "sink/sink.h"

/*
 * Guards owners, plans and sites. The module notifiers take it. ftrace's, the tracepoints' and the
 * kprobes' locks and cpus_read_lock() are taken under it, but never tracefs's event_mutex.
 */
extern struct mutex control_lock;
/* By rising serial. */
extern struct list_head all_plans;

struct owner {
	/* Set by whoever embeds it. */
	enum tapline_owner_kind kind;
	char name[64];
	struct pid *pid; /* of a process */
	struct scope scope;
	bool is_timed; /* its plans time their hits */
	/* Optional; under the control lock. Some of its plans changed state with a module. */
	void (*notify)(struct owner *owner, const struct tapline_module_notice *notice);

	struct list_head plans;
	unsigned int plan_count;
	struct list_head node;
};

extern struct list_head all_owners;

void owner_register(struct owner *owner);
/* Disarms and destroys its plans, and empties its scope. No hit is running afterwards. */
void owner_unregister(struct owner *owner);

/* More than any plan that plan_check() would pass. */
#define PLAN_SIZE_MAX (256 * 1024)

struct plan_request {
	struct tapline_plan *spec; /* from kvmalloc; taken over, also on failure */
	size_t spec_size;
	u32 id;
	const struct source *source; /* NULL for the usual one of its kind */
	bool by_name; /* see struct plan */
	const struct sink *sink;
	const void *config;
};

/* Checks a plan and that it could be hooked, and leaves it idle. Errors are as in abi/ioctl.h. */
struct plan *plan_create(struct owner *owner, const struct plan_request *request);
/* It must be idle. */
void plan_destroy(struct plan *plan);

/* Under the control lock. */
void plan_read_counters(const struct plan *plan, struct tapline_plan_counters *total);
/* By all of its plans, for any cause. */
u64 owner_lost(const struct owner *owner);

/* Arms @only or, if that is NULL, all of the owner's idle plans. On failure none of them is armed. */
int owner_arm(struct owner *owner, struct plan *only);

struct arming {
	struct plan *only;
	u64 pause_time; /* by ktime_get_ns(); 0 for never */

	/* Results. Start with them zeroed. */
	bool has_advanced;
	unsigned int left; /* how many plans are still idle */
	struct plan *culprit; /* the plan to blame for a failure, or NULL */
};

/*
 * The same, but past the pause time it may give -EINPROGRESS. Then call it again, and a failure
 * undoes both calls; or else disarm.
 */
int owner_arm_some(struct owner *owner, struct arming *arming);
/* No hit of those plans is running afterwards. */
void owner_disarm(struct owner *owner, struct plan *only);

/* Fails as arming would, as far as that shows without hooking. No plan may come or go meanwhile. */
int owner_try(struct owner *owner, struct plan **culprit);

int arm_init(void);
void arm_exit(void);

struct site_key;

/*
 * Under the control lock. Finds the addresses of a detached plan's places, and the site that it
 * needs. @coming is a module that is being announced, or NULL. The plan may use those modules
 * until the lock is dropped and, if it is attached by then, until the notifier detaches it.
 */
int plan_locate(struct plan *plan, struct module *coming, struct site_key *key);
bool plan_needs_module(const struct plan *plan, const struct module *module);
bool plan_needs_init_of(const struct plan *plan, const struct module *module);

/* For the calling process. */
int scope_setup(struct scope *scope, const struct tapline_setup *setup);
void scope_clear(struct scope *scope);

#endif
