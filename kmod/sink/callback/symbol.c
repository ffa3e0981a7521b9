// SPDX-License-Identifier: GPL-2.0
/* Finds a function of the kernel proper by name, with only what the kernel exports. */
#include <linux/kprobes.h>

#include "control/kallsyms.h"
#include "sink/callback/client.h"

/* A kprobe that is never enabled looks the name up, and keeps the address even if it is refused. */
static unsigned long ask_kprobes(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	int error = register_kprobe(&probe);
	unsigned long address = (unsigned long)probe.addr;

	if (!error)
		unregister_kprobe(&probe);
	return address;
}

/* Steps from the symbol at @address to each next or previous one, until the kernel's text ends. */
static int walk_symbols(const char *name, unsigned long *address, bool upwards)
{
	char *found = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	struct symbol_extent extent;
	int error = -ENOMEM;

	while (found && !(error = symbol_extent_of(*address, &extent))) {
		*address -= extent.offset;
		sprint_symbol_no_offset(found, *address);
		if (!strcmp(found, name))
			break;
		*address += upwards ? max(extent.size, 1UL) : -1;
		cond_resched();
	}
	kfree(found);
	return error;
}

static int first_address_of(const char *name, unsigned long *address)
{
	const unsigned long somewhere = (unsigned long)schedule;
	int error;

	if (IS_ENABLED(CONFIG_KPROBES)) {
		*address = ask_kprobes(name);
		return *address ? 0 : -ENOENT;
	}
	*address = somewhere;
	error = walk_symbols(name, address, false);
	if (error != -ENOENT)
		return error;
	*address = somewhere;
	return walk_symbols(name, address, true);
}

/* A kprobe's address is past any landing pad. Gives -ENOENT for an address in a module. */
static int start_of_function(unsigned long *address)
{
	struct symbol_extent extent;
	int error = symbol_extent_of(*address, &extent);

	if (error || extent.is_in_module)
		return error ?: -ENOENT;
	*address -= extent.offset;
	return 0;
}

/*
 * A filter by name takes every function of that name. Filters are opaque, but all that are empty
 * are one and the same, which shows whether any is left once this one is taken out.
 */
static int check_sole_function(const char *name, unsigned long start)
{
	struct ftrace_ops *ops = kzalloc(sizeof(*ops), GFP_KERNEL);
	char *pattern = kstrdup(name, GFP_KERNEL);
	const void *empty;
	int error = ops && pattern ? ftrace_set_filter(ops, NULL, 0, 1) : -ENOMEM;

	if (!error) {
		empty = rcu_access_pointer(ops->func_hash->filter_hash);
		error = ftrace_set_filter(ops, pattern, strlen(pattern), 1);
		if (error == -EINVAL)
			error = -ENXIO;
		error = error ?: ftrace_set_filter_ip(ops, start, 1, 0);
		if (error == -ENOENT || error == -EINVAL ||
		    (!error && rcu_access_pointer(ops->func_hash->filter_hash) != empty))
			error = -ENOTUNIQ;
		ftrace_free_filter(ops);
	}
	kfree(pattern);
	kfree(ops);
	return error;
}

int find_kernel_function(const char *name, u64 *start)
{
	unsigned long address;
	int error = first_address_of(name, &address) ?: start_of_function(&address);

	*start = error ? 0 : address;
	return error ?: check_sole_function(name, address);
}
