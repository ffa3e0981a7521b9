// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/cpus.h"

#include <tapline/session.h>

#include "util/cleanup.h"
#include "util/error.h"
#include "util/file.h"

static bool take_cpu(const char **text, unsigned int *cpu)
{
	const char *start = *text;

	for (*cpu = 0; **text >= '0' && **text <= '9' && *cpu < CPUS_MAX; ++*text)
		*cpu = *cpu * 10 + (**text - '0');
	return *text > start && *cpu < CPUS_MAX;
}

bool cpus_add_list(struct cpus *cpus, const char *list)
{
	do {
		unsigned int first, last;

		if (!take_cpu(&list, &first))
			return false;
		last = first;
		if (*list == '-') {
			list++;
			if (!take_cpu(&list, &last) || last < first)
				return false;
		}
		for (unsigned int cpu = first; cpu <= last; cpu++)
			CPU_SET_S(cpu, sizeof(cpus->set), cpus->set);
	} while (*list++ == ',');
	return !list[-1];
}

static int add_line(char *line, size_t length __attribute__((unused)), void *cpus)
{
	cpus_add_list(cpus, line);
	return 0;
}

static void cpus_remove(struct cpus *cpus, const struct cpus *unwanted)
{
	struct cpus both;

	CPU_AND_S(sizeof(both.set), both.set, cpus->set, unwanted->set);
	CPU_XOR_S(sizeof(both.set), cpus->set, cpus->set, both.set);
}

int tapline_avoid_isolated_cpus(struct tapline_error **error)
{
	struct cpus isolated = { 0 }, wanted = { 0 };

	/* A missing file, an empty one and "(null)" all mean no CPUs. */
	read_lines("/sys/devices/system/cpu/nohz_full", add_line, &isolated);
	read_lines("/sys/devices/system/cpu/isolated", add_line, &isolated);
	if (!cpus_count(&isolated))
		return 0;
	if (sched_getaffinity(0, sizeof(wanted.set), wanted.set))
		return error_system(error, -errno, "cannot read the CPU affinity: %m");
	cpus_remove(&wanted, &isolated);
	if (!cpus_count(&wanted)) {
		/* It was started on an isolated CPU, probably to put the traced program there. */
		memset(&wanted, 0xff, sizeof(wanted));
		cpus_remove(&wanted, &isolated);
	}
	if (sched_setaffinity(0, sizeof(wanted.set), wanted.set))
		return error_system(
			error, -errno,
			"cannot move off the isolated CPUs, so reading will disturb them: %m");
	return 0;
}
