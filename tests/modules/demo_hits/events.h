/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM demo_hits
#if !defined(DEMO_HITS_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define DEMO_HITS_EVENTS_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(demo_tick,
	TP_PROTO(int context, long sequence, long check, const char *name),
	TP_ARGS(context, sequence, check, name),
	TP_STRUCT__entry(
		__field(int, context)
		__field(long, sequence)
		__field(long, check)
	),
	TP_fast_assign(
		__entry->context = context;
		__entry->sequence = sequence;
		__entry->check = check;
	),
	TP_printk("context=%d sequence=%ld", __entry->context, __entry->sequence)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
