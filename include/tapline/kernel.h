/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Callbacks on the kernel's tracepoints and functions, for a module of your own. The module's
 * Kbuild must include tapline.mk.
 *
 * A callback runs wherever the hit is, which can be an interrupt or an NMI. It can run on several
 * CPUs at once, it can be interrupted by another callback, and it can start before the call that
 * hooks it has returned.
 *
 * A callback must not:
 *   - sleep, or call anything that might;
 *   - take a spinlock_t on PREEMPT_RT, where that can sleep;
 *   - wait for a lock that the code which it interrupted may hold;
 *   - hook, subscribe, unhook or call tapline_hook_missed(). Those sleep, so call them only in
 *     process context.
 *
 * A function's or an event's callback may:
 *   - read data under RCU;
 *   - call a hooked function, even the one that it is on. No function's or event's callback runs
 *     for that call.
 *
 * tapline does not guard a tracepoint's callback against recursion. It must not fire its own
 * tracepoint, directly or through another callback.
 *
 * A name is NAME or MODULE:NAME. A hook does not keep that module loaded: it stops when the module
 * is unloaded, and starts again when it is back. Hooking returns an ERR_PTR() on failure:
 *
 *   -ENOENT    no such name          -ENODEV  MODULE is not loaded
 *   -ENOTUNIQ  several have that name; a module's can be chosen with MODULE:
 *   -ENXIO     the function cannot be traced
 *   -ENOTRECOVERABLE  a taint hides that module's tracepoints
 *   -EEXIST    that callback is on that tracepoint with that data already
 *   -EACCES    the kernel is locked down
 */
#ifndef TAPLINE_KERNEL_H
#define TAPLINE_KERNEL_H

#include <linux/err.h>
#include <linux/module.h>
#include <linux/types.h>

/* One hook or subscription, to be passed to tapline_unhook(). */
struct tapline_hook;

/* A flag: if no loaded module has the name, succeed, and hook it when such a module is loaded. */
#define TAPLINE_WAIT 0x1

/*
 * Removes a hook, and waits for its callbacks: none is running when this returns. NULL and
 * ERR_PTR()s are ignored. A module must unhook all its hooks in its exit function, and when its
 * init function fails.
 */
void tapline_unhook(struct tapline_hook *hook);

/* ---- Tracepoints ---- */

struct tapline_hook *__tapline_hook_tracepoint(const char *name, void *callback, void *data,
					       unsigned int flags, struct module *client);

/*
 * Has the tracepoint call @callback(data, its arguments...) directly, as it does any other probe.
 * The callback must have that prototype. These macros cannot check it, but the wrappers that
 * "tapline gen" writes do. @flags is 0 or TAPLINE_WAIT.
 */
#define tapline_hook_tracepoint(name, callback, data) \
	tapline_hook_tracepoint_flags(name, callback, data, 0)
#define tapline_hook_tracepoint_flags(name, callback, data, flags) \
	__tapline_hook_tracepoint(name, (void *)(callback), data, flags, THIS_MODULE)

/* ---- Functions ---- */

#define TAPLINE_CALL_DATA_SIZE 24

/* One call of a function. It is valid only during the callback. */
struct tapline_call {
	/*
	 * The argument words, as they were on entry. Each integer or pointer takes one, and must be
	 * cast to its own type, since the bits above that are garbage.
	 */
	const u64 *args;
	unsigned long caller; /* the return address */
	u64 retval[2]; /* at exit: the return registers, to be cast likewise */
	u64 duration; /* at exit: ns since entry */
	/*
	 * If the hook has both callbacks: TAPLINE_CALL_DATA_SIZE bytes in which entry() can leave
	 * something for the same call's exit(). They start as zeros.
	 */
	void *call_data;
	const struct tapline_function_ops *ops;
};

/* Reads a value of @type from argument or return words, such as those at &call->args[2]. */
#define TAPLINE_READ(type, address)                                   \
	({                                                            \
		typeof(((void)0, *(typeof(type) *)NULL)) __value;     \
		__builtin_memcpy(&__value, address, sizeof(__value)); \
		__value;                                              \
	})

/* The callbacks for a function. They run with preemption off. */
struct tapline_function_ops {
	/* One of these may be NULL. With both, exit() gets only calls that entry() got. */
	void (*entry)(void *data, const struct tapline_call *call);
	void (*exit)(void *data, const struct tapline_call *call);
	/* How many argument words the callbacks read; at most 32. */
	unsigned int arg_words;
	unsigned int flags; /* TAPLINE_WAIT, TAPLINE_ALL_ARGUMENTS */
	const void *context[2]; /* for the callbacks' own use */
};

/*
 * A flag that promises that arg_words covers every argument, and that the function is not variadic.
 * An exit can then use tapline's trampoline, which is faster than a kretprobe and has no limit on
 * calls in flight, but keeps eBPF's fentry and live patches off the function.
 *
 * You must not set it unless that is true. The trampoline copies only arg_words words, so a
 * function that has more on the stack would run with wrong arguments. tapline cannot check this.
 */
#define TAPLINE_ALL_ARGUMENTS 0x2

struct tapline_hook *__tapline_hook_function(const char *name,
					     const struct tapline_function_ops *ops, void *data,
					     struct module *client);

/* Hooks a function's entry, its exit or both. The hook keeps a copy of @ops. */
#define tapline_hook_function(name, ops, data) __tapline_hook_function(name, ops, data, THIS_MODULE)

/* ---- Events that "tapline add" has defined ---- */

enum tapline_field_kind {
	TAPLINE_FIELD_INTEGER, /* a pointer too */
	TAPLINE_FIELD_STRING,
	TAPLINE_FIELD_ARRAY, /* of integers */
};

/* A field of the event that a subscriber wants to read. */
struct tapline_field {
	const char *name; /* as "tapline events" lists it */
	enum tapline_field_kind kind;
};

/* One hit that the event's filter has accepted. It is valid only during the callback. */
struct tapline_sample;

struct tapline_hook *__tapline_subscribe(const char *event, const struct tapline_field *fields,
					 unsigned int field_count,
					 void (*callback)(void *data,
							  const struct tapline_sample *sample),
					 void *data, struct module *client);

/*
 * Calls @callback, with preemption off, for each hit of @event, which is GROUP/EVENT or EVENT.
 * Gives -ENOMSG if the event lacks one of the @fields, or has it as another kind. An event cannot
 * be deleted while it has a subscriber.
 */
#define tapline_subscribe(event, fields, field_count, callback, data) \
	__tapline_subscribe(event, fields, field_count, callback, data, THIS_MODULE)

/*
 * These read a sample's fields, in the callback. @field is an index into the @fields that were
 * given to tapline_subscribe(). They return false or NULL if the value could not be read. A signed
 * integer is extended with its sign, and @size is in bytes. Unless @cut is NULL, it is set to
 * whether the value was cut short.
 */
__must_check bool tapline_sample_integer(const struct tapline_sample *sample, unsigned int field,
					 u64 *value);
const char *tapline_sample_string(const struct tapline_sample *sample, unsigned int field,
				  bool *cut);
const void *tapline_sample_array(const struct tapline_sample *sample, unsigned int field,
				 size_t *size, bool *cut);

/*
 * Returns how many hits should have reached a function's or an event's callbacks, but did not. For
 * an event, it includes the hits that the event's other users lost. It sleeps.
 */
u64 tapline_hook_missed(struct tapline_hook *hook);

#endif
