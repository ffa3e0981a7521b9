/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks of <tapline/kernel.h>. Each is an owner of its own, so status lists them too. */
#ifndef TAPLINE_SINK_CALLBACK_CLIENT_H
#define TAPLINE_SINK_CALLBACK_CLIENT_H

#include <tapline/kernel.h>

#include "control/control.h"

struct hook_kind {
	size_t size; /* of the struct that starts with the struct tapline_hook */
	/* No callback runs after this returns. Also after a failure to start. */
	void (*stop)(struct tapline_hook *hook);
	u64 (*missed)(struct tapline_hook *hook);
};

struct tapline_hook {
	const struct hook_kind *kind;
	struct module *client; /* NULL if it is built in */
	void *data;
	struct owner owner;
	struct list_head node;
};

struct tapline_hook *hook_create(const struct hook_kind *kind, struct module *client, void *data);
/* Returns the hook or, having destroyed it, the error. */
struct tapline_hook *hook_finish(struct tapline_hook *hook, int error);

DECLARE_PER_CPU(unsigned int, running_callbacks);

/*
 * Context: inside hit_enter(), which misses a callback's own call if the callback has masked
 * interrupts or softirqs first. To run a callback for that call could deadlock on the lock it holds.
 */
static __always_inline bool callback_enter(void)
{
	unsigned int context = BIT(interrupt_context_level());

	if (unlikely(raw_cpu_read(running_callbacks) & context))
		return false;
	this_cpu_or(running_callbacks, context);
	return true;
}

static __always_inline void callback_leave(void)
{
	this_cpu_and(running_callbacks, ~(unsigned int)BIT(interrupt_context_level()));
}

/* NAME or MODULE:NAME. */
struct hook_name {
	char module[MODULE_NAME_LEN];
	const char *name;
};

int hook_split_name(const char *text, struct hook_name *name);

/* What a hook's one plan is made from. */
struct hook_plan {
	enum tapline_source source;
	const struct source *own_source; /* or NULL for the usual one */
	const struct sink *sink; /* whose sink_data becomes the hook */
	struct hook_name name;
	u64 address; /* of a function in the kernel proper */
	bool in_any_module;
	u32 flags;
	u32 arg_words;
	const struct tapline_op *fields; /* each a word */
	unsigned int field_count;
};

int hook_arm_plan(struct tapline_hook *hook, const struct hook_plan *recipe);
/* The open() of such a sink, and the rest of such a hook's kind. */
int hook_open_sink(struct program *program, const void *hook);
void hook_stop_plan(struct tapline_hook *hook);
u64 hook_plan_missed(struct tapline_hook *hook);

/* -ENOENT if the kernel proper has none, and -ENOTUNIQ if it is not the only one anywhere. */
int find_kernel_function(const char *name, u64 *start);

int client_init(void);
void client_exit(void);

#endif
