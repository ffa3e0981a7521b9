/* SPDX-License-Identifier: GPL-2.0 */
/* Runs compiled plans through the module's own checker and runner, on this process's memory. */
#ifndef TAPLINE_TESTS_LANG_RUNNER_H
#define TAPLINE_TESTS_LANG_RUNNER_H

#include "abi/record.h"
#include "compile/probe.h"

/* What the traced code has at hand. The task is process 100, thread 101, "shim". */
struct scene {
	uint64_t args[TAPLINE_MAX_ARG_WORDS];
	uint64_t results[2];
	uint64_t registers[21];
	uint64_t caller;
	uint64_t duration;
	unsigned int cpu;
	const void *stack;
	const void *event;
	const void *symbol; /* the address of every place */
};

bool runner_accepts_plan(const struct tapline_probe *probe);
/* The probe must last for as long as it is fired. Fails the test if the checker refuses it. */
void runner_load(const struct tapline_probe *probe);
/* Whether the filter lets the hit through. */
bool runner_fire(const struct scene *scene);
/* The latest record itself. */
const struct tapline_record *runner_raw_record(void);
/* The latest record, as LABEL=VALUE with spaces between; enums and symbols are numbers. */
const char *runner_record(void);

#endif
