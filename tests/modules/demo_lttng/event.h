/* SPDX-License-Identifier: GPL-2.0 */
/* This file has the name of one of tapline's own headers, which must not be read in its place. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM gauge
#if !defined(DEMO_LTTNG_EVENT_H) || defined(TRACE_HEADER_MULTI_READ)
#define DEMO_LTTNG_EVENT_H

#include <linux/tracepoint.h>

/* clang-format off */

TRACE_EVENT(gauge_integers,
	TP_PROTO(int seed),
	TP_ARGS(seed),
	TP_STRUCT__entry(
		__field(s8, tiny)
		__field(u8, byte)
		__field(short, half)
		__field_ext(int, whole, FILTER_OTHER)
		__field(unsigned int, positive)
		__field(s64, wide)
		__field(bool, flag)
		__field(void *, pointer)
	),
	TP_fast_assign(
		__entry->tiny = seed * 2;
		__entry->byte = seed;
		__entry->half = seed * 100;
		__entry->whole = seed * 100000;
		__entry->positive = seed;
		__entry->wide = seed * 10000000000LL;
		__entry->flag = true;
		__entry->pointer = (void *)(long)seed;
	),
	TP_printk("whole=%d", __entry->whole)
);

/* __assign_str() takes other arguments from one kernel to the next, hence the memcpy(). */
TRACE_EVENT(gauge_arrays,
	TP_PROTO(const char *source, int count),
	TP_ARGS(source, count),
	TP_STRUCT__entry(
		__array(char, full, 4)
		__array(s16, fixed, 3)
		__string(name, source)
		__dynamic_array(s32, readings, count)
		__rel_string(relative, source)
		__field_struct(struct demo_pair, pair)
		__bitmask(mask, 64)
		__field(int, last)
	),
	TP_fast_assign(
		const unsigned long mask = 0x8001;
		s32 *readings = __get_dynamic_array(readings);

		memcpy(__entry->full, "four", 4);
		__entry->fixed[0] = count;
		__entry->fixed[1] = -count;
		__entry->fixed[2] = 9;
		memcpy(__get_str(name), source, strlen(source) + 1);
		for (int i = 0; i < count; i++)
			readings[i] = -i;
		memcpy(__get_rel_str(relative), source, strlen(source) + 1);
		__entry->pair.bytes[0] = 1;
		__entry->pair.bytes[1] = 2;
		__entry->pair.bytes[2] = 3;
		__assign_bitmask(mask, &mask, 64);
		__entry->last = count + 100;
	),
	TP_printk("name=%s", __get_str(name))
);

DECLARE_EVENT_CLASS(demo_count,
	TP_PROTO(int n),
	TP_ARGS(n),
	TP_STRUCT__entry(__field(int, n)),
	TP_fast_assign(__entry->n = n;),
	TP_printk("n=%d", __entry->n)
);

DEFINE_EVENT(demo_count, gauge_tick, TP_PROTO(int n), TP_ARGS(n));
DEFINE_EVENT_PRINT(demo_count, unprefixed, TP_PROTO(int n), TP_ARGS(n),
		   TP_printk("%d", __entry->n));
DEFINE_EVENT_CONDITION(demo_count, gauge_odd, TP_PROTO(int n), TP_ARGS(n), TP_CONDITION(n & 1));

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE event
#include <trace/define_trace.h>
