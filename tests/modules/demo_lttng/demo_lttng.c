// SPDX-License-Identifier: GPL-2.0
/*
 * Events of every form, to reach LTTng with and without a rebuild.
 *
 *   all        each event, with known values
 *   ticks N    gauge_tick and the bare demo_bare, with 1 to N
 *   readings N gauge_arrays with that many readings
 *   peek       demo_peek() with a good pointer, then with NULL
 */
#include "../demo.h"

struct demo_pair {
	u8 bytes[3];
};

struct demo_reading {
	int level;
	const char *unit;
};

DEMO_TRACEPOINT(demo_bare, TP_PROTO(int n, long negated), TP_ARGS(n, negated));

#define CREATE_TRACE_POINTS
#include "event.h"
#ifdef TAPLINE_LTTNG
#include <tapline/lttng.h>
#endif

#undef TRACE_INCLUDE_FILE
#include "life.h"
#ifdef TAPLINE_LTTNG
#include <tapline/lttng.h>
#endif

DEMO_FUNCTION int demo_peek(const struct demo_reading *reading, short bias)
{
	return reading ? reading->level + bias : -EFAULT;
}

static int run_all(const struct demo_argument *argument)
{
	trace_gauge_integers(-2);
	trace_gauge_arrays("sensor \"1\"", 3);
	trace_gauge_arrays("", 0);
	trace_unprefixed(5);
	trace_gauge_odd(6);
	trace_gauge_odd(7);
	return 0;
}

static int run_ticks(const struct demo_argument *argument)
{
	for (int n = 1; n <= argument->number; n++) {
		trace_gauge_tick(n);
		trace_demo_bare(n, -n);
	}
	return 0;
}

static int run_readings(const struct demo_argument *argument)
{
	trace_gauge_arrays("many", argument->number);
	return 0;
}

static int run_peek(const struct demo_argument *argument)
{
	static const struct demo_reading reading = { -40, "mV" };

	demo_peek(&reading, -2);
	demo_peek(NULL, 3);
	return 0;
}

static const struct demo_command commands[] = {
	{ "all", run_all },
	{ "ticks", run_ticks },
	{ "readings", run_readings },
	{ "peek", run_peek },
	{},
};

static int __init demo_lttng_init(void)
{
	trace_life_stage("init");
	return demo_control_create(commands);
}

static void __exit demo_lttng_exit(void)
{
	demo_control_destroy();
	trace_life_stage("exit");
}

module_init(demo_lttng_init);
module_exit(demo_lttng_exit);
MODULE_DESCRIPTION("tapline test fixture: events for LTTng");
MODULE_LICENSE("GPL");
