/* SPDX-License-Identifier: GPL-2.0 */
/* What the fixtures use and the oldest guest lacks. */
#ifndef DEMO_LINUX_5_10_H
#define DEMO_LINUX_5_10_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 11, 0)
#include <linux/ftrace.h>

#define pde_data PDE_DATA
#define ftrace_regs pt_regs
#define __nocfi

#define IRQ_WORK_INIT_HARD(handler) ((struct irq_work){ .func = (handler) })
#define irq_work_is_busy(work) (atomic_read(&(work)->flags) & IRQ_WORK_BUSY)
#define INIT_CSD(csd, handler, data) \
	(*(csd) = (call_single_data_t){ .func = (handler), .info = (data) })

/* Such a field is an ordinary string there. */
#define __rel_string __string
#define __get_rel_str __get_str

/* Only the tests of tapline.ko claim a function. */
#define ftrace_free_filter(ops) ((void)(ops))
#define register_ftrace_direct_multi(ops, address) ((void)(address), -EOPNOTSUPP)
#define unregister_ftrace_direct_multi(ops, address) ((void)0)
#endif

#endif
