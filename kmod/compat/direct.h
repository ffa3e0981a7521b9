/* SPDX-License-Identifier: GPL-2.0 */
/* ftrace's direct calls, and the other users of return addresses, as each kernel has them. */
#ifndef TAPLINE_COMPAT_DIRECT_H
#define TAPLINE_COMPAT_DIRECT_H

#include <linux/kprobes.h>
#include <linux/sched.h>
#ifdef CONFIG_ARM64
#include <asm/pointer_auth.h>
#endif

#include "compat/compat.h"

#if defined(CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS) && \
	(defined(HAVE_DIRECT_MULTI) || defined(HAVE_DIRECT_OPS))

#define KERNEL_HAS_DIRECT_CALLS true

static inline int compat_register_direct(struct ftrace_ops *ops, unsigned long trampoline)
{
#ifdef HAVE_DIRECT_MULTI
	return register_ftrace_direct_multi(ops, trampoline);
#else
	return register_ftrace_direct(ops, trampoline);
#endif
}

static inline void compat_unregister_direct(struct ftrace_ops *ops, unsigned long trampoline)
{
#ifdef HAVE_DIRECT_MULTI
	unregister_ftrace_direct_multi(ops, trampoline);
#else
	unregister_ftrace_direct(ops, trampoline, false);
#endif
}

static __always_inline void compat_set_direct_caller(struct ftrace_regs *regs,
						     unsigned long trampoline)
{
#ifdef HAVE_DIRECT_CALLER_PT_REGS
	arch_ftrace_set_direct_caller((struct pt_regs *)regs, trampoline);
#else
	arch_ftrace_set_direct_caller(regs, trampoline);
#endif
}

#else

#define KERNEL_HAS_DIRECT_CALLS false

static inline int compat_register_direct(struct ftrace_ops *ops, unsigned long trampoline)
{
	return -EOPNOTSUPP;
}

static inline void compat_unregister_direct(struct ftrace_ops *ops, unsigned long trampoline)
{
}

static inline void compat_set_direct_caller(struct ftrace_regs *regs, unsigned long trampoline)
{
}

#endif

/* A saved return address, less its signature. Older kernels have no trampoline to save one. */
static __always_inline unsigned long compat_plain_address(unsigned long address)
{
#ifdef ptrauth_strip_kernel_insn_pac
	return ptrauth_strip_kernel_insn_pac(address);
#else
	return address;
#endif
}

static inline struct kretprobe *compat_kretprobe_of(struct kretprobe_instance *call)
{
#ifdef CONFIG_KRETPROBES
	return get_kretprobe(call);
#else
	return NULL;
#endif
}

/* Where the call that began with these pointers would return but for its kretprobes, or 0. */
static inline unsigned long compat_kretprobe_return(unsigned long sp, unsigned long fp)
{
	unsigned long address = 0;
#if defined(CONFIG_RETHOOK)
	struct rethook_node *call;

	llist_for_each_entry(call, current->rethooks.first, llist) {
		if (call->frame != (IS_ENABLED(CONFIG_ARM64) ? fp : sp))
			break;
		address = call->ret_addr;
	}
#elif defined(CONFIG_KRETPROBES)
	struct kretprobe_instance *call;

	llist_for_each_entry(call, current->kretprobe_instances.first, llist) {
		if ((unsigned long)call->fp != (IS_ENABLED(CONFIG_ARM64) ? fp : sp))
			break;
		address = (unsigned long)call->ret_addr;
	}
#endif
	return address;
}

/* Whether the graph tracer or a kretprobe has replaced some return address of this task. */
static __always_inline bool compat_returns_are_diverted(void)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	if (current->ret_stack && current->curr_ret_depth >= 0)
		return true;
#endif
#ifdef CONFIG_RETHOOK
	if (current->rethooks.first)
		return true;
#endif
#ifdef CONFIG_KRETPROBES
	if (current->kretprobe_instances.first)
		return true;
#endif
	return false;
}

#endif
