/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The current task, and the names of files. The kernel's own accessors can be traced, or want locks
 * that a hit cannot take. Context: any, with preemption off, which keeps what RCU guards.
 */
#ifndef TAPLINE_COMPAT_TASK_H
#define TAPLINE_COMPAT_TASK_H

#include <linux/cgroup.h>
#include <linux/compat.h>
#include <linux/cred.h>
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/sched/task_stack.h>

#define compat_current_uid() __kuid_val(rcu_dereference_raw(current->real_cred)->uid)
#define compat_current_gid() __kgid_val(rcu_dereference_raw(current->real_cred)->gid)
/* NULL once the task has been reaped, since its parent may then go at any time. */
#define compat_current_parent() \
	(READ_ONCE(current->thread_pid) ? rcu_dereference_raw(current->real_parent) : NULL)

/* Whether the task's pointers have 32 bits, in its program or in the call that it is making. */
static __always_inline bool compat_user_is_32_bit(void)
{
#ifdef CONFIG_X86_64
	struct pt_regs *regs = task_pt_regs(current);

	/* Outside a call the number is -1, which has the bit of x32 calls too. */
	return !user_64bit_mode(regs) || in_ia32_syscall() ||
	       ((int)regs->orig_ax >= 0 && in_compat_syscall());
#else
	return is_compat_task();
#endif
}

#ifdef CONFIG_CGROUPS
static __always_inline const struct cgroup *compat_current_cgroup(void)
{
	return rcu_dereference_raw(current->cgroups)->dfl_cgrp;
}

#define compat_current_cgroup_id() (compat_current_cgroup()->kn->id)

static __always_inline bool compat_current_is_under(const struct cgroup *ancestor)
{
	const struct cgroup *own = compat_current_cgroup();

	return own->level >= ancestor->level && own->ancestors[ancestor->level] == ancestor;
}

static inline struct cgroup *compat_cgroup_get(int descriptor)
{
	return cgroup_get_from_fd(descriptor);
}

#define compat_cgroup_put cgroup_put
#else
#define compat_current_cgroup_id() 0
#define compat_current_is_under(ancestor) false
#define compat_cgroup_get(descriptor) ERR_PTR(-EOPNOTSUPP)
#define compat_cgroup_put(cgroup) ((void)0)
#endif

/* Odd during a rename. read_seqbegin() would wait for it, and the hit may be inside it. */
#define compat_rename_count() READ_ONCE(rename_lock.seqcount.seqcount.sequence)

#endif
