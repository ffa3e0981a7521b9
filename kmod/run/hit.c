// SPDX-License-Identifier: GPL-2.0
#include "run/hit.h"

DEFINE_PER_CPU(struct hit_state, hit_state);

/* Not vmalloc: checking a user copy into that takes a lock on some kernels. */
int hit_prepare_cpu(unsigned int cpu)
{
	struct workspace *workspace;

	if (per_cpu(hit_state, cpu).workspace)
		return 0;
	workspace = kzalloc_node(sizeof(*workspace), GFP_KERNEL, cpu_to_node(cpu));
	if (!workspace)
		return -ENOMEM;
	workspace->per_cpu_offset = per_cpu_offset(cpu);
	per_cpu(hit_state, cpu).workspace = workspace;
	return 0;
}

void hit_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		kfree(per_cpu(hit_state, cpu).workspace);
		per_cpu(hit_state, cpu).workspace = NULL;
	}
}
