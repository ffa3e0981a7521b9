// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "numbers.h"
#include "run.h"

static int set_duration(void *run, const char *text)
{
	return parse_seconds("-d", text, &((struct run *)run)->duration);
}

static int set_pid(void *run, const char *text)
{
	uint64_t pid;
	int status = parse_count("-p", text, INT_MAX, &pid);

	((struct run *)run)->options.pid = pid;
	return status;
}

static int set_ring_size(void *run, const char *text)
{
	return parse_size("-b", text, &((struct run *)run)->options.ring_size);
}

const struct cli_option run_options[] = {
	{ "duration", 'd', "SECONDS", "Stop after this long", .set = set_duration },
	{ "pid", 'p', "PID", "Only this process, with all its threads", .set = set_pid },
	{ "follow", 'F', NULL, "Only COMMAND and its descendants",
	  STORED_IN(struct run, options.follow) },
	{ "cpus", 'C', "CPULIST", "Only these CPUs, such as 0,2-5",
	  STORED_IN(struct run, options.cpus) },
	{ "strict", 0, NULL, "Exit with 3 if anything was lost", STORED_IN(struct run, strict) },
	{ 0 },
};

const struct cli_option ring_options[] = {
	{ "buffer", 'b', "SIZE", "Size of each of a CPU's 4 rings, such as 64K",
	  .set = set_ring_size },
	{ 0 },
};

int run_check_options(const struct run *run)
{
	if (run->options.follow && run->options.pid)
		return fail_usage("-p and -F each choose what to trace; give only one of them");
	if (run->options.follow && !run->arguments.program)
		return fail_usage(
			"-F follows a command; end the line with -- COMMAND, or use -p PID");
	return STATUS_OK;
}
