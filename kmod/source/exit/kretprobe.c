// SPDX-License-Identifier: GPL-2.0
/* Exits through a kretprobe. A call's slot is laid out as the trampoline's stack would be. */
#include "compat/direct.h"
#include "run/clock.h"
#include "source/exit/exit.h"

/* A CPU runs one kprobe at a time. */
static DEFINE_PER_CPU(bool, call_was_kept);

/* NULL once the kretprobe is being unregistered. */
static struct exit_site *site_of_call(struct kretprobe_instance *call)
{
	struct kretprobe *kretprobe = compat_kretprobe_of(call);

	return kretprobe ? container_of(kretprobe, struct exit_site, kretprobe) : NULL;
}

/* Context: any, with preemption off. Returns whether to leave the call alone. */
static int call_entered(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct exit_site *self = site_of_call(call);
	u64 *frame = (u64 *)call->data;

	if (!self)
		return 1;
	for (unsigned int i = 0; i < ARG_REGISTERS; i++)
		frame[FRAME_REGISTERS + arch_arg_word(i)] = ((const u64 *)regs)[arch_arg_word(i)];
	for (unsigned int i = 0; i < self->stack_words; i++)
		if (!function_read_stack_arg(regs->sp, ARG_REGISTERS + i,
					     &frame_stack_args(frame)[i]))
			return 1;
	frame[FRAME_TIME] = clock_now();
	raw_cpu_write(call_was_kept, true);
	return self->entry_program && !exit_announce_call(self->entry_program, frame, regs);
}

/* Context: any, with preemption off. */
static int call_returned(struct kretprobe_instance *call, struct pt_regs *regs)
{
	const struct exit_site *self = site_of_call(call);
	u64 *frame = (u64 *)call->data;
	bool entered;

	if (!self)
		return 0;
	frame[FRAME_START_STAMP] = frame[FRAME_TIME];
	frame[FRAME_TIME] = clock_ns_since(frame[FRAME_START_STAMP]);
	frame[FRAME_RETVAL] = arch_return_word(regs, 0);
	frame[FRAME_RETVAL + 1] = arch_return_word(regs, 1);
	frame[FRAME_REGS] = (unsigned long)regs;
	entered = site_needs_idle_guard() && site_enter_idle();
	site_fire(&self->site, frame, instruction_pointer(regs));
	site_leave_idle(entered);
	return 0;
}

/*
 * Context: any, with preemption off. The kernel's count of calls that found no slot is a plain int,
 * which loses increments when CPUs race. This stands in for its handler, and counts them exactly.
 */
static int count_missed_call(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct exit_site *self = container_of(kprobe, struct exit_site, kretprobe.kp);
	int result;

	raw_cpu_write(call_was_kept, false);
	/* Pairs with the release in kretprobe_hook(). */
	result = smp_load_acquire(&self->take_slot)(kprobe, regs);
	if (!raw_cpu_read(call_was_kept))
		atomic64_inc(&self->missed);
	return result;
}

int kretprobe_hook(struct exit_site *self)
{
	struct kretprobe *kretprobe = &self->kretprobe;
	int error;

	self->site.route = TAPLINE_ROUTE_NONE;
	kretprobe->kp.addr = (kprobe_opcode_t *)self->site.key.address;
	kretprobe->entry_handler = call_entered;
	kretprobe->handler = call_returned;
	kretprobe->data_size = (FRAME_WORDS + self->stack_words) * sizeof(u64) +
			       sizeof(struct frame_record);
	kretprobe->maxactive = self->slots;
	error = kprobe_switch_hold(&self->site) ?: register_kretprobe(kretprobe);
	if (error)
		return kprobe_error(error);
	self->take_slot = kretprobe->kp.pre_handler;
	/* Whoever calls the new handler sees take_slot. */
	smp_store_release(&kretprobe->kp.pre_handler, count_missed_call);
	self->site.route = TAPLINE_ROUTE_KRETPROBE;
	return 0;
}
