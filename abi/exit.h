/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* Which route an exit takes. The module decides by this, and a dry run foretells by it. */
#ifndef TAPLINE_ABI_EXIT_H
#define TAPLINE_ABI_EXIT_H

#include "abi/plan.h"

/* Why an exit takes a kretprobe, and not the trampoline. */
enum tapline_fallback {
	TAPLINE_FALLBACK_NONE,
	TAPLINE_FALLBACK_ASKED, /* TAPLINE_PLAN_KRETPROBE */
	TAPLINE_FALLBACK_REGISTERS, /* TAPLINE_PLAN_REGISTERS */
	TAPLINE_FALLBACK_PROTOTYPE, /* no TAPLINE_PLAN_PROTOTYPE */
	TAPLINE_FALLBACK_KERNEL, /* it has no direct calls */
	TAPLINE_FALLBACK_FUNCTION, /* one of TAPLINE_UNWRAPPABLE */
	TAPLINE_FALLBACK_BUSY, /* another direct call, or a live patch, has the function */
	TAPLINE_FALLBACK_SLEEPS, /* one of TAPLINE_ENDLESS_SLEEPS */
};

/*
 * Globs for functions that change stacks, return twice, or are left behind by a CPU that goes
 * down or a task that has been seen to exit. A call that never returned would pin the module.
 */
#define TAPLINE_UNWRAPPABLE                                                                 \
	"__switch_to", "do_task_dead", "__traceiter_sched_process_exit", "do_idle",         \
		"cpu_startup_entry", "*start_secondary", "secondary_start_kernel",          \
		"arch_cpu_idle_dead", "*play_dead*", "*cpu_die", "*cpu_suspend",            \
		"*suspend_finisher", "*suspend_lowlevel", "swsusp_arch_*", "swsusp_save",   \
		"machine_kexec", "*acpi_enter_sleep_state", "acpi_hw_*", "acpi_os_write_*", \
		"*psci*cpu_off", "__invoke_psci_fn_*"

/*
 * Globs for functions in which the kernel's own threads wait for work, are parked, or spend their
 * lives. Nobody can make such a call return, so it too would pin the module.
 */
#define TAPLINE_ENDLESS_SLEEPS                                                                   \
	"schedule", "schedule_timeout*", "schedule_hrtimeout*", "schedule_idle",                 \
		"schedule_preempt_disabled", "wait_woken", "wait_for_completion_interruptible",  \
		"ret_from_fork", "kthread", "*_kthread", "*kthread_parkme", "kthread_worker_fn", \
		"smpboot_thread_fn", "worker_thread", "rescuer_thread", "irq_thread",            \
		"irq_wait_for_interrupt", "rcu_tasks_one_gp", "nocb_*_wait", "kswapd",           \
		"kswapd_try_to_sleep", "kcompactd", "khugepaged", "kjournald2", "napi_thread*"

static inline enum tapline_fallback tapline_plan_fallback(const struct tapline_plan *plan)
{
	if (plan->flags & TAPLINE_PLAN_KRETPROBE)
		return TAPLINE_FALLBACK_ASKED;
	if (plan->flags & TAPLINE_PLAN_REGISTERS)
		return TAPLINE_FALLBACK_REGISTERS;
	if (!(plan->flags & TAPLINE_PLAN_PROTOTYPE))
		return TAPLINE_FALLBACK_PROTOTYPE;
	return TAPLINE_FALLBACK_NONE;
}

#endif
