// SPDX-License-Identifier: GPL-2.0
/* Function exit: chooses between the trampoline and a kretprobe, and reads their common frame. */
#include "compat/perf_regs.h"
#include "run/value.h"
#include "source/exit/exit.h"

#define SPARE_SLOTS 256

/* Enough for a stack trace to get from a plan's value to the traced function's caller. */
#define CALLER_FRAMES 20

/* What plans must agree on to share a site. */
union exit_variant {
	struct {
		u64 stack_words : 6;
		u64 hook_offset : 4;
		u64 needs_kretprobe : 1;
		u64 max_active : 13;
		u64 only_plan : 40; /* the serial of a plan that needs FRAME_DATA to itself */
	};
	unsigned long word;
};

static struct exit_site *exit_site_of(struct site *site)
{
	return container_of(site, struct exit_site, site);
}

static void exit_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG && op->index < ARG_REGISTERS)
		op->index = FRAME_REGISTERS + arch_arg_word(op->index);
	else if (op->code == TAPLINE_OP_RETVAL)
		op->index += FRAME_RETVAL;
	else if (op->code == TAPLINE_OP_DURATION)
		op->index = op->index == TAPLINE_START_STAMP ? FRAME_START_STAMP : FRAME_TIME;
	else
		return;
	op->code = OP_FRAME;
}

/* @returned_to is what a kretprobe has put back as the return address, or 0 in the trampoline. */
static int find_caller(unsigned long returned_to, const unsigned long *entries, unsigned int count)
{
	int index;

	if (returned_to)
		return stack_find(entries, count, returned_to, returned_to + 1);
	index = trampoline_find(entries, count);
	return index < 0 || index + 1 == count ? -1 : index + 1;
}

static int exit_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	return find_caller(hit->frame[FRAME_REGS] ? hit->caller : 0, entries, count);
}

/* @regs is a kretprobe's as the function returns, or NULL in the trampoline. */
static struct stack_origin exit_origin(const u64 *frame, struct pt_regs *regs)
{
	struct stack_origin origin;

	/* The kretprobe has put its own address back in the slot, and the unwinder sees past it. */
	if (regs)
		return (struct stack_origin){ .return_slot = regs->sp - sizeof(long),
					      .frame_pointer = frame_pointer(regs) };
	origin = stack_origin_of_record((const unsigned long *)(frame + FRAME_WORDS));
	origin.address = (unsigned long)tapline_trampoline;
	return origin;
}

/* Only the unwinder knows the address that the graph tracer or a kretprobe has put aside. */
static noinline bool unwind_to_caller(const u64 *frame, struct pt_regs *regs, u64 *caller)
{
	const struct stack_origin origin = exit_origin(frame, regs);
	unsigned long entries[CALLER_FRAMES];
	unsigned int count = stack_save(&origin, entries, ARRAY_SIZE(entries));
	int start = find_caller(regs ? instruction_pointer(regs) : 0, entries, count);

	if (start < 0 || !trampoline_hide(entries + start, count - start))
		return false;
	*caller = entries[start];
	return true;
}

bool trampoline_caller(const u64 *frame, u64 *caller)
{
	const struct frame_record *record = frame_record_of(frame);

	if (compat_returns_are_diverted())
		return unwind_to_caller(frame, NULL, caller);
	*caller = trampoline_skip(compat_plain_address(record->return_address),
				  (unsigned long)record->next);
	return true;
}

static bool fetch_caller(const struct hit *hit, struct pt_regs *regs, u64 *caller)
{
	if (!regs)
		return trampoline_caller(hit->frame, caller);
	if (is_trampoline_return(hit->caller) && compat_returns_are_diverted())
		return unwind_to_caller(hit->frame, regs, caller);
	*caller = trampoline_skip(hit->caller, frame_pointer(regs));
	return true;
}

/* A call that is beginning, on either route. */
struct beginning {
	struct call_entry call;
	const u64 *frame; /* only what frame.h says is set on entry */
	struct pt_regs *regs; /* NULL in the trampoline */
};

static bool find_caller_on_entry(const struct call_entry *call, u64 *caller)
{
	const struct beginning *entry = container_of(call, struct beginning, call);

	if (!entry->regs)
		return trampoline_caller(entry->frame, caller);
	*caller = caller_on_entry(arch_return_address(entry->regs), entry->regs->sp,
				  frame_pointer(entry->regs));
	return caller_is_true(*caller);
}

bool exit_announce_call(const struct program *program, u64 *frame, struct pt_regs *regs)
{
	u64 args[ARG_REGISTERS];
	const struct beginning entry = {
		.call = { &frame[FRAME_DATA], args, frame_stack_args(frame), find_caller_on_entry },
		.frame = frame,
		.regs = regs,
	};

	BUILD_BUG_ON(FRAME_DATA_WORDS != CALL_DATA_WORDS);
	for (unsigned int i = 0; i < ARG_REGISTERS; i++)
		args[i] = frame[FRAME_REGISTERS + arch_arg_word(i)];
	return program->call_entered(program, &entry.call);
}

static bool exit_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	struct pt_regs *regs = (struct pt_regs *)hit->frame[FRAME_REGS];
	const u64 *stack_args = frame_stack_args(hit->frame);

	if (op->code == TAPLINE_OP_CALLER)
		return fetch_caller(hit, regs, value);
	/* The site has this plan's count of argument words, and could read them all on entry. */
	if (op->code == TAPLINE_OP_ARG)
		*value = stack_args[op->index - ARG_REGISTERS];
	else if (op->code == TAPLINE_OP_STACK)
		*value = regs ? regs->sp : (unsigned long)stack_args;
	else if (op->code == TAPLINE_OP_REGISTER)
		*value = ((const u64 *)regs)[op->index];
	else
		return false;
	return true;
}

static int exit_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	struct pt_regs *regs = (struct pt_regs *)hit->frame[FRAME_REGS];
	const struct stack_origin origin = exit_origin(hit->frame, regs);

	return stack_unwind(hit, &origin, exit_stack_start, entries, most, cut);
}

/* The hook's caller is a trampoline's address after a tail call, or under the graph tracer. */
static void exit_locate_hit(const struct hit *hit, unsigned long addresses[2])
{
	u64 caller;

	addresses[0] = hit->program->addresses[0];
	addresses[1] = fetch_caller(hit, (struct pt_regs *)hit->frame[FRAME_REGS], &caller) ?
			       caller :
			       hit->caller;
}

static struct pt_regs *exit_sample_registers(const struct hit *hit, struct pt_regs *regs,
					     unsigned long address, unsigned long spare[2])
{
	if (hit->frame[FRAME_REGS])
		return (struct pt_regs *)hit->frame[FRAME_REGS];
	instruction_pointer_set(regs, address);
	/* That is the trampoline's return address. */
	perf_regs_skip_frames(regs, (unsigned long)&hit->frame[FRAME_WORDS + 1]);
	return regs;
}

static void *exit_call_data(const struct hit *hit)
{
	return (void *)&hit->frame[FRAME_DATA];
}

static int exit_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	const struct tapline_plan *spec = plan->spec;
	union exit_variant variant = { .word = 0 };
	unsigned long hook;
	int error;

	variant.needs_kretprobe = tapline_plan_fallback(spec) || !KERNEL_HAS_DIRECT_CALLS;
	if (variant.needs_kretprobe && !IS_ENABLED(CONFIG_KRETPROBES))
		return -EOPNOTSUPP;
	key->address = plan->program.addresses[0];
	/* What is marked notrace is not safe for a kretprobe either. */
	error = function_find_hook(key->address, &hook);
	if (error)
		return error;
	variant.stack_words = max_t(u32, spec->arg_words, ARG_REGISTERS) - ARG_REGISTERS;
	variant.hook_offset = hook - key->address;
	variant.max_active = variant.needs_kretprobe ? spec->max_active : 0;
	variant.only_plan = plan->program.call_entered ? plan->serial : 0;
	key->variant = variant.word;
	return 0;
}

static bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && !glob_match(*patterns, name))
		patterns++;
	return *patterns;
}

static enum tapline_fallback fallback_of_function(unsigned long address)
{
	static const char *const unwrappable[] = { TAPLINE_UNWRAPPABLE, NULL };
	static const char *const sleeps[] = { TAPLINE_ENDLESS_SLEEPS, NULL };
	static char name[KSYM_SYMBOL_LEN]; /* under the control lock */

	sprint_symbol_no_offset(name, address);
	name[strcspn(name, ". ")] = '\0';
	if (matches_any(name, unwrappable))
		return TAPLINE_FALLBACK_FUNCTION;
	return matches_any(name, sleeps) ? TAPLINE_FALLBACK_SLEEPS : TAPLINE_FALLBACK_NONE;
}

unsigned int count_threads(void)
{
	struct task_struct *process;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_process(process)
		count += get_nr_threads(process);
	rcu_read_unlock();
	return count;
}

/* Calls that sleep hold their slots, and nearly every thread sleeps in schedule(). */
static unsigned int default_slots(enum tapline_fallback fallback_reason)
{
	return SPARE_SLOTS + 2 * num_present_cpus() +
	       (fallback_reason == TAPLINE_FALLBACK_SLEEPS ? 2 * count_threads() : 0);
}

static int exit_hook(struct site *site, const struct plan *first)
{
	union exit_variant variant = { .word = site->key.variant };
	enum tapline_fallback fallback_reason = fallback_of_function(site->key.address);
	struct exit_site *self = exit_site_of(site);

	self->body.address = site->key.address + variant.hook_offset + MCOUNT_INSN_SIZE;
	self->stack_words = variant.stack_words;
	self->entry_program = first->program.call_entered ? &first->program : NULL;
	self->slots = first->spec->max_active ?: default_slots(fallback_reason);
	if (variant.needs_kretprobe)
		self->fallback_reason =
			TAPLINE_FALLBACK_KERNEL; /* unless the plan has a reason of its own */
	else if (fallback_reason)
		self->fallback_reason = fallback_reason;
	else if (!direct_hook(self))
		self->fallback_reason = TAPLINE_FALLBACK_BUSY;
	return self->fallback_reason ? kretprobe_hook(self) : 0;
}

static void exit_unhook(struct site *site)
{
	if (site->route == TAPLINE_ROUTE_TRAMPOLINE)
		direct_unhook(exit_site_of(site));
	else if (site->route == TAPLINE_ROUTE_KRETPROBE)
		kretprobe_remove(&exit_site_of(site)->kretprobe);
}

static bool reads_duration(const struct tapline_plan *spec)
{
	for (unsigned int i = 0; i < spec->op_count; i++)
		if (tapline_plan_ops(spec)[i].code == TAPLINE_OP_DURATION)
			return true;
	return false;
}

/* A call compares this with the tap that it is about to fire, so it may see either change first. */
static void exit_plans_changed(struct site *site, const struct plan *only)
{
	WRITE_ONCE(exit_site_of(site)->untimed_tap,
		   only && !reads_duration(only->spec) ? &only->program.tap : NULL);
}

/* Entries come last, since those that were to ride with an exit may have to be hooked after all. */
int functions_commit(void)
{
	int error = kprobe_removal_commit() ?: direct_commit();

	return entry_commit() ?: error;
}

static u64 exit_missed(struct site *site)
{
	const struct exit_site *self = exit_site_of(site);

	return atomic64_read(&self->missed) + READ_ONCE(self->kretprobe.kp.nmissed);
}

bool exit_is_batched(const struct plan *plan)
{
	return KERNEL_HAS_DIRECT_CALLS && !tapline_plan_fallback(plan->spec);
}

unsigned int exit_fallback(const struct plan *plan)
{
	if (plan->source != &exit_source)
		return TAPLINE_FALLBACK_NONE;
	return tapline_plan_fallback(plan->spec) ?:
						   exit_site_of(plan->program.site)->fallback_reason;
}

const struct source exit_source = {
	.frame_ops = {
		.lower = exit_lower,
		.fetch = exit_fetch,
		.unwind = exit_unwind,
		.locate = exit_locate_hit,
		.sample_registers = exit_sample_registers,
		.call_data = exit_call_data,
	},
	.site_size = sizeof(struct exit_site),
	.needs_ftrace_on = true,
	.locate = exit_locate,
	.hook = exit_hook,
	.unhook = exit_unhook,
	.plans_changed = exit_plans_changed,
	.commit = functions_commit,
	.missed = exit_missed,
};
