// SPDX-License-Identifier: GPL-2.0
/* An entry may wait in a buffer while another module takes the place of the one that it names. */
#include <linux/rculist.h>

#include "tracefs/tracefs.h"

struct arrival {
	const struct module *module; /* the kernel frees it a grace period after it has gone */
	u32 epoch;
	struct list_head node;
	struct rcu_head rcu;
};

atomic_t tracefs_epoch __read_mostly;

static DEFINE_MUTEX(arrivals_lock);
static LIST_HEAD(arrivals);

bool epoch_predates(u32 epoch, unsigned long address)
{
	const struct arrival *arrival;

	list_for_each_entry_rcu(arrival, &arrivals, node)
		if (arrival->epoch > epoch && within_module(address, arrival->module))
			return true;
	return false;
}

static void note_arrival(const struct module *module)
{
	struct arrival *arrival = kmalloc(sizeof(*arrival), GFP_KERNEL | __GFP_NOFAIL);

	arrival->module = module;
	arrival->epoch = atomic_inc_return(&tracefs_epoch);
	list_add_rcu(&arrival->node, &arrivals);
}

/* Or all of them, for NULL. */
static void forget_arrival(const struct module *module)
{
	struct arrival *arrival, *next;

	list_for_each_entry_safe(arrival, next, &arrivals, node) {
		if (module && arrival->module != module)
			continue;
		list_del_rcu(&arrival->node);
		kfree_rcu(arrival, rcu);
	}
}

static int module_changes(struct notifier_block *block, unsigned long state, void *module)
{
	mutex_lock(&arrivals_lock);
	if (state == MODULE_STATE_COMING)
		note_arrival(module);
	else if (state == MODULE_STATE_GOING)
		forget_arrival(module);
	mutex_unlock(&arrivals_lock);
	return NOTIFY_DONE;
}

/* It runs before the notifier that arms plans in the new module. */
static struct notifier_block notifier = { .notifier_call = module_changes };

int epoch_init(void)
{
	return register_module_notifier(&notifier);
}

void epoch_exit(void)
{
	unregister_module_notifier(&notifier);
	forget_arrival(NULL);
}
