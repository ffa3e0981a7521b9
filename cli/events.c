// SPDX-License-Identifier: GPL-2.0
#include "cli.h"

static int print_line(const struct tapline_registry_entry *entry,
		      void *context __attribute__((unused)))
{
	tapline_print_text(entry->line, stdout);
	putchar('\n');
	return 0;
}

static int print_json(const struct tapline_registry_entry *entry,
		      void *context __attribute__((unused)))
{
	fputs("{\"event\":", stdout);
	tapline_print_json(entry->name, stdout);
	fputs(",\"probe\":", stdout);
	tapline_print_json(entry->line, stdout);
	printf(",\"backend\":\"%s\",\"consumers\":%u}\n", entry->lttng ? "lttng" : "tracefs",
	       entry->consumers);
	return 0;
}

static int list_events(int argc, char **argv)
{
	struct destination destination = { 0 };
	const struct option_group groups[] = { { destination_options, &destination }, { 0 } };
	struct tapline_error *error = NULL;
	int status = parse_only_options(&events_command, groups, argc, argv);

	if (status)
		return status;
	status = destination_redirect(&destination);
	if (!status &&
	    tapline_registry_list(destination.format == FORMAT_JSON ? print_json : print_line, NULL,
				  &error))
		return fail_with(error);
	return status;
}

const struct command events_command = {
	.name = "events",
	.synopsis = "[OPTION...]",
	.summary = "List the events that were added, as the kernel's dynamic_events would.",
	.description = "It never loads the module. 'tapline status' has their counters.\n",
	.examples = "  tapline events\n"
		    "  tapline events > saved; tapline del --all; tapline add -f saved\n",
	.run = list_events,
};
