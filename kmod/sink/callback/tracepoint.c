// SPDX-License-Identifier: GPL-2.0
/*
 * A client's callback goes on the tracepoint itself, with nothing of ours in between. Its plan never
 * runs: it is there to follow the module.
 */
#include "sink/callback/client.h"
#include "source/source.h"

struct tracepoint_hook {
	struct tapline_hook hook;
	void *callback;
};

/* The variant is the hook, so that no two share a site. */
static int direct_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	key->variant = (unsigned long)plan->program.sink_data;
	return tracepoint_locate(plan, module, key);
}

static int direct_hook(struct site *site, const struct plan *first)
{
	const struct tracepoint_hook *self = (const struct tracepoint_hook *)site->key.variant;

	site->route = TAPLINE_ROUTE_CALLBACK;
	return tracepoint_probe_register((struct tracepoint *)site->key.address, self->callback,
					 self->hook.data);
}

static void direct_unhook(struct site *site)
{
	const struct tracepoint_hook *self = (const struct tracepoint_hook *)site->key.variant;

	tracepoint_probe_unregister((struct tracepoint *)site->key.address, self->callback,
				    self->hook.data);
}

static const struct source direct_source = {
	.site_size = sizeof(struct site),
	.hooks_by_name = true,
	.locate = direct_locate,
	.hook = direct_hook,
	.unhook = direct_unhook,
};

static const struct sink direct_sink = { .name = "callback", .open = hook_open_sink };

static const struct hook_kind tracepoint_kind = {
	.size = sizeof(struct tracepoint_hook),
	.stop = hook_stop_plan,
	.missed = hook_plan_missed,
};

struct tapline_hook *__tapline_hook_tracepoint(const char *name, void *callback, void *data,
					       unsigned int flags, struct module *client)
{
	struct hook_plan recipe = {
		.source = TAPLINE_SOURCE_TRACEPOINT,
		.own_source = &direct_source,
		.sink = &direct_sink,
		.flags = flags & TAPLINE_WAIT ? TAPLINE_PLAN_WAIT : 0,
	};
	struct tapline_hook *hook;

	if (!callback || flags & ~TAPLINE_WAIT || hook_split_name(name, &recipe.name))
		return ERR_PTR(-EINVAL);
	recipe.in_any_module = !*recipe.name.module && !tracepoint_find(NULL, recipe.name.name);
	hook = hook_create(&tracepoint_kind, client, data);
	if (!hook)
		return ERR_PTR(-ENOMEM);
	container_of(hook, struct tracepoint_hook, hook)->callback = callback;
	return hook_finish(hook, hook_arm_plan(hook, &recipe));
}
EXPORT_SYMBOL_GPL(__tapline_hook_tracepoint);
