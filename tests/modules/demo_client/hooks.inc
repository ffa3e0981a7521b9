/*
 * Made by "tapline gen" for one kernel; make it again for another. Include it after
 * the definition of any struct that is passed by value.
 */
#include <tapline/kernel.h>

/* void demo_tick(int context, long sequence, long check, const char *name) */
#ifndef TAPLINE_HOOK_demo_tick
#define TAPLINE_HOOK_demo_tick

typedef void tapline_demo_tick_callback(
	void *,
	int,
	long,
	long,
	const char *);

static inline struct tapline_hook *
tapline_hook_demo_tick(tapline_demo_tick_callback *callback, void *data, unsigned int flags)
{
	return tapline_hook_tracepoint_flags("demo_hits:demo_tick", callback, data, flags);
}
#endif

/* s8 demo_narrow(s8 a, u8 b, s16 c, u16 d, s32 e, u32 f, bool g) */
#ifndef TAPLINE_HOOK_demo_narrow__entry
#define TAPLINE_HOOK_demo_narrow__entry

typedef void tapline_demo_narrow__entry_on_entry(
	void *,
	const struct tapline_call *,
	s8,
	u8,
	s16,
	u16,
	s32,
	u32,
	bool);

static inline void __tapline_demo_narrow__entry_on_entry(void *data, const struct tapline_call *call)
{
	((tapline_demo_narrow__entry_on_entry *)call->ops->context[0])(
		data, call,
		TAPLINE_READ(s8, &call->args[0]),
		TAPLINE_READ(u8, &call->args[1]),
		TAPLINE_READ(s16, &call->args[2]),
		TAPLINE_READ(u16, &call->args[3]),
		TAPLINE_READ(s32, &call->args[4]),
		TAPLINE_READ(u32, &call->args[5]),
		TAPLINE_READ(bool, &call->args[6]));
}

static inline struct tapline_hook *
tapline_hook_demo_narrow__entry(tapline_demo_narrow__entry_on_entry *on_entry, void *data, unsigned int flags)
{
	const struct tapline_function_ops ops = {
		.entry = on_entry ? __tapline_demo_narrow__entry_on_entry : NULL,
		.arg_words = 7,
		.flags = flags | TAPLINE_ALL_ARGUMENTS,
		.context = { on_entry },
	};

	return tapline_hook_function("demo_values:demo_narrow", &ops, data);
}
#endif

/* int demo_fail(int error) */
#ifndef TAPLINE_HOOK_demo_fail__exit
#define TAPLINE_HOOK_demo_fail__exit

typedef void tapline_demo_fail__exit_on_entry(
	void *,
	const struct tapline_call *,
	int);

static inline void __tapline_demo_fail__exit_on_entry(void *data, const struct tapline_call *call)
{
	((tapline_demo_fail__exit_on_entry *)call->ops->context[0])(
		data, call,
		TAPLINE_READ(int, &call->args[0]));
}

typedef void tapline_demo_fail__exit_on_exit(
	void *,
	const struct tapline_call *,
	int /* the return value */,
	int);

static inline void __tapline_demo_fail__exit_on_exit(void *data, const struct tapline_call *call)
{
	((tapline_demo_fail__exit_on_exit *)call->ops->context[1])(
		data, call,
		TAPLINE_READ(int, &call->retval[0]),
		TAPLINE_READ(int, &call->args[0]));
}

/* on_entry may be NULL. */
static inline struct tapline_hook *
tapline_hook_demo_fail__exit(tapline_demo_fail__exit_on_entry *on_entry,
	tapline_demo_fail__exit_on_exit *on_exit, void *data, unsigned int flags)
{
	const struct tapline_function_ops ops = {
		.entry = on_entry ? __tapline_demo_fail__exit_on_entry : NULL,
		.exit = on_exit ? __tapline_demo_fail__exit_on_exit : NULL,
		.arg_words = 1,
		.flags = flags | TAPLINE_ALL_ARGUMENTS,
		.context = { on_entry, on_exit },
	};

	return tapline_hook_function("demo_values:demo_fail", &ops, data);
}
#endif
