// SPDX-License-Identifier: GPL-2.0
/*
 * Probes for kernels that check the types of calls (kCFI, FineIBT), where a tracepoint can call
 * only a function with its very prototype. Each tracepoint comes with an empty one, its stub. We
 * register that, and hook it through ftrace.
 *
 * The kernel's own `t` events do the same, and would see each hit twice if the stub were registered
 * twice. So we register it with their data, NULL, and whoever comes second is refused.
 */
#include <linux/rculist.h>

#include "compat/compat.h"
#include "control/control.h"
#include "retry.h"
#include "source/address_table.h"
#include "source/source.h"

struct stub {
	struct address_node hook;
	struct tracepoint *tracepoint;
	struct list_head probes;
	struct rcu_head rcu;
};

static struct address_table stubs __read_mostly;
static struct ftrace_ops stub_ops;
static unsigned int stub_count;

/* Context: any that RCU is watching, as for every probe of a tracepoint. */
static void stub_called(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			struct ftrace_regs *regs)
{
	u64 frame[TRACEPOINT_FRAME_WORDS];
	struct address_node *node;
	struct stub_probe *probe;

	for (unsigned int i = 1; i < ARG_REGISTERS; i++)
		frame[i] = ((const u64 *)regs)[arch_arg_word(i)];
	frame[TRACEPOINT_STACK_ARGS] = arch_ftrace_stack_pointer(regs) + STACK_ARGS_OFFSET;
	frame[TRACEPOINT_FRAME_POINTER] = arch_ftrace_frame_pointer(regs);
	preempt_disable_notrace();
	if (likely(address_table_find(&stubs, address, &node)))
		list_for_each_entry_lockless(probe, &container_of(node, struct stub, hook)->probes,
					     node)
			probe->fire(probe, frame, caller);
	preempt_enable_notrace();
}

int stub_locate(const struct tracepoint *tracepoint, unsigned long *hook)
{
	if (!TRACEPOINTS_HAVE_STUBS)
		return -EOPNOTSUPP;
	return function_find_hook(compat_tracepoint_stub(tracepoint), hook);
}

static int hook_stub(unsigned long hook)
{
	int error = ftrace_set_filter_ip(&stub_ops, hook, 0, 0);

	if (!error && !stub_count) {
		stub_ops.func = stub_called;
		stub_ops.flags |= FTRACE_OPS_WITH_ARGUMENTS;
		error = ftrace_switch_register(&stub_ops);
	}
	stub_count += !error;
	if (!stub_count)
		function_clear_ops(&stub_ops);
	return error;
}

static void unhook_stub(unsigned long hook)
{
	if (--stub_count) {
		retry_on_enomem(ftrace_set_filter_ip(&stub_ops, hook, 1, 0));
		return;
	}
	/* An ops with an empty filter would trace every function. */
	unregister_ftrace_function(&stub_ops);
	function_clear_ops(&stub_ops);
}

static void *function_of(const struct stub *stub)
{
	return (void *)compat_tracepoint_stub(stub->tracepoint);
}

static struct stub *create_stub(struct tracepoint *tracepoint, unsigned long hook)
{
	struct stub *stub = kzalloc(sizeof(*stub), GFP_KERNEL);
	int error;

	if (!stub)
		return ERR_PTR(-ENOMEM);
	stub->hook.address = hook;
	stub->tracepoint = tracepoint;
	INIT_LIST_HEAD(&stub->probes);
	error = hook_stub(hook);
	if (error)
		goto free_stub;
	/* Last of all probes, as the count of an event's hits must come after perf's. */
	error = tracepoint_probe_register_prio_may_exist(tracepoint, function_of(stub), NULL,
							 INT_MIN);
	if (error)
		goto unhook;
	address_table_add(&stubs, &stub->hook);
	return stub;

unhook:
	unhook_stub(hook);
free_stub:
	kfree(stub);
	return ERR_PTR(error == -EEXIST ? -EADDRINUSE : error);
}

int stub_probe_register(struct tracepoint *tracepoint, struct stub_probe *probe)
{
	struct address_node *node;
	unsigned long hook;
	int error = stub_locate(tracepoint, &hook);

	lockdep_assert_held(&control_lock);
	if (error)
		return error;
	if (!stub_count)
		address_table_init(&stubs);
	probe->stub = address_table_find(&stubs, hook, &node) ?
			      container_of(node, struct stub, hook) :
			      create_stub(tracepoint, hook);
	if (IS_ERR(probe->stub))
		return PTR_ERR(probe->stub);
	list_add_tail_rcu(&probe->node, &probe->stub->probes);
	return 0;
}

void stub_probe_unregister(struct stub_probe *probe)
{
	struct stub *stub = probe->stub;

	lockdep_assert_held(&control_lock);
	list_del_rcu(&probe->node);
	if (!list_empty(&stub->probes))
		return;
	tracepoint_probe_unregister(stub->tracepoint, function_of(stub), NULL);
	unhook_stub(stub->hook.address);
	address_table_remove(&stubs, &stub->hook);
	kfree_rcu(stub, rcu);
}
