/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM demo_a
#if !defined(DEMO_A_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define DEMO_A_EVENTS_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(demo_a_polled,
	TP_PROTO(int n),
	TP_ARGS(n),
	TP_STRUCT__entry(
		__field(int, twice)
	),
	TP_fast_assign(
		__entry->twice = 2 * n;
	),
	TP_printk("twice=%d", __entry->twice)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE demo_a_events
#include <trace/define_trace.h>
