/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a module's TRACE_EVENTs in LTTng for as long as the module is loaded. Its Kbuild includes
 * lttng.mk, which defines TAPLINE_LTTNG, and this file comes straight after each trace header in
 * the source that creates the tracepoints:
 *
 *	#define CREATE_TRACE_POINTS
 *	#include "widget_trace.h"
 *	#ifdef TAPLINE_LTTNG
 *	#include <tapline/lttng.h>
 *	#endif
 */
#if !defined(CREATE_TRACE_POINTS) || !defined(TRACE_INCLUDE)
#error "<tapline/lttng.h> must follow a trace header that was included with CREATE_TRACE_POINTS"
#endif

#include <tapline/lttng/tapline_abi.h>

/* clang-format off */

/* Every way to write an event comes down to DECLARE_EVENT_CLASS and DEFINE_EVENT. */
#define TRACE_EVENT(name, proto, args, members, assign, ...)				\
	DECLARE_EVENT_CLASS(name, PARAMS(proto), PARAMS(args), PARAMS(members),		\
			    PARAMS(assign))						\
	DEFINE_EVENT(name, name)
#define TRACE_EVENT_CONDITION(name, proto, args, condition, members, assign, ...)	\
	TRACE_EVENT(name, PARAMS(proto), PARAMS(args), PARAMS(members), PARAMS(assign))
#define TRACE_EVENT_FN TRACE_EVENT
#define TRACE_EVENT_FN_COND TRACE_EVENT_CONDITION
#define DEFINE_EVENT_FN DEFINE_EVENT
#define DEFINE_EVENT_PRINT DEFINE_EVENT
#define DEFINE_EVENT_CONDITION DEFINE_EVENT
#define TRACE_EVENT_NOP(...)
#define DEFINE_EVENT_NOP(...)
#define DECLARE_TRACE(...)

/* ---- First reading: for each class, a probe that runs its TP_fast_assign. ---- */

#include <trace/stages/stage6_event_callback.h>

#undef __field_ext
#undef __field_struct_ext
#define __field_ext(...)
#define __field_struct_ext(...)

#define DEFINE_EVENT(...)
#define DECLARE_EVENT_CLASS(group, proto, args, members, assign, ...)			\
static notrace __maybe_unused void tapline_lttng_probe_##group(void *__data, proto)	\
{											\
	struct trace_event_data_offsets_##group __maybe_unused __data_offsets;		\
	size_t __more = trace_event_get_offsets_##group(&__data_offsets, args);		\
	struct trace_event_raw_##group *entry =						\
		tapline_lttng_reserve(__data, sizeof(*entry) + __more);			\
											\
	if (!entry)									\
		return;									\
	/* What is left unassigned must not show an earlier hit's values. */		\
	__builtin_memset(entry, 0, sizeof(*entry));					\
	if (__more)									\
		__builtin_memset(entry + 1, 0, __more);					\
	members										\
	{ assign; }									\
	tapline_lttng_commit(__data, entry, sizeof(*entry) + __more);			\
}

#include <tapline/lttng/tapline_reread.h>

/* ---- Second reading: each class's fields, and each event. ---- */

#undef DECLARE_EVENT_CLASS
#undef DEFINE_EVENT
#undef __field
#undef __field_ext
#undef __field_struct
#undef __field_struct_ext
#undef __array
#undef __dynamic_array
#undef __rel_dynamic_array

#define TAPLINE_LTTNG_FIELD(_layout, type, label, member, _count) {			\
	.name = label,									\
	.offset = offsetof(__tapline_entry, member),					\
	.size = sizeof(type),								\
	.count = (_count),								\
	.layout = TAPLINE_LTTNG_##_layout,						\
	.is_signed = is_signed_type(type),						\
	.is_pointer = __builtin_classify_type(*(typeof(type) *)0) ==			\
		      __builtin_classify_type((void *)0),				\
	.is_char = __builtin_types_compatible_p(type, char),				\
},

/* The kernel's own macros for strings, bitmasks and addresses lead to these. */
#define __field(type, item) TAPLINE_LTTNG_FIELD(SCALAR, type, #item, item, 1)
#define __field_ext(type, item, filter) TAPLINE_LTTNG_FIELD(SCALAR, type, #item, item, 1)
#define __field_struct(type, item) TAPLINE_LTTNG_FIELD(ARRAY, u8, #item, item, sizeof(type))
#define __field_struct_ext(type, item, filter) __field_struct(type, item)
#define __array(type, item, count) TAPLINE_LTTNG_FIELD(ARRAY, type, #item, item, count)
#define __dynamic_array(type, item, count)						\
	TAPLINE_LTTNG_FIELD(DATA_LOC, type, #item, __data_loc_##item, 0)
#define __rel_dynamic_array(type, item, count)						\
	TAPLINE_LTTNG_FIELD(REL_LOC, type, #item, __rel_loc_##item, 0)

#define DECLARE_EVENT_CLASS(group, proto, args, members, ...)				\
static __maybe_unused const struct tapline_lttng_field *tapline_lttng_fields_##group(void) \
{											\
	typedef struct trace_event_raw_##group __tapline_entry __maybe_unused;		\
	static const struct tapline_lttng_field __fields[] = { members {} };		\
											\
	return __fields;								\
}

#define DEFINE_EVENT(group, event, ...)							\
static struct tapline_lttng_event tapline_lttng_event_of_##event = {			\
	.abi = TAPLINE_LTTNG_ABI,							\
	.system = __stringify(TRACE_SYSTEM),						\
	.tracepoint = &__tracepoint_##event,						\
	.probe = tapline_lttng_probe_##group,						\
	.fields = tapline_lttng_fields_##group,						\
};											\
module_param_cb(tapline_lttng_##event, &tapline_lttng_event_ops,			\
		&tapline_lttng_event_of_##event, 0);

#include <tapline/lttng/tapline_reread.h>

/* clang-format on */

/* As the kernel's define_trace.h leaves them, for the next trace header. */
#undef TAPLINE_LTTNG_FIELD
#undef DECLARE_EVENT_CLASS
#undef DECLARE_TRACE
#undef DEFINE_EVENT
#undef DEFINE_EVENT_CONDITION
#undef DEFINE_EVENT_FN
#undef DEFINE_EVENT_NOP
#undef DEFINE_EVENT_PRINT
#undef TRACE_EVENT
#undef TRACE_EVENT_CONDITION
#undef TRACE_EVENT_FN
#undef TRACE_EVENT_FN_COND
#undef TRACE_EVENT_NOP
