// SPDX-License-Identifier: GPL-2.0
/*
 * A module to load, unload and reload. Its init calls demo_early() and demo_setup().
 *
 *   poll N   demo_poll(N), which fires the event demo_a_polled
 */
#include "../demo.h"

#define CREATE_TRACE_POINTS
#include "demo_a_events.h"

static int cookie = 42;
module_param(cookie, int, 0444);
MODULE_PARM_DESC(cookie, "what demo_setup() returns; if it is negative, loading fails");

DEMO_FUNCTION int demo_poll(int n)
{
	trace_demo_a_polled(n);
	return n + 1;
}

DEMO_FUNCTION int demo_setup(void)
{
	return cookie;
}

DEMO_FUNCTION int __init demo_early(int n)
{
	return n;
}

DEMO_FUNCTION void demo_teardown(int n)
{
}

static int run_poll(const struct demo_argument *argument)
{
	demo_poll(argument->number);
	return 0;
}

static const struct demo_command commands[] = { { "poll", run_poll }, {} };

static int __init demo_a_init(void)
{
	demo_early(cookie);
	if (demo_setup() < 0)
		return -ENODEV;
	demo_poll(cookie);
	return demo_control_create(commands);
}

static void __exit demo_a_exit(void)
{
	demo_control_destroy();
	demo_teardown(cookie);
}

module_init(demo_a_init);
module_exit(demo_a_exit);
MODULE_DESCRIPTION("tapline test fixture: comes and goes");
MODULE_LICENSE("GPL");
