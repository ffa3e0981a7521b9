// SPDX-License-Identifier: GPL-2.0
#include "cli.h"

static const struct cli_option del_options[] = {
	{ "all", 0, NULL, "Delete every event that tapline added", .set = set_flag },
	{ 0 },
};

static int delete_events(int argc, char **argv)
{
	bool all = false;
	const struct option_group groups[] = { { del_options, &all }, { 0 } };
	struct tapline_error *error = NULL;
	struct arguments arguments;
	int status = parse_arguments(&del_command, groups, argc, argv, &arguments);

	if (status)
		return status;
	if (all && arguments.count)
		return fail_usage("--all takes no event, but was given \"%s\"", arguments.words[0]);
	if (!all && !arguments.count)
		return fail_usage(
			"no event given; name one as 'tapline events' does, or use --all");
	if (all ? tapline_registry_delete_all(&error) :
		  tapline_registry_delete((const char *const *)arguments.words, &error))
		return fail_with(error);
	return STATUS_OK;
}

const struct command del_command = {
	.name = "del",
	.synopsis = "EVENT... | --all",
	.summary = "Delete events that were added.",
	.description =
		"EVENT is GROUP/EVENT, EVENT in any group, or GROUP/, and may have globs. To take\n"
		"one probe out of an event, go on as 'tapline events' lists it. Nothing is\n"
		"deleted if one of them is in use.\n",
	.examples = "  tapline del fprobes/kfree__entry\n"
		    "  tapline del 'vfs/io vfs_write'\n"
		    "  tapline del --all\n",
	.run = delete_events,
};
