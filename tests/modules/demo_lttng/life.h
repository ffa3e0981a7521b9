/* SPDX-License-Identifier: GPL-2.0 */
/* A second trace header for the same source, named after its system. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM life
#if !defined(DEMO_LTTNG_LIFE_H) || defined(TRACE_HEADER_MULTI_READ)
#define DEMO_LTTNG_LIFE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT_CONDITION(life_stage,
	TP_PROTO(const char *stage),
	TP_ARGS(stage),
	TP_CONDITION(stage),
	TP_STRUCT__entry(__array(char, stage, 8)),
	TP_fast_assign(strscpy(__entry->stage, stage, 8);),
	TP_printk("%s", __entry->stage)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#include <trace/define_trace.h>
