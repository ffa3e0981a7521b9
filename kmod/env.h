/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What run/, the ring and the statistics need from their surroundings. They build as parts of
 * ordinary programs too, for tests and fuzzers, which then supply the same names.
 */
#ifndef TAPLINE_ENV_H
#define TAPLINE_ENV_H

#ifdef __KERNEL__
#include <linux/bitops.h>
#include <linux/cpumask.h>
#include <linux/errno.h>
#include <linux/filter.h>
#include <linux/glob.h>
#include <linux/kallsyms.h>
#include <linux/list.h>
#include <linux/percpu.h>
#include <linux/pid_namespace.h>
#include <linux/preempt.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <asm/local64.h>

#include "compat/arch.h"
#include "compat/compat.h"
#include "compat/task.h"
#else
#include "kernel_shim.h"
#endif

#endif
