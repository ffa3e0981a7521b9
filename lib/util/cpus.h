/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets of CPUs, and the kernel's way of listing them. */
#ifndef TAPLINE_UTIL_CPUS_H
#define TAPLINE_UTIL_CPUS_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

/* The most that any kernel can be built for. */
#define CPUS_MAX 8192

#define CPU_DIRECTORY "/sys/devices/system/cpu/"

struct cpus {
	cpu_set_t set[CPUS_MAX / CPU_SETSIZE];
};

/*
 * Adds the CPUs of a list such as "0,2-5", "4-N", "all" or "0-15:1/2", which is the first one of
 * every two. "N" and "all" end at @last_cpu. False if the list is malformed.
 */
bool cpus_parse(struct cpus *cpus, const char *list, size_t length, unsigned int last_cpu);
/* The same for a whole string, where the machine's last CPU is unknown or does not matter. */
bool cpus_add_list(struct cpus *cpus, const char *list);
/* Adds those that isolcpus= or nohz_full= names. */
void cpus_add_isolated(struct cpus *cpus);

static inline bool cpus_has(const struct cpus *cpus, unsigned int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(cpus->set), cpus->set);
}

static inline unsigned int cpus_count(const struct cpus *cpus)
{
	return CPU_COUNT_S(sizeof(cpus->set), cpus->set);
}

#endif
