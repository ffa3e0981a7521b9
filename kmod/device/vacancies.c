// SPDX-License-Identifier: GPL-2.0
/* A log of the memory that modules give up, by which user space knows when a name went stale. */

#include "compat/module_ranges.h"
#include "device/device.h"

/* A module that comes and goes takes up to seven. */
#define VACANCIES_KEPT 1024

struct logged_vacancy {
	unsigned long start, end;
	u64 monotonic;
};

static DEFINE_SPINLOCK(log_lock);
static struct logged_vacancy kept[VACANCIES_KEPT];
static struct logged_vacancy dropped = { .start = ULONG_MAX };
static u64 logged;

static void log_range(struct module_range range)
{
	struct logged_vacancy *slot = &kept[logged % VACANCIES_KEPT];

	if (logged++ >= VACANCIES_KEPT)
		dropped = (struct logged_vacancy){ min(dropped.start, slot->start),
						   max(dropped.end, slot->end), slot->monotonic };
	*slot = (struct logged_vacancy){ range.start, range.start + PAGE_ALIGN(range.size),
					 ktime_get_ns() };
}

static int module_changes(struct notifier_block *block, unsigned long state, void *module)
{
	spin_lock(&log_lock);
	for (unsigned int i = 0; i < MODULE_RANGES; i++) {
		struct module_range range = module_range(module, i);

		if (range.size &&
		    (state == MODULE_STATE_GOING || (state == MODULE_STATE_LIVE && range.is_init)))
			log_range(range);
	}
	spin_unlock(&log_lock);
	return NOTIFY_DONE;
}

/* Last, since the other notifiers can still pass the module's addresses to what is traced. */
static struct notifier_block notifier = { .notifier_call = module_changes, .priority = INT_MIN };

int vacancies_fetch(struct session *session, void *argument)
{
	struct tapline_vacancy *vacancy = argument;
	struct logged_vacancy found;
	bool exists;

	spin_lock(&log_lock);
	exists = vacancy->index < logged;
	found = kept[vacancy->index % VACANCIES_KEPT];
	if (exists && logged - vacancy->index > VACANCIES_KEPT) {
		vacancy->index = logged - VACANCIES_KEPT - 1;
		found = dropped;
	}
	spin_unlock(&log_lock);
	if (!exists)
		return -EAGAIN;
	vacancy->start = found.start;
	vacancy->size = found.end - found.start;
	vacancy->monotonic = found.monotonic;
	return 0;
}

int vacancies_init(void)
{
	return register_module_notifier(&notifier);
}

void vacancies_exit(void)
{
	unregister_module_notifier(&notifier);
}
