/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between kernels. Kbuild defines HAVE_NAME if probes/name.c compiles. */
#ifndef TAPLINE_COMPAT_COMPAT_H
#define TAPLINE_COMPAT_COMPAT_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/timekeeping.h>
#include <linux/tracepoint-defs.h>

#include "features.h"

/* A callback of the wrong type traps on these kernels, and our callbacks are generic. */
#define KERNEL_CHECKS_CALL_TYPES (IS_ENABLED(CONFIG_CFI) || IS_ENABLED(CONFIG_CFI_CLANG))

/* The thread_struct comes last, and may be allocated shorter than it is declared. */
#define TASK_READABLE_SIZE offsetof(struct task_struct, thread)

#ifndef CONFIG_SMP
#define per_cpu_offset(cpu) 0
#endif

/* Tracepoints have called probes preemptibly only since they gained this member. */
#ifdef HAVE_TRACEPOINT_EXT
#define PROBES_ARE_PREEMPTIBLE true
#else
#define PROBES_ARE_PREEMPTIBLE false
#endif

/* What an ftrace_ops must ask for to see the arguments. */
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define FTRACE_OPS_WITH_ARGUMENTS 0
#else
#define FTRACE_OPS_WITH_ARGUMENTS FTRACE_OPS_FL_SAVE_REGS
#endif

/*
 * Before 6.11, an open format file reads its event even after that was removed. No header shows the
 * fix, but each stable series got it before the member that this probe looks for.
 */
#ifdef HAVE_FIELD_NEEDS_TEST
#define FORMAT_FILES_OUTLIVE_EVENTS false
#else
#define FORMAT_FILES_OUTLIVE_EVENTS true
#endif

/* The flag of the kernel's own `f` and `t` events. */
#ifdef HAVE_FPROBE_EVENTS
#define EVENT_FLAG_FPROBE TRACE_EVENT_FL_FPROBE
#else
#define EVENT_FLAG_FPROBE 0
#endif

/* Since 6.5, each has an empty function of its prototype. */
#ifdef HAVE_PROBESTUB
#define TRACEPOINTS_HAVE_STUBS true
#else
#define TRACEPOINTS_HAVE_STUBS false
#endif

/* The parameters of a probe of sched_process_exit. */
#ifdef HAVE_EXIT_GROUP_DEAD
#define TASK_EXIT_PARAMETERS void *data, struct task_struct *task, bool group_dead
#else
#define TASK_EXIT_PARAMETERS void *data, struct task_struct *task
#endif

/* A function that is named after the tracepoint. */
static __always_inline unsigned long compat_tracepoint_stub(const struct tracepoint *tracepoint)
{
#ifdef HAVE_PROBESTUB
	return (unsigned long)tracepoint->probestub;
#else
	return (unsigned long)tracepoint->iterator;
#endif
}

static inline const void *compat_module_rodata(const struct module *module, size_t *size)
{
#ifdef HAVE_MODULE_MEMORY
	*size = module->mem[MOD_RODATA].size;
	return module->mem[MOD_RODATA].base;
#else
	*size = module->core_layout.ro_size - module->core_layout.text_size;
	return module->core_layout.base + module->core_layout.text_size;
#endif
}

static inline void compat_change_vm_flags(struct vm_area_struct *vma, vm_flags_t set,
					  vm_flags_t clear)
{
#ifdef HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

/* A reading of the clock source that the kernel keeps time by. */
static inline u64 compat_clocksource_cycles(void)
{
	struct system_time_snapshot snapshot = {};

#ifdef HAVE_SNAPSHOT_ID
	ktime_get_snapshot_id(CLOCK_MONOTONIC, &snapshot);
#else
	ktime_get_snapshot(&snapshot);
#endif
	return snapshot.cycles;
}

#endif
