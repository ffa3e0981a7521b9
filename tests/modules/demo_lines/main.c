// SPDX-License-Identifier: GPL-2.0
/* Runs known.c, and has the variables that only the kernel's headers can make. */
#include <linux/jiffies.h>
#include <linux/percpu.h>

#include "../demo.h"
#include "known.h"

static DEFINE_PER_CPU(int, demo_per_cpu);

DEMO_FUNCTION void demo_note(long value)
{
	barrier();
}

static int demo_known(const struct demo_argument *argument)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(demo_per_cpu, cpu) = 800 + cpu;
	demo_note(jiffies + this_cpu_read(demo_per_cpu) + raw_smp_processor_id());
	demo_note(known_run(argument->number)); /* [kernel] */
	return 0;
}

static const struct demo_command demo_commands[] = { { "run", demo_known }, {} };

static int __init demo_init(void)
{
	demo_note(1); /* [init] */
	return demo_control_create(demo_commands);
}

static void __exit demo_exit(void)
{
	demo_control_destroy();
}

module_init(demo_init);
module_exit(demo_exit);
MODULE_DESCRIPTION("Lines, locals and inlined functions");
MODULE_LICENSE("GPL");
