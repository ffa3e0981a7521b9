// SPDX-License-Identifier: GPL-2.0
/*
 * A later build of demo_a, once a test has changed the name in the file. Its arguments have moved,
 * so a stale plan would give a wrong value.
 */
#include "../demo.h"

DEMO_TRACEPOINT(demo_a_polled, TP_PROTO(int added, int n), TP_ARGS(added, n));

DEMO_FUNCTION int demo_poll(int added, int n)
{
	trace_demo_a_polled(added, n);
	return n + 3;
}

static int run_poll(const struct demo_argument *argument)
{
	demo_poll(-999, argument->number);
	return 0;
}

static const struct demo_command commands[] = { { "poll", run_poll }, {} };

static int __init demo_z_init(void)
{
	return demo_control_create(commands);
}

static void __exit demo_z_exit(void)
{
	demo_control_destroy();
}

module_init(demo_z_init);
module_exit(demo_z_exit);
MODULE_DESCRIPTION("tapline test fixture: another build");
MODULE_LICENSE("GPL");
