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
static void process_forked(void *data, struct task_struct *parent, struct task_struct *child)
{
	const struct scope *scope = data;
	bool member = scope->follows && test_bit(parent->tgid, scope->family);

	if (child->tgid != parent->tgid && member != test_bit(child->tgid, scope->family))
		assign_bit(child->tgid, scope->family, member);
}

static struct tracepoint *fork_tracepoint(void)
{
	return tracepoint_find(NULL, "sched_process_fork");
}

static int create_family(struct scope *scope)
{
	struct tracepoint *forks = fork_tracepoint();
	int error;

	if (!forks)
		return -EOPNOTSUPP;
	scope->family = kvzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long), GFP_KERNEL);
	if (!scope->family)
		return -ENOMEM;
	error = tracepoint_probe_register(forks, process_forked, scope);
	if (error) {
		kvfree(scope->family);
		scope->family = NULL;
	}
	return error;
}

static int choose_process(struct scope *scope, pid_t number)
{
	struct pid *pid = find_get_pid(number);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);

	if (task && scope->family) {
		set_bit(task->tgid, scope->family);
		put_task_struct(task);
	} else if (task) {
		scope->process_task = task;
		scope->process = task->signal;
	}
	put_pid(pid);
	return task ? 0 : -ESRCH;
}

static int choose_processes(struct scope *scope, const struct tapline_setup *setup)
{
	const u32 __user *numbers = u64_to_user_ptr(setup->pids);
	int error = scope->follows || setup->pid_count > 1 ? create_family(scope) : 0;

	for (u32 i = 0, number; !error && i < setup->pid_count; i++)
		error = get_user(number, numbers + i) ?: choose_process(scope, number);
	return error;
}

static int choose_cgroup(struct scope *scope, int descriptor)
{
	struct cgroup *cgroup = compat_cgroup_get(descriptor);

	if (!IS_ERR(cgroup))
		scope->cgroup = cgroup;
	return PTR_ERR_OR_ZERO(cgroup);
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

	if (setup->flags & ~TAPLINE_SETUP_FLAGS || setup->pid_count > TAPLINE_MAX_PIDS ||
	    (follow && !setup->pid_count))
		return -EINVAL;
	scope->follows = follow;
	if (setup->cpus)
		error = choose_cpus(scope, setup);
	if (!error)
		error = choose_processes(scope, setup);
	if (!error && setup->flags & TAPLINE_SETUP_CGROUP)
		error = choose_cgroup(scope, setup->cgroup);
	if (error) {
		scope_clear(scope);
		return error;
	}
	scope->narrowed = setup->cpus || setup->pid_count || scope->cgroup;
	if (namespace != &init_pid_ns)
		scope->namespace = get_pid_ns(namespace);
	if (!(setup->flags & TAPLINE_SETUP_SELF))
		scope->own_task = get_task_struct(current);
	return 0;
}

void scope_clear(struct scope *scope)
{
	if (scope->family) {
		tracepoint_probe_unregister(fork_tracepoint(), process_forked, scope);
		tracepoint_synchronize_unregister();
		kvfree(scope->family);
	}
	if (scope->own_task)
		put_task_struct(scope->own_task);
	if (scope->process_task)
		put_task_struct(scope->process_task);
	if (scope->namespace)
		put_pid_ns(scope->namespace);
	if (scope->cgroup)
		compat_cgroup_put(scope->cgroup);
	kfree(scope->cpus);
	*scope = (struct scope){};
}
