/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a compiled stat through the module's own code, with hits that the test makes up. */
#ifndef TAPLINE_TESTS_STAT_MACHINE_H
#define TAPLINE_TESTS_STAT_MACHINE_H

#include "stat/result.h"
#include "stat/stat.h"

#define MACHINE_CPUS 3
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct machine;

/* A hit and its surroundings. */
struct machine_hit {
	uint64_t args[6];
	enum side side;
	unsigned int cpu;
	uint64_t time;
	const char *comm; /* NULL for "test" */
	unsigned int task; /* added to the pid, 100, and twice to the tid, 101 */
	uint64_t unfinished; /* how long after @time the instructions before it end */
};

/* With $TAPLINE_TEST_BTF. Returns NULL and the error's message, which the caller frees. */
struct tapline_stat *machine_compile(const char *probe, struct tapline_stat_options options,
				     char **message);
/* It fails the test unless all goes well. Unless it @is_quick, the general runner takes every hit. */
struct machine *machine_create(const char *probe, struct tapline_stat_options options,
			       bool is_quick);
void machine_destroy(struct machine *machine);

/* A machine starts armed. */
void machine_set_armed(struct machine *machine, bool is_armed);
void machine_fire(struct machine *machine, struct machine_hit hit);
/* Calls @interrupt at each step of a hit. It may fire hits on the same CPU. */
void machine_interrupt_with(void (*interrupt)(void));
/* Ends an interval. */
struct tapline_result *machine_read(struct machine *machine);
struct tapline_plan_counters machine_counters(const struct machine *machine, enum side side);

/* Whether the module would take the end's config once @spoil has changed it. */
bool machine_accepts(const struct machine *machine, void (*spoil)(struct tapline_stat_config *));

#endif
