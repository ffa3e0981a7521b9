// SPDX-License-Identifier: GPL-2.0
/*
 * It takes a taint after the kernel has accepted its tracepoint, and so stands for a module with a
 * taint that a distribution's kernel allows. "poll N" fires the tracepoint.
 */
#include "../demo.h"

DEMO_TRACEPOINT(demo_marked_tp, TP_PROTO(int n), TP_ARGS(n));

static int run_poll(const struct demo_argument *argument)
{
	trace_demo_marked_tp(argument->number);
	return 0;
}

static const struct demo_command commands[] = { { "poll", run_poll }, {} };

static int __init demo_marked_init(void)
{
	set_bit(TAINT_AUX, &THIS_MODULE->taints);
	return demo_control_create(commands);
}

static void __exit demo_marked_exit(void)
{
	demo_control_destroy();
}

module_init(demo_marked_init);
module_exit(demo_marked_exit);
MODULE_DESCRIPTION("tapline test fixture: a taint that leaves tracepoints alone");
MODULE_LICENSE("GPL");
