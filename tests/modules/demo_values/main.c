// SPDX-License-Identifier: GPL-2.0
/*
 * Functions and tracepoints with known arguments of every kind.
 *
 *   all         calls everything in the other files, in a fixed order
 *   text BYTES  demo_text(BYTES)
 *   numbers N   demo_number() for each of -N to N
 */
#include "values.h"

DEMO_FUNCTION size_t demo_text(const char *text)
{
	return strlen(text);
}

DEMO_FUNCTION int demo_number(int n, unsigned int u, long square, const char *parity,
			      enum demo_colour colour)
{
	return -n;
}

static int run_all(const struct demo_argument *argument)
{
	demo_fire_calls();
	demo_fire_memory();
	demo_fire_copies(argument->number);
	demo_fire_events();
	return 0;
}

static int run_cold(const struct demo_argument *argument)
{
	demo_fire_cold();
	return 0;
}

static int run_text(const struct demo_argument *argument)
{
	demo_text(argument->text);
	return 0;
}

static int run_numbers(const struct demo_argument *argument)
{
	int n;

	for (n = -argument->number; n <= argument->number; n++)
		demo_number(n, n, (long)n * n, n & 1 ? "odd" : "even",
			    n < 0 ? DEMO_INFRARED : DEMO_BLUE);
	return 0;
}

static const struct demo_command commands[] = {
	{ "all", run_all },
	{ "cold", run_cold },
	{ "text", run_text },
	{ "numbers", run_numbers },
	{},
};

static int __init demo_values_init(void)
{
	demo_memory_prepare();
	return demo_control_create(commands);
}

static void __exit demo_values_exit(void)
{
	demo_control_destroy();
}

module_init(demo_values_init);
module_exit(demo_values_exit);
MODULE_DESCRIPTION("tapline test fixture: known values");
MODULE_LICENSE("GPL");
