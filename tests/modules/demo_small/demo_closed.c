// SPDX-License-Identifier: GPL-2.0
/*
 * It tells the kernel that it is proprietary, which hides its tracepoint and taints the kernel until
 * the next boot. "poll N" calls demo_closed_poll().
 */
#include "../demo.h"

/* Never fired: on some kernels that takes symbols which are only for GPL modules. */
DEMO_DECLARE_TRACE(demo_closed_tp, TP_PROTO(int n), TP_ARGS(n));
DEFINE_TRACE(demo_closed_tp, TP_PROTO(int n), TP_ARGS(n));

DEMO_FUNCTION int demo_closed_poll(int n)
{
	return n + 5;
}

static int run_poll(const struct demo_argument *argument)
{
	demo_closed_poll(argument->number);
	return 0;
}

static const struct demo_command commands[] = { { "poll", run_poll }, {} };

static int __init demo_closed_init(void)
{
	return demo_control_create(commands);
}

static void __exit demo_closed_exit(void)
{
	demo_control_destroy();
}

module_init(demo_closed_init);
module_exit(demo_closed_exit);
MODULE_DESCRIPTION("tapline test fixture: a licence that hides tracepoints");
MODULE_LICENSE("Proprietary");
