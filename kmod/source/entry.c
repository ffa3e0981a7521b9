// SPDX-License-Identifier: GPL-2.0
/*
 * Function entry. Every site shares one ftrace_ops, because two on one function would send the
 * kernel down its list of all ops at each call. For the same reason, an entry whose run has the
 * function's exit too rides on that exit's trampoline.
 *
 * The frame is the struct ftrace_regs. Of a rider's, only the arguments are there.
 */
#include "compat/compat.h"
#include "compat/perf_regs.h"
#include "retry.h"
#include "run/value.h"
#include "source/address_table.h"
#include "source/exit/trampoline.h"
#include "source/source.h"

/* A landing pad and a saved link register, at most, come before the ftrace call. */
#define HOOK_STEP 4
#define HOOK_OFFSET_MAX 8

/* A stack trace has the hook's address, or that of the instruction after it. */
#define HOOK_SPAN 9

/* The variant of a site that starts as a rider. */
#define RIDES 1

struct entry_site {
	struct site site;
	struct address_node hook;
	const struct tap __rcu *tap; /* for the hook: the site's own, or else the relay */
	struct tap relay; /* set if it hides an older site of its address in the table */
	struct list_head node; /* among the hooked sites or the riders */
	bool is_rider; /* changes only while it has no hits */
	u64 gaps;
};

static struct address_table sites_by_hook __read_mostly;
static LIST_HEAD(hooked_sites);
static LIST_HEAD(riders);
static unsigned int site_count; /* of the hooked ones */
static bool filter_is_stale;
static bool ops_registered;

static struct entry_site *entry_site_of(struct site *site)
{
	return container_of(site, struct entry_site, site);
}

static __always_inline void fire_site_at(unsigned long address, unsigned long caller,
					 const struct ftrace_regs *regs)
{
	struct address_node *node;

	if (likely(address_table_find(&sites_by_hook, address, &node))) {
		const struct tap *tap =
			rcu_dereference_raw(container_of(node, struct entry_site, hook)->tap);

		tap->fire(tap, (const u64 *)regs, caller);
	}
}

/* A rider that has lost its trampoline can meet another site on the function's one hook. */
static void fire_each_site(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct entry_site *self = container_of(tap, struct entry_site, relay);

	for (const struct address_node *node = &self->hook; node;
	     node = rcu_dereference_raw(node->next))
		if (node->address == self->hook.address)
			site_fire(&container_of(node, struct entry_site, hook)->site, frame,
				  caller);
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

/* The trampoline's frame, or NULL if the hit came from ftrace. */
static const u64 *carrier_frame(const struct hit *hit)
{
	return entry_site_of(hit->program->site)->is_rider ? hit->frame - FRAME_REGISTERS : NULL;
}

/* These two are as the function was entered with. */
static unsigned long entry_stack_pointer(const struct hit *hit)
{
	if (carrier_frame(hit))
		return (unsigned long)frame_stack_args(carrier_frame(hit)) - STACK_ARGS_OFFSET;
	return arch_ftrace_stack_pointer((const struct ftrace_regs *)hit->frame);
}

static unsigned long entry_frame_pointer(const struct hit *hit)
{
	if (carrier_frame(hit))
		return (unsigned long)frame_record_of(carrier_frame(hit))->next;
	return arch_ftrace_frame_pointer((const struct ftrace_regs *)hit->frame);
}

static bool entry_caller(const struct hit *hit, u64 *caller)
{
	if (carrier_frame(hit))
		return trampoline_caller(carrier_frame(hit), caller);
	*caller = caller_on_entry(hit->caller, entry_stack_pointer(hit), entry_frame_pointer(hit));
	return caller_is_true(*caller);
}

static unsigned long entry_best_caller(const struct hit *hit)
{
	u64 caller = hit->caller;

	if (unlikely(compat_returns_are_diverted()) || is_trampoline_return(caller))
		entry_caller(hit, &caller);
	return caller;
}

static bool entry_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	if (op->code == TAPLINE_OP_CALLER)
		return entry_caller(hit, value);
	*value = entry_stack_pointer(hit);
	return op->code == TAPLINE_OP_STACK || function_read_stack_arg(*value, op->index, value);
}

static int entry_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	unsigned long address = hit->program->site->key.address;
	int start;

	if (!carrier_frame(hit))
		return function_stack_start(hit, address, entries, count);
	start = trampoline_find(entries, count);
	if (start >= 0)
		entries[start] = address;
	return start;
}

static int entry_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	const struct stack_origin origin = {
		.address = carrier_frame(hit) ? (unsigned long)tapline_trampoline :
						hit->program->site->key.address,
		.return_slot = entry_stack_pointer(hit),
		.frame_pointer = entry_frame_pointer(hit),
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
	perf_regs_enter_function(regs, entry_stack_pointer(hit), entry_frame_pointer(hit), spare);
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
	int error = function_find_hook(plan->program.addresses[0], &key->address);

	if (!error && direct_can_carry(plan, key->address))
		key->variant = RIDES;
	return error;
}

static void entry_plans_changed(struct site *site, const struct plan *only)
{
	struct entry_site *self = entry_site_of(site);

	if (!self->relay.fire)
		rcu_assign_pointer(self->tap, only ? &only->program.tap : &site->fan_out);
}

static void add_hooked_site(struct entry_site *self)
{
	struct address_node *older;

	self->hook.address = self->site.key.address;
	if (address_table_find(&sites_by_hook, self->hook.address, &older)) {
		self->relay.fire = fire_each_site;
		rcu_assign_pointer(self->tap, &self->relay);
	}
	address_table_add(&sites_by_hook, &self->hook);
	list_add(&self->node, &hooked_sites);
	site_count++;
	filter_is_stale = true;
}

static int entry_hook(struct site *site, const struct plan *first)
{
	struct entry_site *self = entry_site_of(site);

	site->route = TAPLINE_ROUTE_FTRACE;
	self->is_rider = site->key.variant == RIDES;
	if (self->is_rider) {
		list_add(&self->node, &riders);
		direct_add_rider(site);
	} else {
		add_hooked_site(self);
	}
	return 0;
}

static void entry_unhook(struct site *site)
{
	struct entry_site *self = entry_site_of(site);

	list_del(&self->node);
	if (self->is_rider) {
		direct_remove_rider(site);
		return;
	}
	address_table_remove(&sites_by_hook, &self->hook);
	site_count--;
	filter_is_stale = true;
}

void entry_note_gap(struct site *rider)
{
	entry_site_of(rider)->gaps++;
}

static u64 entry_missed(struct site *site)
{
	return entry_site_of(site)->gaps;
}

static int set_filter(void)
{
	unsigned long *addresses = kvmalloc_array(site_count, sizeof(*addresses),
						  GFP_KERNEL | __GFP_NOFAIL);
	const struct entry_site *entry;
	struct address_node *newest;
	unsigned int count = 0;
	int error;

	/* Before 6.10 it can fail all the same, for a task that is being killed. */
	if (!addresses)
		return -ENOMEM;
	list_for_each_entry(entry, &hooked_sites, node)
		if (address_table_find(&sites_by_hook, entry->hook.address, &newest) &&
		    newest == &entry->hook)
			addresses[count++] = entry->hook.address;
	error = retry_on_enomem(ftrace_set_filter_ips(&entry_ops, addresses, count, 0, 1));
	kvfree(addresses);
	return error;
}

static void hook_stranded_riders(void)
{
	struct entry_site *self, *next;

	list_for_each_entry_safe(self, next, &riders, node) {
		if (direct_carries(&self->site))
			continue;
		list_del(&self->node);
		self->is_rider = false;
		add_hooked_site(self);
	}
}

/*
 * Replaces the whole filter, so the kernel patches its text once a batch. An address that a failure
 * leaves behind finds no site, and goes with the next batch.
 */
int entry_commit(void)
{
	int error;

	hook_stranded_riders();
	if (!filter_is_stale)
		return 0;
	filter_is_stale = false;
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

int entry_source_init(void)
{
	address_table_init(&sites_by_hook);
	return 0;
}

const struct source entry_source = {
	.frame_ops = {
		.lower = entry_lower,
		.fetch = entry_fetch,
		.best_caller = entry_best_caller,
		.unwind = entry_unwind,
		.locate = entry_locate_hit,
		.sample_registers = entry_sample_registers,
	},
	.site_size = sizeof(struct entry_site),
	.locate = entry_locate,
	.hook = entry_hook,
	.unhook = entry_unhook,
	.plans_changed = entry_plans_changed,
	.commit = functions_commit,
	.missed = entry_missed,
};
