/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a plan twice, on the quick path and in the general runner, with the same made-up hits. Any
 * difference between their records, rows or counters ends in abort().
 */
#ifndef TAPLINE_TESTS_TWINS_H
#define TAPLINE_TESTS_TWINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/plan.h"

/* The bytes of an event's record. */
#define TWINS_EVENT_SIZE 96

/* What the quick twins have met, added up, so that a test can tell that it has tried enough. */
struct twins_tally {
	unsigned long programs;
	unsigned long compiled;
	unsigned long hits;
	unsigned long quick_recorded; /* by generated code alone */
	unsigned long quick_filtered;
	unsigned long faults;
	unsigned long nested;
	unsigned long shadow_rows;
	unsigned long spans;
};

struct twins_run {
	uint64_t seed;
	unsigned int hits; /* for each sink */
	/* Optional. Gets each record that a quick twin puts in its ring. */
	void (*take)(const void *record, size_t size, void *context);
	void *context;
	struct twins_tally tally;
};

/* False if the module's checker refuses the plan. */
bool twins_compare(const struct tapline_plan *spec, size_t size, struct twins_run *run);

#endif
