/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAPLINE_RETRY_H
#define TAPLINE_RETRY_H

#include <linux/sched/mm.h>

#define RETRY_TRIES_PER_MESSAGE 1000

/* To give up would leave the kernel calling freed code, so the most we can do is to say so. */
static inline void wait_for_memory(unsigned int tries, const char *function)
{
	if (tries % RETRY_TRIES_PER_MESSAGE == 0)
		pr_warn("tapline: %s() still waits for memory after %u tries\n", function, tries);
	memalloc_retry_wait(GFP_KERNEL);
}

/*
 * Repeats @call while it gives -ENOMEM, for work that must not be left half done. The kernel
 * allocates even to remove a hook, and small allocations do fail: for the OOM killer's victim.
 * Never for vmalloc() or memory that a cgroup is charged for: a dying task may never get those.
 */
#define retry_on_enomem(call)                                     \
	({                                                        \
		unsigned int retry_tries = 0;                     \
		int retry_error;                                  \
		while ((retry_error = (call)) == -ENOMEM)         \
			wait_for_memory(++retry_tries, __func__); \
		retry_error;                                      \
	})

#endif
