// SPDX-License-Identifier: GPL-2.0
/* Sets scopes up, and keeps track of a process's descendants. */
#include <linux/pid.h>
#include <linux/sched/task.h>

#include "control/control.h"
#include "source/source.h"

/*
 * Context: the parent, before the child first runs. Every new process sets or clears its bit, so
 * an id that is reused needs no hook at exit.
 */
static void process_forked(void *family, struct task_struct *parent, struct task_struct *child)
{
	bool member = test_bit(parent->tgid, family);

	if (child->tgid != parent->tgid && member != test_bit(child->tgid, family))
		assign_bit(child->tgid, family, member);
}

static struct tracepoint *fork_tracepoint(void)
{
	return tracepoint_find(NULL, "sched_process_fork");
}

static int follow_descendants(struct scope *scope)
{
	struct tracepoint *forks = fork_tracepoint();
	unsigned long *family;
	int error;

	if (!forks)
		return -EOPNOTSUPP;
	family = kvzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long), GFP_KERNEL);
	if (!family)
		return -ENOMEM;
	set_bit(scope->process_task->tgid, family);
	error = tracepoint_probe_register(forks, process_forked, family);
	if (error)
		kvfree(family);
	else
		scope->family = family;
	return error;
}

static int choose_process(struct scope *scope, pid_t number)
{
	struct pid *pid = find_get_pid(number);

	scope->process_task = get_pid_task(pid, PIDTYPE_PID);
	put_pid(pid);
	if (!scope->process_task)
		return -ESRCH;
	scope->process = scope->process_task->signal;
	return 0;
}

static int choose_cpus(struct scope *scope, const struct tapline_setup *setup)
{
	scope->cpus = kzalloc(cpumask_size(), GFP_KERNEL);
	if (!scope->cpus)
		return -ENOMEM;
	if (copy_from_user(scope->cpus, u64_to_user_ptr(setup->cpus),
			   min_t(size_t, setup->cpus_size, cpumask_size())))
		return -EFAULT;
	return cpumask_and(scope->cpus, scope->cpus, cpu_possible_mask) ? 0 : -EINVAL;
}

int scope_setup(struct scope *scope, const struct tapline_setup *setup)
{
	struct pid_namespace *namespace = task_active_pid_ns(current);
	bool follow = setup->flags & TAPLINE_SETUP_FOLLOW;
	int error = 0;

	if (setup->flags & ~TAPLINE_SETUP_FLAGS || setup->reserved || (follow && !setup->pid))
		return -EINVAL;
	if (setup->cpus)
		error = choose_cpus(scope, setup);
	if (!error && setup->pid)
		error = choose_process(scope, setup->pid);
	if (!error && follow)
		error = follow_descendants(scope);
	if (error) {
		scope_clear(scope);
		return error;
	}
	scope->narrowed = setup->cpus || setup->pid;
	if (namespace != &init_pid_ns)
		scope->namespace = get_pid_ns(namespace);
	if (!(setup->flags & TAPLINE_SETUP_SELF))
		scope->own_task = get_task_struct(current);
	return 0;
}

void scope_clear(struct scope *scope)
{
	if (scope->family) {
		tracepoint_probe_unregister(fork_tracepoint(), process_forked, scope->family);
		tracepoint_synchronize_unregister();
		kvfree(scope->family);
	}
	if (scope->own_task)
		put_task_struct(scope->own_task);
	if (scope->process_task)
		put_task_struct(scope->process_task);
	if (scope->namespace)
		put_pid_ns(scope->namespace);
	kfree(scope->cpus);
	*scope = (struct scope){};
}
