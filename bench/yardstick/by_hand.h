/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM hand

#if !defined(YARDSTICK_BY_HAND_H) || defined(TRACE_HEADER_MULTI_READ)
#define YARDSTICK_BY_HAND_H

#include <lttng/tracepoint-event.h>

/* clang-format off */
LTTNG_TRACEPOINT_EVENT_MAP(yard_irq, hand_yard_irq,
	TP_PROTO(unsigned int vector, unsigned int irq),
	TP_ARGS(vector, irq),
	TP_FIELDS(
		ctf_integer(unsigned int, vector, vector)
		ctf_integer(unsigned int, irq, irq)
	)
)

LTTNG_TRACEPOINT_EVENT_MAP(yard_io, hand_yard_io,
	TP_PROTO(int unit, u64 sector, unsigned short count, long result, void *page),
	TP_ARGS(unit, sector, count, result, page),
	TP_FIELDS(
		ctf_integer(int, unit, unit)
		ctf_integer(u64, sector, sector)
		ctf_integer(unsigned short, count, count)
		ctf_integer(long, result, result)
		ctf_integer_hex(void *, page, page)
	)
)

LTTNG_TRACEPOINT_EVENT_MAP(yard_submit, hand_yard_submit,
	TP_PROTO(struct yard_request *request),
	TP_ARGS(request),
	TP_FIELDS(
		ctf_integer(u32, size, request->size)
		ctf_string(name, request->name)
	)
)
/* clang-format on */

#endif

#include <lttng/define_trace.h>
