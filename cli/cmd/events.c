// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli.h"

static int print_line(const struct tapline_registry_entry *entry, void *stream)
{
	tapline_print_text(entry->line, stream);
	putc('\n', stream);
	return 0;
}

static int print_json(const struct tapline_registry_entry *entry, void *stream)
{
	struct json json = { .stream = stream };

	json_begin_object(&json, NULL);
	json_string(&json, "event", entry->name);
	json_string(&json, "probe", entry->line);
	json_string(&json, "backend", entry->lttng ? "lttng" : "tracefs");
	json_unsigned(&json, "consumers", entry->consumers);
	json_end_object(&json);
	json_end_line(&json);
	return 0;
}

static int list_events(int argc, char **argv)
{
	struct destination destination = { 0 };
	const struct option_group groups[] = { { destination_options, &destination }, { 0 } };
	struct tapline_error *error = NULL;
	int status = parse_only_options(&events_command, groups, argc, argv);
	struct capture listing;

	if (status)
		return status;
	/* -o's file may hold the only copy of an earlier listing, which a failure must leave. */
	status = capture_begin(&listing);
	if (!status && tapline_registry_list(destination.format.json ? print_json : print_line,
					     listing.stream, &error))
		status = fail_with(error);
	status = capture_end(&listing, status);
	if (!status)
		status = destination_redirect(&destination);
	if (!status)
		fwrite(listing.text, 1, listing.size, stdout);
	free(listing.text);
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
