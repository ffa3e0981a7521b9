/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM widget

#if !defined(WIDGET_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WIDGET_TRACE_H

#include <linux/tracepoint.h>

#include "widget.h"

/* clang-format off */
TRACE_EVENT(widget_done,
	TP_PROTO(const struct widget_job *job, u64 took_ns),
	TP_ARGS(job, took_ns),
	TP_STRUCT__entry(
		__field(u32, id)
		__field(u64, took_ns)
	),
	TP_fast_assign(
		__entry->id = job->id;
		__entry->took_ns = took_ns;
	),
	TP_printk("id=%u took_ns=%llu", __entry->id, __entry->took_ns)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE widget_trace
#include <trace/define_trace.h>
