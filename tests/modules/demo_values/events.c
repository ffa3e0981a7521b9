// SPDX-License-Identifier: GPL-2.0
#include "values.h"

#define CREATE_TRACE_POINTS
#include "events.h"

void demo_fire_events(void)
{
	static const s32 readings[] = { 5, -6, 7 };

	trace_demo_integers(-2);
	trace_demo_arrays("sensor", readings, ARRAY_SIZE(readings));
	trace_demo_arrays("", readings, 0);
	trace_demo_pointer(&demo_first);
}
