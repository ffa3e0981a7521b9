/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAPLINE_INSIST_H
#define TAPLINE_INSIST_H

#include <linux/sched/mm.h>

/*
 * Repeats @call while it gives -ENOMEM, for work that must not be left half done. The kernel
 * allocates even to remove a hook, and small allocations do fail: for the OOM killer's victim.
 * Never for vmalloc() or memory that a cgroup is charged for: a dying task may never get those.
 */
#define insist(call)                                       \
	({                                                 \
		int insist_error;                          \
		while ((insist_error = (call)) == -ENOMEM) \
			memalloc_retry_wait(GFP_KERNEL);   \
		insist_error;                              \
	})

#endif
