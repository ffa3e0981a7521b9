// SPDX-License-Identifier: GPL-2.0
/*
 * Hits on demand. A hit is a call of demo_hit(), which fires the event demo_tick. Each context
 * numbers its hits from 0, and the parameter "fired" says how many each has had.
 *
 *   task N, softirq N, irq N, nmi N   N hits in that context, on the writer's CPU (nmi: x86 only)
 *   nested N    task hits, until each other context has broken in N times
 *   reset       numbers the hits from 0 again
 *   clock N     N calls of demo_clock(CLOCK_MONOTONIC)
 *   nap MS      demo_nap(MS), which sleeps at least that long
 *   recurse N   demo_recurse(N), which goes down to 0
 *   park N      returns once N new threads are asleep in demo_sleep()
 *   wake        returns once they have all left it
 *   leak N      allocates N blocks that look leaked until the module goes
 */
#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "hits.h"

#define CREATE_TRACE_POINTS
#include "events.h"

static long fired[DEMO_CONTEXTS];
module_param_array(fired, long, NULL, 0444);

/* @check ties a record's fields together, so that a torn one shows. */
DEMO_FUNCTION long demo_hit(int context, long sequence, long check, const char *name)
{
	trace_demo_tick(context, sequence, check, name);
	return sequence + 1;
}

static long take_sequence(enum demo_context context)
{
	long sequence;

	do {
		sequence = READ_ONCE(fired[context]);
	} while (cmpxchg(&fired[context], sequence, sequence + 1) != sequence);
	return sequence;
}

void demo_fire(enum demo_context context, long count)
{
	static const char *const names[] = { "task", "softirq", "irq", "nmi" };

	while (count-- > 0) {
		long sequence = take_sequence(context);

		demo_hit(context, sequence, sequence * 1000003 + context, names[context]);
	}
}

DEMO_FUNCTION void demo_clock(u64 now)
{
}

DEMO_FUNCTION void demo_nap(unsigned int milliseconds)
{
	/* Not msleep(), which can end early when jiffies catch up after a stall. */
	usleep_range(milliseconds * USEC_PER_MSEC, (milliseconds + 1) * USEC_PER_MSEC);
}

DEMO_FUNCTION long demo_recurse(long depth)
{
	long below = depth > 0 ? demo_recurse(depth - 1) : 0;

	/* Or the recursion would become a loop. */
	OPTIMIZER_HIDE_VAR(below);
	return below + depth;
}

static int run_reset(const struct demo_argument *argument)
{
	memset(fired, 0, sizeof(fired));
	return 0;
}

static int run_clock(const struct demo_argument *argument)
{
	long i;

	for (i = 0; i < argument->number; i++)
		demo_clock(ktime_get_ns());
	return 0;
}

static int run_nap(const struct demo_argument *argument)
{
	demo_nap(argument->number);
	return 0;
}

static int run_recurse(const struct demo_argument *argument)
{
	if (argument->number > 100)
		return -ERANGE;
	demo_recurse(argument->number);
	return 0;
}

/* A list whose links are inverted, so that kmemleak cannot follow them. */
static unsigned long hidden_blocks = ~0UL;

static int run_leak(const struct demo_argument *argument)
{
	long i;

	for (i = 0; i < argument->number; i++) {
		unsigned long *block = kzalloc(100, GFP_KERNEL);

		if (!block)
			return -ENOMEM;
		*block = hidden_blocks;
		hidden_blocks = ~(unsigned long)block;
	}
	return 0;
}

/* A stale pointer can keep one out of a report, and it would then turn up in a later one. */
static void free_hidden_blocks(void)
{
	while (~hidden_blocks) {
		unsigned long *block = (unsigned long *)~hidden_blocks;

		hidden_blocks = *block;
		kfree(block);
	}
}

static const struct demo_command commands[] = {
	{ "task", demo_run_task },
	{ "softirq", demo_run_softirq },
	{ "irq", demo_run_irq },
	{ "nmi", demo_run_nmi },
	{ "nested", demo_run_nested },
	{ "reset", run_reset },
	{ "clock", run_clock },
	{ "nap", run_nap },
	{ "recurse", run_recurse },
	{ "park", demo_run_park },
	{ "wake", demo_run_wake },
	{ "leak", run_leak },
	{},
};

static int __init demo_hits_init(void)
{
	int error = demo_contexts_create();

	if (error)
		return error;
	error = demo_control_create(commands);
	if (error)
		demo_contexts_destroy();
	return error;
}

static void __exit demo_hits_exit(void)
{
	demo_control_destroy();
	demo_run_wake(NULL);
	demo_contexts_destroy();
	free_hidden_blocks();
}

module_init(demo_hits_init);
module_exit(demo_hits_exit);
MODULE_DESCRIPTION("tapline test fixture: hits from every context");
MODULE_LICENSE("GPL");
