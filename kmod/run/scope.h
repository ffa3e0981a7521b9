/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks and CPUs an owner wants, and how it numbers tasks. */
#ifndef TAPLINE_RUN_SCOPE_H
#define TAPLINE_RUN_SCOPE_H

#include "run/program.h"

/* All zero means everything, numbered as in the first namespace. It never changes once in use. */
struct scope {
	bool narrowed; /* one of the next four is set */
	const struct signal_struct *process;
	unsigned long *family; /* a bit for each process id; replaces @process */
	struct cpumask *cpus;
	struct cgroup *cgroup;
	struct pid_namespace *namespace;
	bool follows; /* a new process is of the family if its parent is */
	const struct scope *owners; /* in a copy that lets more hits in: the original */

	/* The references that keep a signal_struct's address from being reused. */
	struct task_struct *own_task;
	struct task_struct *process_task;
};

/* Context: any, with preemption off. Without a cgroup, a task on a CPU always gets one answer. */
static __always_inline bool scope_covers_current(const struct scope *scope)
{
	if (likely(!scope->narrowed))
		return true;
	if (scope->cpus && !cpumask_test_cpu(raw_smp_processor_id(), scope->cpus))
		return false;
	if (scope->cgroup && !compat_current_is_under(scope->cgroup))
		return false;
	if (scope->family)
		return test_bit(current->tgid, scope->family);
	return !scope->process || current->signal == scope->process;
}

/* Context: any, with preemption off. */
static __always_inline bool program_wants_current(const struct program *program)
{
	if (unlikely(current->signal == program->own_process) && in_task())
		return false;
	return scope_covers_current(program->scope);
}

/* Before it is armed. Lets hits come from any task and CPU, through a copy of its scope. */
static inline void program_open_scope(struct program *program, struct scope *copy)
{
	*copy = *program->scope;
	copy->owners = copy->narrowed ? program->scope : NULL;
	copy->narrowed = false;
	program->scope = copy;
}

/* The kernel's own helpers for this can be traced. A task outside the namespace is 0, as there. */
static __always_inline u32 scope_number(const struct scope *scope, const struct pid *pid)
{
	unsigned int level = scope->namespace->level;

	if (!pid || pid->level < level || pid->numbers[level].ns != scope->namespace)
		return 0;
	return pid->numbers[level].nr;
}

static __always_inline u32 scope_pid_of(const struct scope *scope, const struct task_struct *task)
{
	if (likely(!scope->namespace))
		return task->tgid;
	return scope_number(scope, READ_ONCE(task->signal->pids[PIDTYPE_TGID]));
}

static __always_inline u32 scope_pid(const struct scope *scope)
{
	return scope_pid_of(scope, current);
}

static __always_inline u32 scope_tid(const struct scope *scope)
{
	if (likely(!scope->namespace))
		return current->pid;
	return scope_number(scope, READ_ONCE(current->thread_pid));
}

#endif
