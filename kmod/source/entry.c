// SPDX-License-Identifier: GPL-2.0
/*
 * Function entry. Every site shares one ftrace_ops, because two on one function would send the
 * kernel down its list of all ops at each call. The frame is the struct ftrace_regs.
 */
#include <linux/hashtable.h>

#include "compat/compat.h"
#include "compat/perf_regs.h"
#include "insist.h"
#include "run/value.h"
#include "source/exit/trampoline.h"
#include "source/source.h"

/* A landing pad and a saved link register, at most, come before the ftrace call. */
#define HOOK_STEP 4
#define HOOK_OFFSET_MAX 8

/* A stack trace has the hook's address, or that of the instruction after it. */
#define HOOK_SPAN 9

struct entry_site {
	struct site site;
	struct hlist_node node;
};

static DEFINE_READ_MOSTLY_HASHTABLE(entry_sites, 13);
/* Hits try it before the table: most runs have one site. */
static const struct site no_site;
static const struct site __rcu *newest_site __read_mostly = RCU_INITIALIZER(&no_site);
static unsigned int site_count;
static bool ops_registered;

static __always_inline void fire_site_at(unsigned long address, unsigned long caller,
					 const struct ftrace_regs *regs)
{
	const struct site *newest = rcu_dereference_raw(newest_site);
	const struct entry_site *entry;

	if (likely(newest->key.address == address)) {
		site_fire(newest, (const u64 *)regs, caller);
		return;
	}
	hash_for_each_possible_rcu_notrace(entry_sites, entry, node, address) {
		if (likely(entry->site.key.address == address)) {
			site_fire(&entry->site, (const u64 *)regs, caller);
			return;
		}
	}
}

static noinline void fire_in_idle_task(unsigned long address, unsigned long caller,
				       const struct ftrace_regs *regs)
{
	bool entered = site_enter_idle();

	fire_site_at(address, caller, regs);
	site_leave_idle(entered);
}

/* Context: any. ftrace's own recursion and RCU guards would more than double the hook's cost. */
static void function_entered(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	if (is_trampoline_return(caller))
		caller = trampoline_skip(caller, arch_ftrace_frame_pointer(regs));
	preempt_disable_notrace();
	if (site_needs_idle_guard())
		fire_in_idle_task(address, caller, regs);
	else
		fire_site_at(address, caller, regs);
	preempt_enable_notrace();
}

static struct ftrace_ops entry_ops;

/* Older kernels leave behind the pointers that they have just freed. */
void function_clear_ops(struct ftrace_ops *ops)
{
	ftrace_free_filter(ops);
	memset(ops, 0, sizeof(*ops));
}

bool function_read_stack_arg(unsigned long stack_pointer, unsigned int index, u64 *value)
{
	return memory_read(value,
			   stack_pointer + STACK_ARGS_OFFSET +
				   (index - ARG_REGISTERS) * sizeof(u64),
			   sizeof(*value), false);
}

int function_stack_start(const struct hit *hit, unsigned long address, unsigned long *entries,
			 unsigned int count)
{
	int index = stack_find(entries, count, address, address + HOOK_SPAN);

	if (index < 0)
		index = stack_find(entries, count, hit->caller, hit->caller + 1) - 1;
	if (index < 0)
		return -1;
	entries[index] = address;
	return index;
}

static void entry_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG && op->index < ARG_REGISTERS) {
		op->code = OP_FRAME;
		op->index = arch_arg_word(op->index);
	}
}

static unsigned long entry_caller(const struct hit *hit)
{
	const struct ftrace_regs *regs = (const struct ftrace_regs *)hit->frame;

	return caller_on_entry(hit->caller, arch_ftrace_stack_pointer(regs),
			       arch_ftrace_frame_pointer(regs));
}

static bool entry_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	if (op->code == TAPLINE_OP_CALLER) {
		*value = entry_caller(hit);
		return caller_is_true(*value);
	}
	*value = arch_ftrace_stack_pointer((const struct ftrace_regs *)hit->frame);
	return op->code == TAPLINE_OP_STACK || function_read_stack_arg(*value, op->index, value);
}

static int entry_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	return function_stack_start(hit, hit->program->site->key.address, entries, count);
}

static int entry_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	const struct ftrace_regs *regs = (const struct ftrace_regs *)hit->frame;
	const struct stack_origin origin = {
		.address = hit->program->site->key.address,
		.return_slot = arch_ftrace_stack_pointer(regs),
		.frame_pointer = arch_ftrace_frame_pointer(regs),
	};

	return stack_unwind(hit, &origin, entry_stack_start, entries, most, cut);
}

static void entry_locate_hit(const struct hit *hit, unsigned long addresses[2])
{
	addresses[0] = hit->program->site->key.address;
}

static struct pt_regs *entry_sample_registers(const struct hit *hit, struct pt_regs *regs,
					      unsigned long address, unsigned long spare[2])
{
	instruction_pointer_set(regs, address);
	perf_regs_enter_function(regs, (const struct ftrace_regs *)hit->frame, spare);
	return regs;
}

/*
 * ftrace_location() is not exported, but the filter of an ops that is never registered answers the
 * same question: it takes a function's start, or any byte of an ftrace call, and nothing else.
 */
int function_find_hook(unsigned long start, unsigned long *hook)
{
	static struct ftrace_ops unused_ops;
	int error = ftrace_set_filter_ip(&unused_ops, start, 0, 1);

	for (*hook = start; !error; *hook += HOOK_STEP) {
		error = ftrace_set_filter_ip(&unused_ops, *hook + 1, 0, 1);
		if (error != -EINVAL || *hook == start + HOOK_OFFSET_MAX)
			break;
		error = 0;
	}
	function_clear_ops(&unused_ops);
	if (error == -ENODEV)
		return -EOPNOTSUPP;
	return error == -EINVAL ? -ENXIO : error;
}

static int entry_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	return function_find_hook(plan->program.addresses[0], &key->address);
}

static int entry_hook(struct site *site, const struct plan *first)
{
	site->route = TAPLINE_ROUTE_FTRACE;
	hash_add_rcu(entry_sites, &container_of(site, struct entry_site, site)->node,
		     site->key.address);
	rcu_assign_pointer(newest_site, site);
	site_count++;
	return 0;
}

static void entry_unhook(struct site *site)
{
	hash_del_rcu(&container_of(site, struct entry_site, site)->node);
	if (rcu_access_pointer(newest_site) == site)
		rcu_assign_pointer(newest_site, &no_site);
	site_count--;
}

static int set_filter(void)
{
	unsigned long *addresses = kvmalloc_array(site_count, sizeof(*addresses),
						  GFP_KERNEL | __GFP_NOFAIL);
	const struct entry_site *entry;
	unsigned int count = 0;
	int bucket, error;

	/* Before 6.10 it can fail all the same, for a task that is being killed. */
	if (!addresses)
		return -ENOMEM;
	hash_for_each(entry_sites, bucket, entry, node)
		addresses[count++] = entry->site.key.address;
	error = insist(ftrace_set_filter_ips(&entry_ops, addresses, count, 0, 1));
	kvfree(addresses);
	return error;
}

/*
 * Replaces the whole filter, so the kernel patches its text once a batch. An address that a failure
 * leaves behind finds no site, and goes with the next batch.
 */
static int entry_commit(void)
{
	int error;

	/* An ops with an empty filter would trace every function. */
	if (!site_count) {
		if (ops_registered)
			unregister_ftrace_function(&entry_ops);
		ops_registered = false;
		function_clear_ops(&entry_ops);
		return 0;
	}
	error = set_filter();
	if (error || ops_registered)
		return error;
	entry_ops.func = function_entered;
	entry_ops.flags |= FTRACE_OPS_WITH_ARGUMENTS;
	error = ftrace_switch_register(&entry_ops);
	ops_registered = !error;
	return error;
}

const struct source entry_source = {
	.frame_ops = {
		.lower = entry_lower,
		.fetch = entry_fetch,
		.unwind = entry_unwind,
		.locate = entry_locate_hit,
		.sample_registers = entry_sample_registers,
	},
	.site_size = sizeof(struct entry_site),
	.locate = entry_locate,
	.hook = entry_hook,
	.unhook = entry_unhook,
	.commit = entry_commit,
};
