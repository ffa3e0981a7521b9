// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that are hard to wrap. A command fails with EIO if one of them misbehaves.
 *
 *   check        calls functions with stack arguments and large results
 *   jump         demo_origin() calls demo_leap(), which jumps to demo_hop(), and that to demo_land()
 *   dive N       demo_dive(N), which goes down to 0
 *   start, stop  a thread that keeps calling demo_steady(); the parameter "calls" counts them
 *   claim        puts a direct call on demo_claimed(), as eBPF would
 *   patch        takes demo_patched(), as a live patch would
 *   release      undoes both
 *   present 0|1  makes CPU 1, which must be offline, seem unplugged or plugged in
 *   rivals       calls those two, and demo_unclaimed()
 */
#include <linux/kthread.h>

#include "exits.h"

struct demo_two {
	long first, second;
};

struct demo_many {
	long word[20];
};

static struct task_struct *caller;
static long calls;
module_param(calls, long, 0444);

DEMO_FUNCTION struct demo_two demo_swap(long a, long b, long c, long d, long e, long f, long g,
					long h, long i)
{
	struct demo_two result = { i, a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h };

	WRITE_ONCE(i, 0);
	return result;
}

/* With its hidden pointer, this takes as many words as a probe can have on x86-64. */
DEMO_FUNCTION struct demo_many demo_reverse(long a, long b, long c, long d, long e,
					    struct demo_many many, long f, long g, long h, long i,
					    long j, long k)
{
	struct demo_many result;

	for (int n = 0; n < 20; n++)
		result.word[n] = many.word[19 - n] + a + b + c + d + e + f + g + h + i + j + 2 * k;
	return result;
}

static int run_check(const struct demo_argument *argument)
{
	struct demo_two two = demo_swap(1, 2, 3, 4, 5, 6, 7, 8, 9);
	struct demo_many many;

	for (int n = 0; n < 20; n++)
		many.word[n] = 100 * n;
	many = demo_reverse(1, 2, 3, 4, 5, many, 6, 7, 8, 9, 10, 11);
	for (int n = 0; n < 20; n++)
		if (many.word[n] != 100 * (19 - n) + 77)
			return -EIO;
	return two.first == 9 && two.second == 204 ? 0 : -EIO;
}

DEMO_FUNCTION long demo_land(long n)
{
	return n + 100;
}

DEMO_FUNCTION long demo_hop(long n)
{
	return demo_land(n + 10);
}

DEMO_FUNCTION long demo_leap(long n)
{
	return demo_hop(n + 1);
}

DEMO_FUNCTION long demo_origin(void)
{
	return demo_leap(1000) + 1;
}

static int run_jump(const struct demo_argument *argument)
{
	return demo_origin() == 1112 ? 0 : -EIO;
}

DEMO_FUNCTION long demo_dive(long depth)
{
	long below = depth > 0 ? demo_dive(depth - 1) : 0;

	/* Or the recursion would become a loop. */
	OPTIMIZER_HIDE_VAR(below);
	return below + 1;
}

static int run_dive(const struct demo_argument *argument)
{
	if (argument->number < 0 || argument->number > 200)
		return -ERANGE;
	return demo_dive(argument->number) == argument->number + 1 ? 0 : -EIO;
}

DEMO_FUNCTION long demo_steady(long n)
{
	return n + 1;
}

static int keep_calling(void *unused)
{
	while (!kthread_should_stop()) {
		for (int i = 0; i < 100; i++)
			calls = demo_steady(calls);
		schedule_timeout_idle(1);
	}
	return 0;
}

static int run_start(const struct demo_argument *argument)
{
	struct task_struct *thread;

	if (caller)
		return -EBUSY;
	calls = 0;
	thread = kthread_run(keep_calling, NULL, "demo_caller");
	if (!IS_ERR(thread))
		caller = thread;
	return PTR_ERR_OR_ZERO(thread);
}

static int run_stop(const struct demo_argument *argument)
{
	if (caller)
		kthread_stop(caller);
	caller = NULL;
	return 0;
}

static int run_present(const struct demo_argument *argument)
{
	if (!cpu_possible(1) || cpu_online(1))
		return -EINVAL;
	set_cpu_present(1, argument->number);
	return 0;
}

static const struct demo_command commands[] = {
	{ "check", run_check },
	{ "jump", run_jump },
	{ "dive", run_dive },
	{ "start", run_start },
	{ "stop", run_stop },
	{ "claim", demo_run_claim },
	{ "patch", demo_run_patch },
	{ "release", demo_run_release },
	{ "rivals", demo_run_rivals },
	{ "present", run_present },
	{},
};

static int __init demo_exits_init(void)
{
	return demo_control_create(commands);
}

static void __exit demo_exits_exit(void)
{
	demo_control_destroy();
	run_stop(NULL);
	demo_run_release(NULL);
}

module_init(demo_exits_init);
module_exit(demo_exits_exit);
MODULE_DESCRIPTION("tapline test fixture: functions that are hard to wrap");
MODULE_LICENSE("GPL");
