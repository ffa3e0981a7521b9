// SPDX-License-Identifier: GPL-2.0
/*
 * The ftrace_enabled sysctl would silence our trampoline and our kprobes. Worse, to register and
 * unregister either while it is off leaves a stale flag, for which ftrace later shuts itself down.
 * A permanent ops keeps the switch on, and cannot be registered while it is off.
 */
#include "compat/compat.h"
#include "source/source.h"

static struct ftrace_ops holder;
static unsigned int users;
static bool is_registered;

/* The only function of ours that ftrace knows. The holder needs one, and nothing calls this. */
static noinline void tapline_never_called(void)
{
	barrier();
}

static notrace void do_nothing(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
}

notrace int ftrace_switch_register(struct ftrace_ops *ops)
{
	int error;

	ops->flags |= FTRACE_OPS_FL_PERMANENT;
	error = register_ftrace_function(ops);
	return error == -EBUSY ? -ESHUTDOWN : error;
}

notrace int ftrace_switch_hold(void)
{
	int error = 0;

	if (!is_registered) {
		holder.func = do_nothing;
		error = ftrace_set_filter_ip(&holder, (unsigned long)tapline_never_called, 0, 1) ?:
				ftrace_switch_register(&holder);
		is_registered = !error;
	}
	if (error)
		function_clear_ops(&holder);
	else
		users++;
	/* ftrace has shut itself down. To our callers, ENODEV is a module that may yet come. */
	return error == -ENODEV ? -EOPNOTSUPP : error;
}

notrace void ftrace_switch_release(void)
{
	users--;
}

notrace void ftrace_switch_commit(void)
{
	if (users || !is_registered)
		return;
	unregister_ftrace_function(&holder);
	function_clear_ops(&holder);
	is_registered = false;
}
