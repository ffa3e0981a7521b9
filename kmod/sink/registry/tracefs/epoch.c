// SPDX-License-Identifier: GPL-2.0
/*
 * An entry may wait in a buffer while the module that it names goes, and another module, an eBPF
 * program or a trampoline takes its place.
 */
#include <linux/rculist.h>

#include "compat/module_ranges.h"
#include "sink/registry/tracefs/tracefs.h"

/* Memory that a module gave up as this epoch began. */
struct vacancy {
	unsigned long start, end;
	u32 epoch;
	struct list_head node;
	struct rcu_head rcu;
};

atomic_t tracefs_epoch __read_mostly;

static DEFINE_MUTEX(vacancies_lock);
static LIST_HEAD(vacancies);

bool epoch_lost_address(u32 epoch, unsigned long address)
{
	const struct vacancy *vacancy;

	list_for_each_entry_rcu(vacancy, &vacancies, node)
		if (vacancy->epoch > epoch && address >= vacancy->start && address < vacancy->end)
			return true;
	return false;
}

static void forget_within(unsigned long start, unsigned long end, const struct vacancy *except)
{
	struct vacancy *vacancy, *next;

	list_for_each_entry_safe(vacancy, next, &vacancies, node) {
		if (vacancy == except || vacancy->start < start || vacancy->end > end)
			continue;
		list_del_rcu(&vacancy->node);
		kfree_rcu(vacancy, rcu);
	}
}

/* The kernel uses the same addresses again and again, which keeps the list short. */
static void vacate(struct module_range range)
{
	struct vacancy *vacancy = kmalloc(sizeof(*vacancy), GFP_KERNEL | __GFP_NOFAIL);

	vacancy->start = range.start;
	vacancy->end = range.start + PAGE_ALIGN(range.size);
	vacancy->epoch = atomic_inc_return(&tracefs_epoch);
	/* At the tail, where a reader that misses the older ones has yet to come. */
	list_add_tail_rcu(&vacancy->node, &vacancies);
	forget_within(vacancy->start, vacancy->end, vacancy);
}

/* The code in question has run for the last time, and is not freed yet. */
static int module_changes(struct notifier_block *block, unsigned long state, void *module)
{
	mutex_lock(&vacancies_lock);
	for (unsigned int i = 0; i < MODULE_RANGES; i++) {
		struct module_range range = module_range(module, i);

		if (range.size &&
		    (state == MODULE_STATE_GOING || (state == MODULE_STATE_LIVE && range.is_init)))
			vacate(range);
	}
	mutex_unlock(&vacancies_lock);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = module_changes };

int epoch_init(void)
{
	return register_module_notifier(&notifier);
}

void epoch_exit(void)
{
	unregister_module_notifier(&notifier);
	forget_within(0, ULONG_MAX, NULL);
}
