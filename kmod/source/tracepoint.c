// SPDX-License-Identifier: GPL-2.0
/* Any tracepoint, through callbacks that take its arguments as plain words. */
#include "compat/compat.h"
#include "compat/perf_regs.h"
#include "control/control.h"
#include "control/kallsyms.h"
#include "run/value.h"
#include "source/source.h"

/* More than there are frames between a tracepoint and stack_save(). */
#define CALLER_SEARCH_DEPTH 16

struct tracepoint_site {
	struct site site;
	struct iterator iterator;
	struct stub_probe stub_probe;
};

/* How far into a tracepoint's stub its ftrace call is, which is where the kernel says `t` hit. */
static unsigned long stub_hook_offset __read_mostly;

/* Context: any. */
static __always_inline void fire(const struct site *site, const u64 *frame, unsigned long caller)
{
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_disable_notrace();
	lockdep_assert_preemption_disabled();
	site_fire(site, frame, caller);
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_enable_notrace();
}

/* Context: any. */
static void hit_in_registers(void *data, u64 word1, u64 word2, u64 word3, u64 word4)
{
	const struct site *site = data;
	const struct tap *tap;

	if (PROBES_ARE_PREEMPTIBLE)
		preempt_disable_notrace();
	tap = rcu_dereference_raw(site->tap);
	tap->fire_registers(tap, word1, word2, word3, word4);
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_enable_notrace();
}

/* The canonical frame address is the caller's stack pointer, where its stack arguments start. */
#if ARG_REGISTERS == 6
static void hit_with_all_words(void *site, u64 word1, u64 word2, u64 word3, u64 word4, u64 word5)
{
	const u64 frame[] = { (u64)__builtin_dwarf_cfa(), word1, word2, word3, word4, word5 };

	fire(site, frame, _RET_IP_);
}

/* For plans that take a stack, which then starts at this function's frame record. */
static void hit_with_record(void *site, u64 word1, u64 word2, u64 word3, u64 word4, u64 word5)
{
	const u64 *record = __builtin_frame_address(0);
	const u64 frame[] = { (u64)&record[2], word1, word2, word3, word4, word5 };

	fire(site, frame, _RET_IP_);
}
#else
/* Only x86-64's unwinder can be told where to start. */
#define hit_with_record hit_with_all_words

static void hit_with_all_words(void *site, u64 word1, u64 word2, u64 word3, u64 word4, u64 word5,
			       u64 word6, u64 word7, ...)
{
	const u64 frame[] = {
		(u64)arch_stack_args(word7), word1, word2, word3, word4, word5, word6, word7,
	};

	fire(site, frame, _RET_IP_);
}
#endif

static void hit_through_stub(const struct stub_probe *probe, const u64 *frame, unsigned long caller)
{
	site_fire(&container_of(probe, struct tracepoint_site, stub_probe)->site, frame,
		  compat_plain_address(caller));
}

int iterator_measure(const struct tracepoint *tracepoint, struct iterator *iterator)
{
	struct symbol_extent extent = {};
	int error = symbol_extent_of((unsigned long)tracepoint->iterator, &extent);

	if (error == -ENOMEM)
		return error;
	iterator->start = (unsigned long)tracepoint->iterator;
	iterator->end = iterator->start + extent.size;
	return 0;
}

int iterator_skip(const struct iterator *iterator, const unsigned long *entries, unsigned int count)
{
	int index = stack_find(entries, count, iterator->start, iterator->end);

	return index >= 0 && index + 1 < count ? index + 1 : -1;
}

static const struct iterator *iterator_of(const struct hit *hit)
{
	return &container_of(hit->program->site, struct tracepoint_site, site)->iterator;
}

static bool came_through_iterator(const struct hit *hit)
{
	return hit->caller >= iterator_of(hit)->start && hit->caller < iterator_of(hit)->end;
}

int iterator_stack_start(const struct iterator *iterator, const struct hit *hit,
			 const unsigned long *entries, unsigned int count)
{
	if (hit->caller >= iterator->start && hit->caller < iterator->end)
		return iterator_skip(iterator, entries, count);
	return stack_find(entries, count, hit->caller, hit->caller + 1);
}

static int tracepoint_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	return iterator_stack_start(iterator_of(hit), hit, entries, count);
}

static noinline bool unwind_to_caller(const struct hit *hit, u64 *caller)
{
	unsigned long entries[CALLER_SEARCH_DEPTH];
	int index = iterator_skip(iterator_of(hit), entries,
				  stack_save(NULL, entries, ARRAY_SIZE(entries)));

	if (index >= 0)
		*caller = entries[index];
	return index >= 0;
}

static void tracepoint_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG && op->index < ARG_REGISTERS)
		op->code = OP_FRAME;
}

static bool tracepoint_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	if (op->code == TAPLINE_OP_CALLER) {
		*value = hit->caller;
		if (came_through_iterator(hit))
			return unwind_to_caller(hit, value);
		/* Another tracer may have diverted the stub's return. */
		return !KERNEL_CHECKS_CALL_TYPES || caller_is_true(*value);
	}
	*value = hit->frame[TRACEPOINT_STACK_ARGS] - STACK_ARGS_OFFSET;
	return op->code == TAPLINE_OP_STACK || function_read_stack_arg(*value, op->index, value);
}

static int tracepoint_unwind(const struct hit *hit, unsigned long *entries, unsigned int most,
			     bool *cut)
{
	const unsigned long *stack_args = (const unsigned long *)hit->frame[TRACEPOINT_STACK_ARGS];
	struct stack_origin origin = {};

	if (IS_ENABLED(CONFIG_X86_64) && KERNEL_CHECKS_CALL_TYPES)
		origin = (struct stack_origin){
			.return_slot = (unsigned long)(stack_args - 1),
			.frame_pointer = hit->frame[TRACEPOINT_FRAME_POINTER],
		};
	else if (IS_ENABLED(CONFIG_X86_64))
		origin = stack_origin_of_record(stack_args - 2);
	return stack_unwind(hit, &origin, tracepoint_stack_start, entries, most, cut);
}

static void tracepoint_locate_hit(const struct hit *hit, unsigned long addresses[2])
{
	const struct tracepoint *tracepoint = (struct tracepoint *)hit->program->site->key.address;

	addresses[0] = compat_tracepoint_stub(tracepoint) + stub_hook_offset;
}

static struct pt_regs *tracepoint_sample_registers(const struct hit *hit, struct pt_regs *regs,
						   unsigned long address, unsigned long spare[2])
{
	unsigned long limit = (unsigned long)hit->frame;

	/* ftrace's frames and the stub's lie between ours and the traced code's. */
	if (KERNEL_CHECKS_CALL_TYPES)
		limit = hit->frame[TRACEPOINT_STACK_ARGS] - STACK_ARGS_OFFSET;
	instruction_pointer_set(regs, address);
	perf_regs_skip_frames(regs, limit);
	return regs;
}

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare_name(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;
	size_t length = str_has_prefix(tracepoint->name, search->name);

	/* Newer kernels add _tp to the name of one that has no event. */
	if (length && (!tracepoint->name[length] ||
		       (!search->found && !strcmp(tracepoint->name + length, "_tp"))))
		search->found = tracepoint;
}

struct tracepoint *tracepoint_find(const struct module *module, const char *name)
{
	struct search search = { .name = name };

	if (!module)
		for_each_kernel_tracepoint(compare_name, &search);
	for (unsigned int i = 0; module && i < module->num_tracepoints; i++)
		compare_name(tracepoint_ptr_deref(&module->tracepoints_ptrs[i]), &search);
	return search.found;
}

int tracepoint_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	const char *name = plan_string(plan, tapline_plan_places(plan->spec)->symbol);

	key->address = (unsigned long)tracepoint_find(module, name);
	if (!key->address)
		return -ENOENT;
	return !module || tracepoint_module_is_accepted(module) ? 0 : -ENOTRECOVERABLE;
}

/* The variant is the callback, if it is one of ours. */
static int locate_with_callback(const struct plan *plan, struct module *module,
				struct site_key *key)
{
	if (KERNEL_CHECKS_CALL_TYPES)
		return tracepoint_locate(plan, module, key);
	key->variant = plan->program.tap.fire ? (unsigned long)hit_with_all_words :
						(unsigned long)hit_in_registers;
	for (unsigned int i = 0; i < plan->program.field_count; i++)
		if (plan->program.fields[i].kind == TAPLINE_VALUE_STACK)
			key->variant = (unsigned long)hit_with_record;
	return tracepoint_locate(plan, module, key);
}

static int tracepoint_hook(struct site *site, const struct plan *first)
{
	struct tracepoint *tracepoint = (struct tracepoint *)site->key.address;
	struct tracepoint_site *self = container_of(site, struct tracepoint_site, site);
	int error = iterator_measure(tracepoint, &self->iterator);

	if (error)
		return error;
	site->route = TAPLINE_ROUTE_TRACEPOINT;
	self->stub_probe.fire = hit_through_stub;
	if (KERNEL_CHECKS_CALL_TYPES)
		return stub_probe_register(tracepoint, &self->stub_probe);
	return tracepoint_probe_register(tracepoint, (void *)site->key.variant, site);
}

static void tracepoint_unhook(struct site *site)
{
	if (KERNEL_CHECKS_CALL_TYPES)
		stub_probe_unregister(
			&container_of(site, struct tracepoint_site, site)->stub_probe);
	else
		tracepoint_probe_unregister((struct tracepoint *)site->key.address,
					    (void *)site->key.variant, site);
}

int tracepoint_source_init(void)
{
	const struct tracepoint *any = tracepoint_find(NULL, "sched_switch");
	unsigned long hook;

	mutex_lock(&control_lock);
	if (any && !function_find_hook(compat_tracepoint_stub(any), &hook))
		stub_hook_offset = hook - compat_tracepoint_stub(any);
	mutex_unlock(&control_lock);
	return 0;
}

const struct source tracepoint_source = {
	.frame_ops = {
		.lower = tracepoint_lower,
		.fetch = tracepoint_fetch,
		.unwind = tracepoint_unwind,
		.locate = tracepoint_locate_hit,
		.sample_registers = tracepoint_sample_registers,
		.has_register_words = true,
	},
	.site_size = sizeof(struct tracepoint_site),
	.hooks_by_name = true,
	.locate = locate_with_callback,
	.hook = tracepoint_hook,
	.unhook = tracepoint_unhook,
};
