/* SPDX-License-Identifier: GPL-2.0 */
/* Where stat's results go: down a stream, over a terminal's screen, or in place of a file. */
#ifndef TAPLINE_CLI_STAT_OUTPUT_H
#define TAPLINE_CLI_STAT_OUTPUT_H

#include "run.h"

/* Start with it zeroed. */
struct stat_output {
	const char *replaced; /* -o's file, if each result takes its place */
	bool has_intervals;
	struct tapline_result *total; /* of all intervals, where that is wanted */
};

/* Before the run opens its output. */
int stat_output_choose(struct stat_output *output, struct run *run, const struct tapline_stat *stat,
		       bool has_intervals);
/* Takes the result over. */
int stat_output_show(struct stat_output *output, struct run *run, struct tapline_result *result,
		     bool is_last);
void stat_output_destroy(struct stat_output *output);

#endif
