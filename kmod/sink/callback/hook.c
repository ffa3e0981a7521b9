// SPDX-License-Identifier: GPL-2.0
/* The life of a hook, whatever it is on. */
#include "sink/callback/client.h"

DEFINE_PER_CPU(unsigned int, running_callbacks);

static DEFINE_MUTEX(hooks_lock);
static LIST_HEAD(hooks);

struct tapline_hook *hook_create(const struct hook_kind *kind, struct module *client, void *data)
{
	struct tapline_hook *hook;

	might_sleep();
	hook = kzalloc(kind->size, GFP_KERNEL);
	if (!hook)
		return NULL;
	hook->kind = kind;
	hook->client = client;
	hook->data = data;
	hook->owner.kind = TAPLINE_OWNER_MODULE;
	strscpy(hook->owner.name, client ? client->name : "kernel", sizeof(hook->owner.name));
	owner_register(&hook->owner);
	return hook;
}

static void hook_destroy(struct tapline_hook *hook)
{
	hook->kind->stop(hook);
	owner_unregister(&hook->owner);
	kfree(hook);
}

struct tapline_hook *hook_finish(struct tapline_hook *hook, int error)
{
	if (error) {
		hook_destroy(hook);
		return ERR_PTR(error);
	}
	mutex_lock(&hooks_lock);
	list_add(&hook->node, &hooks);
	mutex_unlock(&hooks_lock);
	return hook;
}

void tapline_unhook(struct tapline_hook *hook)
{
	if (IS_ERR_OR_NULL(hook))
		return;
	mutex_lock(&hooks_lock);
	list_del(&hook->node);
	mutex_unlock(&hooks_lock);
	hook_destroy(hook);
}
EXPORT_SYMBOL_GPL(tapline_unhook);

u64 tapline_hook_missed(struct tapline_hook *hook)
{
	return hook->kind->missed(hook);
}
EXPORT_SYMBOL_GPL(tapline_hook_missed);

/* A hook that its module forgot would call into freed memory at the next hit. */
static int client_departs(struct notifier_block *block, unsigned long state, void *module)
{
	struct tapline_hook *hook, *next;
	LIST_HEAD(forgotten);

	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	mutex_lock(&hooks_lock);
	list_for_each_entry_safe(hook, next, &hooks, node)
		if (hook->client == module)
			list_move(&hook->node, &forgotten);
	mutex_unlock(&hooks_lock);
	list_for_each_entry_safe(hook, next, &forgotten, node) {
		pr_err("tapline: %s is going without tapline_unhook(); unhooking for it\n",
		       hook->owner.name);
		hook_destroy(hook);
	}
	return NOTIFY_DONE;
}

static struct notifier_block departure = { .notifier_call = client_departs, .priority = INT_MAX };

int client_init(void)
{
	return register_module_notifier(&departure);
}

void client_exit(void)
{
	unregister_module_notifier(&departure);
}
