/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for each CPU. A machine may have room for hundreds that will never come, so it is made for
 * those that are present, and for any other just before that comes online.
 */
#ifndef TAPLINE_CONTROL_CPUS_H
#define TAPLINE_CONTROL_CPUS_H

#include "env.h"

struct cpu_client {
	/*
	 * May sleep, and may be called again for a CPU that it has served. It never runs beside
	 * another holder of cpus_read_lock() once the client is added. A failure keeps the CPU offline.
	 */
	int (*prepare)(struct cpu_client *client, unsigned int cpu);
	struct hlist_node node;
};

/* Prepares the CPUs that are present. Remove the client after a failure too. */
int cpu_client_add(struct cpu_client *client);
/* Also for a zeroed one that was never added. */
void cpu_client_remove(struct cpu_client *client);

int cpus_init(void);
void cpus_exit(void);

#endif
