// SPDX-License-Identifier: GPL-2.0
/*
 * The modules whose tracepoints the kernel accepts. It turns a module down for some taints, and
 * distributions differ in which, so we list those that its notifier announces.
 */
#include <linux/module.h>

#include "source/source.h"

struct accepted {
	const struct module *module;
	struct list_head node;
};

/* Not the control lock: another tracer may hold the notifier's mutex while it waits for that. */
static DEFINE_MUTEX(accepted_lock);
static LIST_HEAD(accepted_modules);

static struct accepted *find_accepted(const struct module *module)
{
	struct accepted *accepted;

	list_for_each_entry(accepted, &accepted_modules, node)
		if (accepted->module == module)
			return accepted;
	return NULL;
}

bool tracepoint_module_is_accepted(const struct module *module)
{
	bool is_accepted;

	mutex_lock(&accepted_lock);
	is_accepted = find_accepted(module);
	mutex_unlock(&accepted_lock);
	return is_accepted;
}

/* Registering announces the modules that are there as coming, and unregistering as going. */
static int module_announced(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;
	struct accepted *accepted;

	mutex_lock(&accepted_lock);
	accepted = find_accepted(module);
	if (state == MODULE_STATE_COMING && !accepted) {
		/* The kernel ignores an error from here. */
		accepted = kmalloc(sizeof(*accepted), GFP_KERNEL | __GFP_NOFAIL);
		accepted->module = module;
		list_add(&accepted->node, &accepted_modules);
	} else if (state == MODULE_STATE_GOING && accepted) {
		list_del(&accepted->node);
		kfree(accepted);
	}
	mutex_unlock(&accepted_lock);
	return NOTIFY_OK;
}

static struct notifier_block announcements = { .notifier_call = module_announced };

int tracepoint_modules_init(void)
{
	return register_tracepoint_module_notifier(&announcements);
}

void tracepoint_modules_exit(void)
{
	unregister_tracepoint_module_notifier(&announcements);
}
