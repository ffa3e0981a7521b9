// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stat_page INTERVALS KEY. Prints a page of made-up hits, for test_page.py. With the
 * KEY "stack", it counts by the stack too, and has no sum.
 */
#include <stdlib.h>
#include <string.h>
#include <tapline/page.h>

#include "stat_machine.h"

#define INTERVAL_NS 100000000
#define SLOW_INTERVAL 3

/* A span's key is a string and a number, and its value is negative. */
static void fire_span(struct machine *machine, const char *key, uint64_t number, uint64_t duration)
{
	struct machine_hit start = { { (uintptr_t)key, number, -duration }, SIDE_START, .time = 1 };

	machine_fire(machine, start);
	machine_fire(machine, (struct machine_hit){ .side = SIDE_END, .time = 1 + duration });
}

static struct tapline_result *run_interval(struct machine *machine, const char *key, uint64_t index)
{
	struct tapline_result *result;

	for (uint64_t i = 0; i < 100; i++)
		fire_span(machine, key, UINT64_MAX, 1000 + 7 * i);
	fire_span(machine, NULL, 1, 50);
	if (index == SLOW_INTERVAL)
		fire_span(machine, key, UINT64_MAX, 2500000);
	result = machine_read(machine);
	result->from = (50 + index) * INTERVAL_NS;
	result->to = result->from + INTERVAL_NS;
	result->lost[TAPLINE_LOSS_MISSED] = index == SLOW_INTERVAL ? 12 : 0;
	return result;
}

int main(int argc, char **argv)
{
	bool by_stack = argc == 3 && !strcmp(argv[2], "stack");
	uint64_t intervals = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	struct tapline_stat_options options = {
		.until = "f vfs_write",
		.by = LIST("s=+0($arg1):ustring", "n=$arg2:u64", by_stack ? "stack" : NULL),
		.sum = LIST(by_stack ? NULL : "v=$arg3:s64"),
		.hist = LIST("duration", "v=$arg3:s64"),
		.intervals = intervals,
	};
	struct tapline_result *total;
	struct machine *machine;
	int failure = 0;

	if (argc != 3)
		return 2;
	machine = machine_create("f vfs_read", options, true);
	tapline_page_begin(stdout);
	total = run_interval(machine, argv[2], 0);
	if (intervals)
		failure = tapline_page_add_interval(total, stdout);
	for (uint64_t index = 1; !failure && index < intervals; index++) {
		struct tapline_result *result = run_interval(machine, argv[2], index);

		failure = tapline_page_add_interval(result, stdout) ?:
				  tapline_result_add(total, result);
		tapline_result_destroy(result);
	}
	failure = failure ?: tapline_page_end(total, NULL, stdout);
	tapline_result_destroy(total);
	machine_destroy(machine);
	return failure != 0;
}
