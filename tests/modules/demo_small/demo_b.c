// SPDX-License-Identifier: GPL-2.0
/* "poll N" calls a demo_poll() with another prototype than that of demo_a. */
#include "../demo.h"

DEMO_FUNCTION long demo_poll(const char *who, long n)
{
	return n + 2;
}

static int run_poll(const struct demo_argument *argument)
{
	demo_poll("b", argument->number);
	return 0;
}

static const struct demo_command commands[] = { { "poll", run_poll }, {} };

static int __init demo_b_init(void)
{
	return demo_control_create(commands);
}

static void __exit demo_b_exit(void)
{
	demo_control_destroy();
}

module_init(demo_b_init);
module_exit(demo_b_exit);
MODULE_DESCRIPTION("tapline test fixture: a namesake");
MODULE_LICENSE("GPL");
