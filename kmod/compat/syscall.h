/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs about system calls, between architectures and kernels. Context: in the call. */
#ifndef TAPLINE_COMPAT_SYSCALL_H
#define TAPLINE_COMPAT_SYSCALL_H

#include <asm/syscall.h>
#include <linux/compat.h>
#include <trace/syscall.h>

#include "compat/compat.h"
#include "compat/foreign_calls.h"

#define SYSCALL_ARGS 6

#ifdef CONFIG_X86_64

/* True for `int 0x80` in a 64-bit program too. An x32 call differs only in its number. */
static __always_inline bool arch_call_is_32_bit(void)
{
	return in_ia32_syscall();
}

/* An execve() that changes the kind of program changes the number of the call to match. */
static __always_inline bool arch_call_was_32_bit(const struct pt_regs *regs, unsigned int number)
{
	return in_ia32_syscall();
}

/* The numbers that an execve() can have at its exit, whatever it began with. */
#define ARCH_EXECVE_NUMBERS __NR_execve, 11 /* ia32 */, 520 /* x32 */

/* FOREIGN_CALL_LIMIT or more if it is no call at all. */
static __always_inline unsigned int arch_foreign_index(unsigned int number, bool is_32_bit)
{
	if (is_32_bit)
		return number < FOREIGN_X32_BASE ? number : FOREIGN_CALL_LIMIT;
	number -= __X32_SYSCALL_BIT;
	return number < FOREIGN_X32_BASE ? FOREIGN_X32_BASE + number : FOREIGN_CALL_LIMIT;
}

#else

#define AARCH32_EXECVE 11
#define AARCH32_EXECVEAT 387
#define ARCH_EXECVE_NUMBERS __NR_execve

static __always_inline bool arch_call_is_32_bit(void)
{
	return is_compat_task();
}

/*
 * After an execve(), the number is the old program's although the task is of the new one's kind.
 * The register that passes a call's number tells: execve() has cleared it.
 */
static __always_inline bool arch_call_was_32_bit(const struct pt_regs *regs, unsigned int number)
{
	if (likely(!is_compat_task()))
		return unlikely(!regs->regs[8]) &&
		       (number == AARCH32_EXECVE || number == AARCH32_EXECVEAT);
	return regs->regs[7] || (number != __NR_execve && number != __NR_execveat);
}

static __always_inline unsigned int arch_foreign_index(unsigned int number, bool is_32_bit)
{
	return is_32_bit ? number : FOREIGN_CALL_LIMIT;
}

#endif

/* Newer kernels add to an event what some of the call's arguments point to. */
#if defined(HAVE_SYSCALL_USER_MASK) && defined(CONFIG_TRACE_SYSCALL_BUF_SIZE_DEFAULT)
#define SYSCALL_USER_ARGS 3
#define SYSCALL_USER_BYTES CONFIG_TRACE_SYSCALL_BUF_SIZE_DEFAULT

/* A bit for each such argument. */
static inline unsigned long compat_syscall_user_args(const struct syscall_metadata *call)
{
	return (unsigned short)call->user_mask;
}

/* The argument that says how many bytes there are, or -1 if they are strings. */
static inline int compat_syscall_size_arg(const struct syscall_metadata *call)
{
	return call->user_arg_size;
}
#else
#define SYSCALL_USER_ARGS 0
#define SYSCALL_USER_BYTES 0

static inline unsigned long compat_syscall_user_args(const struct syscall_metadata *call)
{
	return 0;
}

static inline int compat_syscall_size_arg(const struct syscall_metadata *call)
{
	return -1;
}
#endif

/* The flags of a struct trace_entry in a task with interrupts on. The kernel's is not exported. */
static inline u8 compat_task_trace_flags(void)
{
	u8 flags = tif_need_resched() ? TRACE_FLAG_NEED_RESCHED : 0;

#ifdef CONFIG_ARCH_HAS_PREEMPT_LAZY
	if (test_thread_flag(TIF_NEED_RESCHED_LAZY))
		flags |= TRACE_FLAG_NEED_RESCHED_LAZY;
#endif
	return flags | (test_preempt_need_resched() ? TRACE_FLAG_PREEMPT_RESCHED : 0);
}

#endif
