// SPDX-License-Identifier: GPL-2.0
#include "run.h"

static int compile(struct run *run, void *functions)
{
	struct tapline_error *error = NULL;

	return tapline_probes_add_callees(run->set.probes, functions, &error) ? fail_with(error) :
										STATUS_OK;
}

static int execute(struct run *run)
{
	struct arguments *arguments = &run->arguments;
	/* With -f, the file has the roots. */
	size_t roots = run->set.files.count || !arguments->count ? 0 : 1;
	const struct run_steps steps = {
		.state = arguments->words + roots,
		.compile = compile,
		.attach = run_attach_to_rings,
		.analysis = &(enum tapline_analysis){ TAPLINE_ANALYSIS_CALLS },
	};

	arguments->count = roots;
	return run_execute(run, &steps);
}

static int show_calls(int argc, char **argv)
{
	struct run run = { 0 };
	const struct option_group groups[] = {
		RUN_OPTION_GROUPS(&run),
		{ count_options, &run },
		{ ring_options, &run },
		{ time_options, &run.destination },
		{ destination_options, &run.destination },
		{ 0 },
	};
	int status = parse_arguments(&calls_command, groups, argc, argv, &run.arguments);

	if (!status)
		status = execute(&run);
	run_destroy(&run);
	return status;
}

const struct command calls_command = {
	.name = "calls",
	.synopsis = "[OPTION...] ROOT [FUNCTION...] [-- COMMAND...]",
	.summary = "Print the tree of calls under each call that fails or is slow.",
	.description =
		"ROOT is an exit, whose filter picks the calls. A FUNCTION is a name, a glob or a whole\n"
		"exit probe, and is drawn where it ran under such a call. With -f, the file has the roots.\n",
	.examples =
		"  tapline calls 'f __sys_setsockopt%return if $retval < 0' '*sockopt*' 'tcp_*'\n"
		"  tapline calls -n 1 'syscall fsync%return if duration > 100ms' 'ext4_*' 'jbd2_*'\n"
		"  tapline calls -F 'f path_openat%return if IS_ERR($retval)' 'f may_open%return flag' -- make\n",
	.runs_program = true,
	.run = show_calls,
};
