// SPDX-License-Identifier: GPL-2.0
#include "run.h"

static int compile(struct run *run, void *state)
{
	struct tapline_error *error = NULL;
	int status = run_compile_spans(run, state);

	if (!status && tapline_probes_add_evidence(run->set.probes, &error))
		return fail_with(error);
	return status;
}

static int explain(int argc, char **argv)
{
	const struct run_steps steps = {
		.compile = compile,
		.attach = run_attach_to_rings,
		.analysis = &(enum tapline_analysis){ TAPLINE_ANALYSIS_EXPLAIN },
	};

	return run_like_trace(&explain_command, &(struct run){ .set.duration = true }, &steps, argc,
			      argv);
}

const struct command explain_command = {
	.name = "explain",
	.synopsis = "[OPTION...] PROBE [--until PROBE] [-- COMMAND...]",
	.summary = "Say where the time of each slow call or span went.",
	.description =
		"PROBE is an exit, wakeup, offcpu or the start of a span, usually with a bound on its\n"
		"duration. Each one that passes is split into parts that add up to that duration:\n"
		"running, waiting for a CPU, blocked, and each interrupt.\n",
	.examples = "  tapline explain 'f sensor_sample%return if duration > 50ms'\n"
		    "  tapline explain -p $(pidof cyclictest) 'wakeup if duration > 100us'\n"
		    "  tapline explain -n 1 'syscall fsync%return if duration > 1s'\n",
	.runs_program = true,
	.run = explain,
};
