/* SPDX-License-Identifier: GPL-2.0 */
/* What the fixtures share. Each is driven by "echo COMMAND [ARGUMENT] >/proc/MODULE". */
#ifndef DEMO_H
#define DEMO_H

#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/trace_events.h>
#include <linux/tracepoint.h>

#include "linux_5_10.h"

/* A function that is really called, under its own name and by the standard convention. */
#ifdef __clang__
/* It has no noipa, but assumes nothing about a function that another could replace. */
#pragma clang diagnostic ignored "-Wmissing-prototypes"
#define DEMO_FUNCTION noinline __weak
#else
#define DEMO_FUNCTION static noinline __attribute__((noipa))
#endif

/* Newer kernels add _tp to a DECLARE_TRACE; tests want the same name everywhere. */
#ifdef DECLARE_TRACE_EVENT
#define DEMO_DECLARE_TRACE DECLARE_TRACE_EVENT
#else
#define DEMO_DECLARE_TRACE DECLARE_TRACE
#endif

/* What a header of trace events would add, for eBPF to attach by. */
#ifdef CONFIG_BPF_EVENTS
#define DEMO_RAW_TRACEPOINT(name, ...)                                                      \
	static struct bpf_raw_event_map name##_raw __used __section("__bpf_raw_tp_map") = { \
		.tp = &__tracepoint_##name,                                                 \
		.bpf_func = CONCATENATE(bpf_trace_run, COUNT_ARGS(__VA_ARGS__)),            \
		.num_args = COUNT_ARGS(__VA_ARGS__),                                        \
	}
#else
#define DEMO_RAW_TRACEPOINT(name, ...)
#endif

/* A tracepoint with no event. Use it before any header that creates events. */
#define DEMO_TRACEPOINT(name, proto, args)                     \
	DEMO_DECLARE_TRACE(name, PARAMS(proto), PARAMS(args)); \
	DEFINE_TRACE(name, PARAMS(proto), PARAMS(args));       \
	DEMO_RAW_TRACEPOINT(name, args)

#define DEMO_COMMAND_MAX 16384

struct demo_argument {
	const char *text; /* every byte after the first space */
	long number; /* 1 if the text is no number */
};

/* A table of them ends with an empty one. */
struct demo_command {
	const char *name;
	int (*run)(const struct demo_argument *argument);
};

static inline int demo_run(const struct demo_command *command, char *line)
{
	const char *name = strsep(&line, " \n");
	struct demo_argument argument = { .text = line ?: "" };

	if (kstrtol(argument.text, 0, &argument.number))
		argument.number = 1;
	for (; command->name; command++) {
		if (!strcmp(command->name, name))
			return command->run(&argument);
	}
	return -EINVAL;
}

/* The proc_write of a file whose data is a table of commands. Such a file does not pin us. */
static inline ssize_t demo_write(struct file *file, const char __user *text, size_t size,
				 loff_t *position)
{
	char *line;
	int error;

	if (size > DEMO_COMMAND_MAX)
		return -E2BIG;
	line = memdup_user_nul(text, size);
	if (IS_ERR(line))
		return PTR_ERR(line);
	error = demo_run(pde_data(file_inode(file)), line);
	kfree(line);
	return error ?: size;
}

static inline int demo_control_create(const struct demo_command *commands)
{
	static const struct proc_ops operations = { .proc_write = demo_write };

	if (!proc_create_data(KBUILD_MODNAME, 0200, NULL, &operations, (void *)commands))
		return -ENOMEM;
	return 0;
}

static inline void demo_control_destroy(void)
{
	remove_proc_entry(KBUILD_MODNAME, NULL);
}

#endif
