// SPDX-License-Identifier: GPL-2.0
#include "run/hit.h"

DEFINE_PER_CPU(struct hit_state, hit_state);

/* Not vmalloc: checking a user copy into that takes a lock on some kernels. */
int hit_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		char *scratch = kzalloc_node((size_t)TAPLINE_LEVELS * HIT_SCRATCH_SIZE, GFP_KERNEL,
					     cpu_to_node(cpu));

		if (!scratch) {
			hit_exit();
			return -ENOMEM;
		}
		per_cpu(hit_state, cpu).scratch = scratch;
	}
	return 0;
}

void hit_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		kfree(per_cpu(hit_state, cpu).scratch);
		per_cpu(hit_state, cpu).scratch = NULL;
	}
}
