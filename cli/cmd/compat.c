// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cli.h"
#include "compat/compat.h"

static int set_dialect(void *dialect, const char *value)
{
	for (size_t i = 0; tapline_compat_dialect(i); i++) {
		if (!strcmp(value, tapline_compat_dialect(i))) {
			*(const char **)dialect = value;
			return STATUS_OK;
		}
	}
	return fail_usage("--dialect takes 6.12 or 7.3, not \"%s\"", value);
}

static const struct cli_option compat_options[] = {
	{ "dialect", 0, "VERSION", "Behave as Linux 6.12 (the default) or 7.3",
	  .set = set_dialect },
	{ 0 },
};

static int run_compat(int argc, char **argv)
{
	const char *dialect = NULL;
	const struct option_group groups[] = { { compat_options, &dialect }, { 0 } };
	struct arguments arguments;
	int status = parse_arguments(&compat_command, groups, argc, argv, &arguments);

	if (status)
		return status;
	if (arguments.count || !arguments.program)
		return fail_usage(
			"compat needs a command after \"--\", as in 'tapline compat -- sh'");
	return serve_program(dialect, arguments.program);
}

const struct command compat_command = {
	.name = "compat",
	.synopsis = "[--dialect 6.12|7.3] -- COMMAND...",
	.summary = "Run a program that writes f and t probes to dynamic_events, on any kernel.",
	.description =
		"COMMAND sees tracefs's dynamic_events, error_log and README as that version of\n"
		"Linux has them. tapline takes f and t lines, and p and r lines whose fields the\n"
		"kernel cannot read; the kernel gets the rest. The events outlive COMMAND.\n"
		"It needs tapline's module.\n",
	.examples = "  tapline compat -- ./my-ftrace-script.sh\n"
		    "  tapline compat --dialect 7.3 -- bash\n",
	.runs_program = true,
	.run = run_compat,
};
