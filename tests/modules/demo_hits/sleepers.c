// SPDX-License-Identifier: GPL-2.0
/* Many calls in flight at once. */
#include <linux/completion.h>
#include <linux/kthread.h>

#include "hits.h"

#define MAX_SLEEPERS 8192

static DEFINE_MUTEX(lock);
static DECLARE_COMPLETION(arrived);
static struct task_struct *sleepers[MAX_SLEEPERS];
static long sleeper_count;

DEMO_FUNCTION long demo_sleep(long id)
{
	complete(&arrived);
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 2 * id + 1;
}

static int sleeper(void *id)
{
	demo_sleep((long)id);
	return 0;
}

static int park_one(void)
{
	struct task_struct *thread;

	if (sleeper_count == MAX_SLEEPERS)
		return -ERANGE;
	thread = kthread_run(sleeper, (void *)sleeper_count, "demo_sleeper");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	sleepers[sleeper_count++] = thread;
	wait_for_completion(&arrived);
	return 0;
}

int demo_run_park(const struct demo_argument *argument)
{
	int error = 0;
	long i;

	mutex_lock(&lock);
	for (i = 0; i < argument->number && !error; i++)
		error = park_one();
	mutex_unlock(&lock);
	return error;
}

int demo_run_wake(const struct demo_argument *argument)
{
	mutex_lock(&lock);
	while (sleeper_count)
		kthread_stop(sleepers[--sleeper_count]);
	mutex_unlock(&lock);
	return 0;
}
