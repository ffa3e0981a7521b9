/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_UTIL_CPUS_H
#define TAPLINE_UTIL_CPUS_H

#include <sched.h>
#include <stdbool.h>

/* The most that any kernel can be built for. */
#define CPUS_MAX 8192

struct cpus {
	cpu_set_t set[CPUS_MAX / CPU_SETSIZE];
};

/* Adds a list such as "0,2-5". False if it is malformed. */
bool cpus_add_list(struct cpus *cpus, const char *list);

static inline bool cpus_has(const struct cpus *cpus, unsigned int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(cpus->set), cpus->set);
}

static inline unsigned int cpus_count(const struct cpus *cpus)
{
	return CPU_COUNT_S(sizeof(cpus->set), cpus->set);
}

#endif
