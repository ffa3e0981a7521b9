// SPDX-License-Identifier: GPL-2.0
/* Holds functions in the ways that eBPF and live patches do. */
#include <linux/ftrace.h>
#include <linux/version.h>

#include "exits.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
#define register_direct register_ftrace_direct_multi
#define unregister_direct unregister_ftrace_direct_multi
#else
#define register_direct register_ftrace_direct
#define unregister_direct(ops, address) unregister_ftrace_direct(ops, address, false)
#endif

static struct ftrace_ops claim, patch;

/* A trampoline that does nothing. */
#ifdef CONFIG_ARM64
void demo_trampoline(void);
asm(".pushsection .text\n"
    "demo_trampoline: hint #34; mov x10, x30; mov x30, x9; ret x10\n"
    ".popsection");
#else
static notrace void demo_trampoline(void)
{
}
#endif

static notrace void change_nothing(unsigned long address, unsigned long caller,
				   struct ftrace_ops *ops, struct ftrace_regs *regs)
{
}

DEMO_FUNCTION long demo_claimed(long n)
{
	return n + 1;
}

DEMO_FUNCTION long demo_patched(long n)
{
	return n + 2;
}

DEMO_FUNCTION long demo_unclaimed(long n)
{
	return n + 3;
}

static void clear(struct ftrace_ops *ops)
{
	ftrace_free_filter(ops);
	/* One that was refused may have been on the kernel's list for a moment. */
	synchronize_rcu();
	memset(ops, 0, sizeof(*ops));
}

int demo_run_claim(const struct demo_argument *argument)
{
	int error = ftrace_set_filter_ip(&claim, (unsigned long)demo_claimed, 0, 1);

	error = error ?: register_direct(&claim, (unsigned long)demo_trampoline);
	if (error)
		clear(&claim);
	return error;
}

int demo_run_patch(const struct demo_argument *argument)
{
	int error = ftrace_set_filter_ip(&patch, (unsigned long)demo_patched, 0, 1);

	patch.func = change_nothing;
	patch.flags |= FTRACE_OPS_FL_IPMODIFY;
	error = error ?: register_ftrace_function(&patch);
	if (error)
		clear(&patch);
	return error;
}

int demo_run_release(const struct demo_argument *argument)
{
	if (claim.flags & FTRACE_OPS_FL_ENABLED)
		unregister_direct(&claim, (unsigned long)demo_trampoline);
	if (patch.flags & FTRACE_OPS_FL_ENABLED)
		unregister_ftrace_function(&patch);
	clear(&claim);
	clear(&patch);
	return 0;
}

int demo_run_rivals(const struct demo_argument *argument)
{
	return demo_claimed(10) + demo_patched(20) + demo_unclaimed(30) == 66 ? 0 : -EIO;
}
