// SPDX-License-Identifier: GPL-2.0
/*
 * A task inside a wrapped function will return into this module, however long after its probe has
 * gone. So the module holds a reference to itself until no call is left, and rmmod is refused.
 */
#include <linux/module.h>
#include <linux/workqueue.h>

#include "control/control.h"
#include "run/value.h"
#include "source/exit/exit.h"

#define POLL_PERIOD (HZ / 4)
/* Calls further up than this from do_exit() would keep the module pinned. */
#define EXIT_FRAMES 48

DEFINE_PER_CPU(long, calls_in_flight);

static bool pinned;
static bool in_use;
/* Set once the trampoline has been used, and unbound to keep off isolated CPUs. */
static struct workqueue_struct *poll_queue;

/* Once no call can begin, each CPU's count only falls, so a sum of 0 is never too early. */
static long count_calls(void)
{
	long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(calls_in_flight, cpu));
	return sum;
}

static int get_calls(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%ld\n", max(count_calls(), 0L));
}

static int set_calls(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops calls_ops = { .set = set_calls, .get = get_calls };
module_param_cb(calls_in_flight, &calls_ops, NULL, 0444);
MODULE_PARM_DESC(calls_in_flight, "read only: calls that have yet to return through tapline");

/* Context: do_exit(). None of the calls that led here will return. */
static void task_exiting(TASK_EXIT_PARAMETERS)
{
	unsigned long entries[EXIT_FRAMES];
	unsigned int count;
	int start;

	/* That unwinder also reports calls that are over. */
	if (!READ_ONCE(pinned) || IS_ENABLED(CONFIG_UNWINDER_GUESS))
		return;
	count = stack_trace_save(entries, ARRAY_SIZE(entries), 0);
	/* The unwinder's own functions may be wrapped too, and they have returned. */
	start = stack_find(entries, count, _RET_IP_, _RET_IP_ + 1);
	if (start < 0)
		return;
	count -= start;
	this_cpu_sub(calls_in_flight, count - trampoline_hide(entries + start, count));
}

static struct tracepoint *exit_tracepoint(void)
{
	return tracepoint_find(NULL, "sched_process_exit");
}

static void poll_calls(struct work_struct *work);
static DECLARE_DELAYED_WORK(poll_work, poll_calls);

static void unpin_if_idle(void)
{
	lockdep_assert_held(&control_lock);
	if (!pinned || in_use)
		return;
	if (count_calls()) {
		queue_delayed_work(poll_queue, &poll_work, POLL_PERIOD);
		return;
	}
	WRITE_ONCE(pinned, false);
	module_put(THIS_MODULE);
}

static void poll_calls(struct work_struct *work)
{
	mutex_lock(&control_lock);
	unpin_if_idle();
	mutex_unlock(&control_lock);
}

/* This stays until unloading: undoing it when the last call ends would interrupt every CPU. */
static bool start_watching(void)
{
	struct tracepoint *exits = exit_tracepoint();

	poll_queue = alloc_workqueue("tapline", WQ_UNBOUND, 1);
	if (poll_queue && exits && tracepoint_probe_register(exits, task_exiting, NULL)) {
		destroy_workqueue(poll_queue);
		poll_queue = NULL;
	}
	return poll_queue;
}

bool pin_take(void)
{
	if (!pinned && !((poll_queue || start_watching()) && try_module_get(THIS_MODULE)))
		return false;
	WRITE_ONCE(pinned, true);
	in_use = true;
	return true;
}

void pin_release(void)
{
	in_use = false;
	unpin_if_idle();
}

void exit_source_exit(void)
{
	struct tracepoint *exits = exit_tracepoint();

	if (!poll_queue)
		return;
	cancel_delayed_work_sync(&poll_work);
	destroy_workqueue(poll_queue);
	if (exits)
		tracepoint_probe_unregister(exits, task_exiting, NULL);
	tracepoint_synchronize_unregister();
	/*
	 * A call still runs a few of our instructions after it is counted out, but never sleeps
	 * there. The first of these waits for idle tasks, and the second for preempted ones.
	 */
#ifdef CONFIG_TASKS_RUDE_RCU
	synchronize_rcu_tasks_rude();
#endif
	synchronize_rcu_tasks();
}
