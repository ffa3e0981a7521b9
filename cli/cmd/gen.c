// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli.h"

static int write_header(const struct probe_set *set, struct destination *destination)
{
	struct tapline_error *error = NULL;
	char *header;
	int status;

	if (destination->format.json)
		return fail_usage("gen writes C, and has no other --format");
	if (tapline_probes_generate(set->probes, &header, &error))
		return fail_with(error);
	probe_set_print_warnings(set);
	status = destination_redirect(destination);
	if (!status)
		fputs(header, stdout);
	free(header);
	return status;
}

static int generate(int argc, char **argv)
{
	struct probe_set set = { 0 };
	struct destination destination = { 0 };
	const struct option_group groups[] = {
		{ probe_options, &set },
		{ module_options, &set },
		{ btf_options, &set },
		{ destination_options, &destination },
		{ 0 },
	};
	struct arguments arguments;
	int status = parse_arguments(&gen_command, groups, argc, argv, &arguments);

	if (!status)
		status = destination_check_inputs(&destination, &set);
	if (!status)
		status = probe_set_load(&set, &arguments);
	if (!status)
		status = write_header(&set, &destination);
	probe_set_destroy(&set);
	return status;
}

const struct command gen_command = {
	.name = "gen",
	.synopsis = "[OPTION...] PROBE...",
	.summary = "Write a typed C header for hooking from your own module",
	.description =
		"Each t or f probe gives a function tapline_hook_EVENT(), which takes only a callback\n"
		"of the right prototype. The callback gets every argument. It needs no root.\n",
	.examples = "  tapline gen 't irq_handler_entry' 'f vfs_read%return' -o hooks.h\n"
		    "  tapline gen --module mydriver.ko --wait 't mydriver:*'\n",
	.run = generate,
};
