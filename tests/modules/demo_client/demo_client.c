// SPDX-License-Identifier: GPL-2.0
/*
 * A user of <tapline/kernel.h>, with one hook at a time. A command fails with the API's own error.
 * /proc/demo_client_seen says what the callbacks have seen since the last one.
 *
 *   tracepoint NAME, await_tracepoint NAME
 *   entry NAME, exit NAME, both NAME, await_exit NAME   with the parameter "words" argument words
 *   both_exactly NAME                                   which it says are all that there are
 *   typed_tracepoint, typed_entry, typed_both           through the wrappers of hooks.inc
 *   subscribe EVENT   to its integer "sequence", string "name" and array "letters"
 *   unhook
 *   forget       keeps the hook past the module's exit
 *   load NAME    is a parameter, which hooks that tracepoint from init
 */
#include <linux/seq_file.h>
#include <tapline/kernel.h>

#include "../demo.h"
#include "hooks.inc"

static unsigned int words = 1;
module_param(words, uint, 0644);
static char *load;
module_param(load, charp, 0444);

/* Freed as soon as the hook has gone, so that a late callback finds poison. */
struct seen {
	unsigned long alive;
	atomic_long_t entries, exits, mispaired;
	long args[12];
	long retval;
	unsigned long caller;
	u64 duration;
};

static struct seen *seen;
static struct tapline_hook *hook;
static DEFINE_MUTEX(lock);

static struct seen *alive(void *data)
{
	WARN_ON(READ_ONCE(((struct seen *)data)->alive) != (unsigned long)data);
	return data;
}

static void on_tracepoint(void *data, int first)
{
	alive(data)->args[0] = first;
	atomic_long_inc(&alive(data)->entries);
}

static void keep_arguments(struct seen *now, const struct tapline_call *call)
{
	memcpy(now->args, call->args, min_t(size_t, call->ops->arg_words * 8, sizeof(now->args)));
	now->caller = call->caller;
}

static void on_entry(void *data, const struct tapline_call *call)
{
	static DEFINE_RAW_SPINLOCK(entry_lock);
	unsigned long flags;

	keep_arguments(alive(data), call);
	if (call->call_data)
		for (int i = 0; i < TAPLINE_CALL_DATA_SIZE / sizeof(u64); i++)
			((u64 *)call->call_data)[i] = call->args[0] + i;
	atomic_long_inc(&alive(data)->entries);
	/* A callback may call what it is on, even under a lock of its own. */
	kfree(NULL);
	if (in_nmi())
		return;
	raw_spin_lock_irqsave(&entry_lock, flags);
	kfree(NULL);
	raw_spin_unlock_irqrestore(&entry_lock, flags);
}

static void on_exit(void *data, const struct tapline_call *call)
{
	struct seen *now = alive(data);

	keep_arguments(now, call);
	now->retval = call->retval[0];
	now->duration = call->duration;
	for (int i = 0; call->ops->entry && i < TAPLINE_CALL_DATA_SIZE / sizeof(u64); i++)
		if (((u64 *)call->call_data)[i] != call->args[0] + i)
			atomic_long_inc(&now->mispaired);
	atomic_long_inc(&now->exits);
}

static void on_tick(void *data, int context, long sequence, long check, const char *name)
{
	on_tracepoint(data, context);
	alive(data)->args[1] = name[0];
}

static void on_narrow(void *data, const struct tapline_call *call, s8 a, u8 b, s16 c, u16 d, s32 e,
		      u32 f, bool g)
{
	const long args[] = { a, b, c, d, e, f, g };

	memcpy(alive(data)->args, args, sizeof(args));
	atomic_long_inc(&alive(data)->entries);
}

static void before_fail(void *data, const struct tapline_call *call, int error)
{
	*(int *)call->call_data = 10 * error;
	atomic_long_inc(&alive(data)->entries);
}

static void after_fail(void *data, const struct tapline_call *call, int result, int error)
{
	alive(data)->args[0] = error;
	alive(data)->args[1] = *(int *)call->call_data;
	alive(data)->retval = result;
	atomic_long_inc(&alive(data)->exits);
}

static const struct tapline_field fields[] = {
	{ "sequence", TAPLINE_FIELD_INTEGER },
	{ "name", TAPLINE_FIELD_STRING },
	{ "letters", TAPLINE_FIELD_ARRAY },
};

/* What cannot be read is -1. */
static void on_sample(void *data, const struct tapline_sample *sample)
{
	struct seen *now = alive(data);
	const char *name = tapline_sample_string(sample, 1, NULL);
	size_t size;
	const u8 *letters = tapline_sample_array(sample, 2, &size, NULL);
	u64 sequence;

	now->args[0] = tapline_sample_integer(sample, 0, &sequence) ? sequence : -1;
	now->args[1] = name ? strlen(name) : -1;
	now->args[2] = letters ? letters[size - 1] : -1;
	atomic_long_inc(&now->entries);
}

static int run_unhook(const struct demo_argument *argument)
{
	guard(mutex)(&lock);
	tapline_unhook(hook);
	hook = NULL;
	if (seen)
		WRITE_ONCE(seen->alive, 0);
	kfree(seen);
	seen = NULL;
	return 0;
}

static struct seen *start(void)
{
	run_unhook(NULL);
	seen = kzalloc(sizeof(*seen), GFP_KERNEL | __GFP_NOFAIL);
	seen->alive = (unsigned long)seen;
	return seen;
}

static int keep(struct tapline_hook *result)
{
	hook = IS_ERR(result) ? NULL : result;
	return PTR_ERR_OR_ZERO(result);
}

static int hook_function(const char *name, bool entry, bool exit, unsigned int flags)
{
	const struct tapline_function_ops ops = {
		.entry = entry ? on_entry : NULL,
		.exit = exit ? on_exit : NULL,
		.arg_words = words,
		.flags = flags,
	};

	return keep(tapline_hook_function(name, &ops, start()));
}

#define COMMAND(name, result)                                       \
	static int run_##name(const struct demo_argument *argument) \
	{                                                           \
		return result;                                      \
	}

COMMAND(tracepoint, keep(tapline_hook_tracepoint(argument->text, on_tracepoint, start())))
COMMAND(await_tracepoint,
	keep(tapline_hook_tracepoint_flags(argument->text, on_tracepoint, start(), TAPLINE_WAIT)))
COMMAND(entry, hook_function(argument->text, true, false, 0))
COMMAND(exit, hook_function(argument->text, false, true, 0))
COMMAND(both, hook_function(argument->text, true, true, 0))
COMMAND(both_exactly, hook_function(argument->text, true, true, TAPLINE_ALL_ARGUMENTS))
COMMAND(await_exit, hook_function(argument->text, false, true, TAPLINE_WAIT))
COMMAND(typed_tracepoint, keep(tapline_hook_demo_tick(on_tick, start(), 0)))
COMMAND(typed_entry, keep(tapline_hook_demo_narrow__entry(on_narrow, start(), 0)))
COMMAND(typed_both, keep(tapline_hook_demo_fail__exit(before_fail, after_fail, start(), 0)))
COMMAND(subscribe,
	keep(tapline_subscribe(argument->text, fields, ARRAY_SIZE(fields), on_sample, start())))
COMMAND(forget, keep(NULL))

static const struct demo_command commands[] = {
	{ "tracepoint", run_tracepoint },
	{ "await_tracepoint", run_await_tracepoint },
	{ "entry", run_entry },
	{ "exit", run_exit },
	{ "both", run_both },
	{ "both_exactly", run_both_exactly },
	{ "await_exit", run_await_exit },
	{ "typed_tracepoint", run_typed_tracepoint },
	{ "typed_entry", run_typed_entry },
	{ "typed_both", run_typed_both },
	{ "subscribe", run_subscribe },
	{ "unhook", run_unhook },
	{ "forget", run_forget },
	{},
};

static int show_seen(struct seq_file *file, void *unused)
{
	guard(mutex)(&lock);
	if (!hook)
		return -ENODATA;
	seq_printf(file, "{\"entries\":%ld,\"exits\":%ld,\"mispaired\":%ld,\"missed\":%llu,",
		   atomic_long_read(&seen->entries), atomic_long_read(&seen->exits),
		   atomic_long_read(&seen->mispaired), tapline_hook_missed(hook));
	seq_printf(file,
		   "\"retval\":%ld,\"duration\":%llu,\"caller\":\"%ps\",\"args\":", seen->retval,
		   seen->duration, (void *)seen->caller);
	for (int i = 0; i < ARRAY_SIZE(seen->args); i++)
		seq_printf(file, "%c%ld", i ? ',' : '[', seen->args[i]);
	seq_puts(file, "]}\n");
	return 0;
}

static int __init demo_client_init(void)
{
	const struct demo_argument argument = { .text = load };
	int error = load ? run_tracepoint(&argument) : 0;

	error = error ?: demo_control_create(commands);
	if (error)
		run_unhook(NULL);
	else
		proc_create_single("demo_client_seen", 0400, NULL, show_seen);
	return error;
}

static void __exit demo_client_exit(void)
{
	remove_proc_entry("demo_client_seen", NULL);
	demo_control_destroy();
	run_unhook(NULL);
}

module_init(demo_client_init);
module_exit(demo_client_exit);
MODULE_DESCRIPTION("tapline test fixture: hooks through the kernel API");
MODULE_LICENSE("GPL");
