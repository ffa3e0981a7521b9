/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM demo_values
#if !defined(DEMO_VALUES_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define DEMO_VALUES_EVENTS_H

#include <linux/tracepoint.h>

/* clang-format off */

/* No field equals the argument, so only the event's own record has these values. */
TRACE_EVENT(demo_integers,
	TP_PROTO(int seed),
	TP_ARGS(seed),
	TP_STRUCT__entry(
		__field(s8, tiny)
		__field(u8, byte)
		__field(short, half)
		__field(int, whole)
		__field(unsigned int, positive)
		__field(s64, wide)
		__field(int, cpu)
	),
	TP_fast_assign(
		__entry->tiny = seed * 2;
		__entry->byte = seed;
		__entry->half = seed * 100;
		__entry->whole = seed * 100000;
		__entry->positive = seed;
		__entry->wide = seed * 10000000000LL;
		__entry->cpu = 77;
	),
	TP_printk("whole=%d", __entry->whole)
);

/* __assign_str() takes other arguments from one kernel to the next, hence the memcpy(). */
TRACE_EVENT(demo_arrays,
	TP_PROTO(const char *source, const s32 *values, int count),
	TP_ARGS(source, values, count),
	TP_STRUCT__entry(
		__array(char, tag, 8)
		__array(s16, fixed, 3)
		__string(name, source)
		__dynamic_array(s32, readings, count)
		__rel_string(relative, source)
		__field(int, last)
	),
	TP_fast_assign(
		strscpy(__entry->tag, "tag", 8);
		__entry->fixed[0] = count;
		__entry->fixed[1] = -count;
		__entry->fixed[2] = 9;
		memcpy(__get_str(name), source, strlen(source) + 1);
		memcpy(__get_dynamic_array(readings), values, count * sizeof(*values));
		memcpy(__get_rel_str(relative), source, strlen(source) + 1);
		__entry->last = count + 100;
	),
	TP_printk("name=%s", __get_str(name))
);

TRACE_EVENT(demo_pointer,
	TP_PROTO(struct demo_item *item),
	TP_ARGS(item),
	TP_STRUCT__entry(
		__field(void *, second)
	),
	TP_fast_assign(
		__entry->second = item->next;
	),
	TP_printk("second=%p", __entry->second)
);

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
