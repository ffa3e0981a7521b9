/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hooking the kernel from one's own module, which includes tapline.mk in its Kbuild.
 *
 * Hooking and unhooking sleep, so they need process context, and must not be called from a
 * callback. A callback runs wherever the hit was, NMIs included, on several CPUs at once, and must
 * not sleep. It can be called before the call that hooks it has returned.
 *
 * A name is NAME or MODULE:NAME. A hook follows its module through unload and reload, and does not
 * pin it. Hooking returns an ERR_PTR() on failure:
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

struct tapline_hook;

/* If no loaded module has the name, wait for one that does. */
#define TAPLINE_WAIT 0x1

/*
 * No callback of the hook runs after this returns. NULL and ERR_PTR()s are ignored. A module
 * unhooks all its hooks in its exit function, and when its init function fails.
 */
void tapline_unhook(struct tapline_hook *hook);

/* ---- Tracepoints ---- */

struct tapline_hook *__tapline_hook_tracepoint(const char *name, void *callback, void *data,
					       unsigned int flags, struct module *client);

/*
 * The tracepoint itself calls @callback(data, its arguments...), as it does any other probe. Only
 * the wrappers from "tapline gen" can check that the prototype is right.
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
	/* With both callbacks: TAPLINE_CALL_DATA_SIZE zeroed bytes, from entry() to exit(). */
	void *call_data;
	const struct tapline_function_ops *ops;
};

/* The value of that type at @address, such as &call->args[2]. */
#define TAPLINE_READ(type, address)                                   \
	({                                                            \
		typeof(((void)0, *(typeof(type) *)NULL)) __value;     \
		__builtin_memcpy(&__value, address, sizeof(__value)); \
		__value;                                              \
	})

/*
 * Callbacks run with preemption off. A call that a callback itself makes is not reported, so it may
 * use the function that it is on.
 */
struct tapline_function_ops {
	/* One of these may be NULL. With both, exit() gets only calls that entry() got. */
	void (*entry)(void *data, const struct tapline_call *call);
	void (*exit)(void *data, const struct tapline_call *call);
	/* How many argument words the callbacks read; at most 32. */
	unsigned int arg_words;
	unsigned int flags;
	const void *context[2]; /* for the callbacks' own use */
};

/*
 * For flags: arg_words covers every argument, and the function is not variadic. That allows exits
 * to be hooked by the faster route, which needs no slots, but keeps eBPF's fentry and live patches
 * off the function.
 */
#define TAPLINE_ALL_ARGUMENTS 0x2

struct tapline_hook *__tapline_hook_function(const char *name,
					     const struct tapline_function_ops *ops, void *data,
					     struct module *client);

/* The hook keeps a copy of @ops. */
#define tapline_hook_function(name, ops, data) __tapline_hook_function(name, ops, data, THIS_MODULE)

/* ---- Events that "tapline add" has defined ---- */

enum tapline_field_kind {
	TAPLINE_FIELD_INTEGER, /* a pointer too */
	TAPLINE_FIELD_STRING,
	TAPLINE_FIELD_ARRAY, /* of integers */
};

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
 * @event is GROUP/EVENT or EVENT, and cannot be deleted while it has a subscriber. Gives -ENOMSG if
 * it lacks one of the @fields, or has it as another kind. The callback runs as a function's does.
 */
#define tapline_subscribe(event, fields, field_count, callback, data) \
	__tapline_subscribe(event, fields, field_count, callback, data, THIS_MODULE)

/*
 * In the callback. @field is an index into the fields that were asked for. False or NULL means that
 * it could not be read. An integer is extended by its sign, and @size is in bytes. @cut, which may
 * be NULL, says whether there was more.
 */
__must_check bool tapline_sample_integer(const struct tapline_sample *sample, unsigned int field,
					 u64 *value);
const char *tapline_sample_string(const struct tapline_sample *sample, unsigned int field,
				  bool *cut);
const void *tapline_sample_array(const struct tapline_sample *sample, unsigned int field,
				 size_t *size, bool *cut);

/*
 * How many hits have not reached a function's or an event's callbacks, though they should have.
 * For an event, it includes what its other users lost. Process context.
 */
u64 tapline_hook_missed(struct tapline_hook *hook);

#endif
