// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/cpus.h"

#include <tapline/session.h>

#include "util/cleanup.h"
#include "util/error.h"
#include "util/file.h"

/* Ranges may overlap, so this bounds the time that a long list can take. */
#define VISITS_MAX ((size_t)1024 * CPUS_MAX)

struct cursor {
	const char *at;
	const char *end;
	size_t visits; /* the length of all ranges so far */
};

static bool take(struct cursor *in, const char *word)
{
	size_t length = strlen(word);

	if ((size_t)(in->end - in->at) < length || memcmp(in->at, word, length) != 0)
		return false;
	in->at += length;
	return true;
}

static void skip_blanks(struct cursor *in)
{
	while (in->at < in->end && (*in->at == ' ' || (*in->at >= '\t' && *in->at <= '\r')))
		in->at++;
}

static bool take_number(struct cursor *in, unsigned int *number)
{
	const char *start = in->at;

	for (*number = 0;
	     in->at < in->end && *in->at >= '0' && *in->at <= '9' && *number < CPUS_MAX;)
		*number = *number * 10 + (*in->at++ - '0');
	return in->at > start && *number < CPUS_MAX;
}

static bool take_number_or_n(struct cursor *in, unsigned int n, unsigned int *number)
{
	*number = n;
	return take(in, "N") || take_number(in, number);
}

/* FIRST[-LAST] or "all", and then perhaps :USED/GROUP. */
static bool take_range(struct cursor *in, unsigned int last_cpu, struct cpus *cpus)
{
	unsigned int first = 0, last = last_cpu, used = 1, group = 1;

	if (!take(in, "all")) {
		if (!take_number(in, &first))
			return false;
		last = first;
		/* "9-N" on four CPUs gives CPU 9, so that the caller can say that there is none. */
		if (take(in, "-") &&
		    !take_number_or_n(in, first > last_cpu ? first : last_cpu, &last))
			return false;
	}
	if (take(in, ":") && (!take_number_or_n(in, CPUS_MAX - 1, &used) || !take(in, "/") ||
			      !take_number_or_n(in, CPUS_MAX - 1, &group)))
		return false;
	if (first > last || !used || used > group)
		return false;
	for (unsigned int cpu = first; cpu <= last; cpu++)
		if ((cpu - first) % group < used)
			CPU_SET_S(cpu, sizeof(cpus->set), cpus->set);
	in->visits += last - first + 1;
	return in->visits <= VISITS_MAX;
}

bool cpus_parse(struct cpus *cpus, const char *list, size_t length, unsigned int last_cpu)
{
	struct cursor in = { list, list + length, 0 };

	do {
		skip_blanks(&in);
		if (!take_range(&in, last_cpu, cpus))
			return false;
		skip_blanks(&in);
	} while (take(&in, ",") || in.at < in.end);
	return true;
}

bool cpus_add_list(struct cpus *cpus, const char *list)
{
	return cpus_parse(cpus, list, strlen(list), CPUS_MAX - 1);
}

static int add_line(char *line, size_t length __attribute__((unused)), void *cpus)
{
	cpus_add_list(cpus, line);
	return 0;
}

/* A missing file, an empty one and "(null)" all mean no CPUs. */
void cpus_add_isolated(struct cpus *cpus)
{
	read_lines(CPU_DIRECTORY "nohz_full", add_line, cpus);
	read_lines(CPU_DIRECTORY "isolated", add_line, cpus);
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

	cpus_add_isolated(&isolated);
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
