/* SPDX-License-Identifier: GPL-2.0 */
/* Each architecture's way to walk the current stack. Context: any, with preemption off. */
#ifndef TAPLINE_COMPAT_UNWIND_H
#define TAPLINE_COMPAT_UNWIND_H

#include <linux/stacktrace.h>

#include "compat/arch.h"

/* Where a walk may start. Only x86-64 lets a module choose; arm64 starts at the walk itself. */
struct stack_origin {
	unsigned long address; /* the first entry, or 0 for none */
	/* Either where the next entry lies on the stack, and the frame pointer of its code, */
	unsigned long return_slot;
	unsigned long frame_pointer;
	/* or the registers at @address. */
	const struct pt_regs *regs;
};

#if defined(CONFIG_UNWINDER_ORC) || defined(CONFIG_UNWINDER_FRAME_POINTER)

#include <asm/unwind.h>

/* The frame record of the function that has called perf_fetch_caller_regs(). */
static __always_inline unsigned long compat_perf_caller_record(const struct pt_regs *regs)
{
	return regs->sp;
}

/* @regs must last as long as @state. */
static __always_inline void unwind_start_at(struct unwind_state *state, struct pt_regs *regs,
					    const struct stack_origin *origin)
{
	if (origin->regs) {
		*regs = *origin->regs;
		/* A kprobe has moved it past the breakpoint, perhaps into the next instruction. */
		regs->ip = origin->address;
		__unwind_start(state, current, regs, (unsigned long *)regs->sp);
		return;
	}
	/* Both unwinders take address 0 for a function that has been called and has no frame. */
	regs->ip = 0;
	regs->cs = __KERNEL_CS;
	regs->sp = origin->return_slot;
	regs->bp = origin->frame_pointer;
	__unwind_start(state, current, regs, (unsigned long *)regs->sp - 1);
}

/*
 * stack_trace_save() stops at an address that is not in the kernel's text, as our generated code is
 * not. ORC guesses that such code has a frame record, and notes an error. The guess is wrong in a
 * prologue, so a second unknown address in a row ends the walk.
 */
static __always_inline unsigned int compat_stack_save(const struct stack_origin *origin,
						      unsigned long *entries, unsigned int most)
{
	struct unwind_state state;
	struct pt_regs regs;
	unsigned int count = 0;
	bool was_known = false;

	if (origin && origin->address)
		entries[count++] = origin->address;
	if (origin)
		unwind_start_at(&state, &regs, origin);
	else
		unwind_start(&state, current, NULL, NULL);
	while (!unwind_done(&state) && !arch_is_user_address(state.ip) &&
	       !(state.regs && user_mode(state.regs))) {
		if (unlikely(unwind_error(&state))) {
			bool is_known = unwind_get_return_address(&state);

			if (!is_known && !was_known)
				break;
			was_known = is_known;
		}
		entries[count++] = state.ip;
		if (count == most)
			break;
		unwind_next_frame(&state);
	}
	return count;
}

#else

static __always_inline unsigned long compat_perf_caller_record(const struct pt_regs *regs)
{
	return IS_ENABLED(CONFIG_ARM64) ? frame_pointer((struct pt_regs *)regs) : regs->sp;
}

/* These unwinders go on through generated code. */
static __always_inline unsigned int compat_stack_save(const struct stack_origin *origin,
						      unsigned long *entries, unsigned int most)
{
	return stack_trace_save(entries, most, 0);
}

#endif

#endif
