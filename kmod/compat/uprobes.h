/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's uprobes, whose interface changed in 6.12 and again in 6.13, and a task's registers. */
#ifndef TAPLINE_COMPAT_UPROBES_H
#define TAPLINE_COMPAT_UPROBES_H

#include <linux/sched.h>
#include <linux/uprobes.h>

#include "compat/compat.h"

#ifdef HAVE_UPROBE_SESSIONS
#define UPROBE_HANDLER_PARAMETERS struct pt_regs *regs, __u64 *cookie
#else
#define UPROBE_HANDLER_PARAMETERS struct pt_regs *regs
#endif

#ifdef HAVE_UPROBE_FILTER_CTX
#define UPROBE_FILTER_PARAMETERS enum uprobe_filter_ctx context, struct mm_struct *mm
#else
#define UPROBE_FILTER_PARAMETERS struct mm_struct *mm
#endif

/* The caller keeps @inode, and its mount, until it has unregistered. */
struct compat_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset;
	struct uprobe *handle;
};

/* After a failure, no handler is running. */
static inline int compat_uprobe_register(struct compat_uprobe *self, loff_t semaphore)
{
#ifdef HAVE_UPROBE_HANDLES
	self->handle = uprobe_register(self->inode, self->offset, semaphore, &self->consumer);
	return PTR_ERR_OR_ZERO(self->handle);
#else
	return uprobe_register_refctr(self->inode, self->offset, semaphore, &self->consumer);
#endif
}

/* The filter is not called afterwards, but handlers may run until compat_uprobes_wait(). */
static inline void compat_uprobe_unregister(struct compat_uprobe *self)
{
#ifdef HAVE_UPROBE_HANDLES
	uprobe_unregister_nosync(self->handle, &self->consumer);
#else
	uprobe_unregister(self->inode, self->offset, &self->consumer);
#endif
}

static inline void compat_uprobes_wait(void)
{
#ifdef HAVE_UPROBE_HANDLES
	uprobe_unregister_sync();
#endif
}

/* A call whose return address the kernel has replaced with that of its trampoline. */
struct diverted_return {
	u64 stack_pointer; /* on entry */
	u64 address;
	u64 next; /* the call around it, or 0 */
};

#ifdef CONFIG_UPROBES

/* Whether the kernel will leave out the return of a call that the task is making now. */
static __always_inline bool compat_uprobes_are_too_deep(void)
{
	return current->utask && current->utask->depth >= MAX_URETPROBE_DEPTH;
}

/*
 * The kernel frees these before it unlinks them, and a hit can come in between. So @read, which is
 * memory_read_word(), must survive any address.
 */
#define compat_first_diverted_return(first, read) \
	(current->utask && read(first, (u64)&current->utask->return_instances, sizeof(u64), false))
#define DIVERTED_MEMBER(at, member) ((at) + offsetof(struct return_instance, member))
#define compat_read_diverted_return(to, at, read)                                         \
	(read(&(to)->stack_pointer, DIVERTED_MEMBER(at, stack), sizeof(u64), false) &&    \
	 read(&(to)->address, DIVERTED_MEMBER(at, orig_ret_vaddr), sizeof(u64), false) && \
	 read(&(to)->next, DIVERTED_MEMBER(at, next), sizeof(u64), false))

#else

#define compat_uprobes_are_too_deep() false
#define compat_first_diverted_return(first, read) false
#define compat_read_diverted_return(to, at, read) false

#endif

#ifdef CONFIG_X86_64
#define USER_IP_WORD REGISTER_WORD(ip)
#define compat_user_code_address(address) (address)
#define compat_regs_are_64_bit(regs) user_64bit_mode(regs)
#else
#define USER_IP_WORD REGISTER_WORD(pc)
/* The bits above the address may hold a signature. */
#define compat_user_code_address(address) ((address) & (TASK_SIZE_64 - 1))
#define compat_regs_are_64_bit(regs) (!compat_user_mode(regs))
#endif

#endif
