// SPDX-License-Identifier: GPL-2.0
/* Tests take its BTF and DWARF away. "poll N" calls demo_plain_poll(). */
#include "../demo.h"

struct demo_plain_state {
	long padding;
	int level;
};

DEMO_TRACEPOINT(demo_plain_tp, TP_PROTO(long n, struct demo_plain_state *state), TP_ARGS(n, state));

static struct demo_plain_state demo_plain_state = { .level = -7 };

DEMO_FUNCTION long demo_plain_poll(long n, struct demo_plain_state *state)
{
	trace_demo_plain_tp(n, state);
	return n + 4;
}

static int run_poll(const struct demo_argument *argument)
{
	demo_plain_poll(argument->number, &demo_plain_state);
	return 0;
}

static const struct demo_command commands[] = { { "poll", run_poll }, {} };

static int __init demo_plain_init(void)
{
	return demo_control_create(commands);
}

static void __exit demo_plain_exit(void)
{
	demo_control_destroy();
}

module_init(demo_plain_init);
module_exit(demo_plain_exit);
MODULE_DESCRIPTION("tapline test fixture: few types or none");
MODULE_LICENSE("GPL");
