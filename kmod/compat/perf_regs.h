/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf takes a sample's address and its call chain from registers. These change the ones that
 * perf_fetch_caller_regs() gave, to leave out the frames between the probed code and the sample.
 * Context: a hit.
 */
#ifndef TAPLINE_COMPAT_PERF_REGS_H
#define TAPLINE_COMPAT_PERF_REGS_H

#include <linux/ptrace.h>

#include "compat/arch.h"
#include "compat/direct.h"

#ifdef CONFIG_ARM64

/* The chain goes on with the last return address that was saved below @limit. */
static inline void perf_regs_skip_frames(struct pt_regs *regs, unsigned long limit)
{
	const unsigned long *record = (const unsigned long *)regs->regs[29];

	while (record[0] > (unsigned long)record && record[0] < limit)
		record = (const unsigned long *)record[0];
	regs->regs[29] = (unsigned long)record;
}

/* The hook has made a frame record for the function, which was entered with @sp and @fp. */
static inline void perf_regs_enter_function(struct pt_regs *regs, unsigned long sp,
					    unsigned long fp, unsigned long spare[2])
{
	perf_regs_skip_frames(regs, sp);
}

#else

/* The chain starts with the first return address that lies at @limit or above. */
static inline void perf_regs_skip_frames(struct pt_regs *regs, unsigned long limit)
{
	/* With frame pointers the kernel compares the record, which starts a word lower. */
	regs->sp = IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) ? limit - sizeof(long) : limit;
}

/*
 * The function has no frame yet, and only registers that pass for real ones put it in the chain.
 * Frame pointers would then pass over its caller, so @spare, on the stack, becomes its frame.
 */
static inline void perf_regs_enter_function(struct pt_regs *regs, unsigned long sp,
					    unsigned long fp, unsigned long spare[2])
{
	regs->sp = sp;
	regs->bp = fp;
	regs->flags = X86_EFLAGS_FIXED;
	if (!IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER))
		return;
	spare[0] = regs->bp;
	spare[1] = compat_kretprobe_return(regs->sp, regs->bp) ?: arch_return_address(regs);
	regs->sp = (unsigned long)spare;
	regs->bp = (unsigned long)spare;
}

#endif

#endif
