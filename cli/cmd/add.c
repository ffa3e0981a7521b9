// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const struct cli_option add_options[] = {
	{ "lttng", 0, NULL, "Show the events to LTTng, not to ftrace and perf",
	  STORED_IN(struct tapline_registry_options, lttng) },
	{ 0 },
};

static bool is_removal(const char *word)
{
	return !strncmp(word, "-:", strlen("-:"));
}

/* Takes the words before the next removal out of @rest, and adds them with the files, if any. */
static int add_run(struct probe_set *set, const struct tapline_registry_options *options,
		   struct arguments *rest)
{
	struct arguments run = { .words = rest->words };
	struct tapline_error *error = NULL;
	int status;

	while (run.count < rest->count && !is_removal(run.words[run.count]))
		run.count++;
	rest->words += run.count;
	rest->count -= run.count;
	status = probe_set_load(set, &run);
	if (!status && tapline_registry_add(set->probes, options, &error))
		status = fail_with(error);
	if (!status)
		probe_set_print_warnings(set);
	tapline_probes_destroy(set->probes);
	tapline_target_destroy(set->target);
	set->probes = NULL;
	set->target = NULL;
	set->files.count = 0;
	return status;
}

static int remove_next(struct arguments *rest)
{
	const char *const patterns[] = { *rest->words++, NULL };
	struct tapline_error *error = NULL;

	rest->count--;
	return tapline_registry_delete(patterns, &error) ? fail_with(error) : STATUS_OK;
}

static int add_in_order(struct probe_set *set, const struct tapline_registry_options *options,
			struct arguments *rest)
{
	int status;

	do {
		if (rest->count && is_removal(rest->words[0]))
			status = remove_next(rest);
		else
			status = add_run(set, options, rest);
	} while (!status && (rest->count || set->files.count));
	return status;
}

static int add_events(int argc, char **argv)
{
	struct tapline_registry_options options;
	struct probe_set set = { 0 };
	const struct option_group groups[] = {
		{ probe_options, &set },
		{ module_options, &set },
		{ add_options, &options },
		{ 0 },
	};
	struct arguments arguments;
	int status;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.warn = print_warning;
	status = parse_arguments(&add_command, groups, argc, argv, &arguments);
	if (!status)
		status = add_in_order(&set, &options, &arguments);
	probe_set_destroy(&set);
	return status;
}

const struct command add_command = {
	.name = "add",
	.synopsis = "[OPTION...] PROBE...",
	.summary = "Make probes into ftrace and perf events, which outlive the command.",
	.description =
		"An event costs nothing until it is enabled. A probe with the name, kind and\n"
		"fields of an event joins that event. All the probes are added, or none.\n"
		"-:EVENT among them deletes that event at that point, as 'tapline del' does.\n"
		"--stack and --ustack are refused: use the stacktrace trigger, or perf record -g.\n"
		"It needs tapline's module.\n",
	.examples = "  tapline add 't kfree ptr' 'f kfree object'\n"
		    "  echo 1 > /sys/kernel/tracing/events/fprobes/kfree__entry/enable\n"
		    "  tapline add 'f:vfs/io vfs_read count' 'f:vfs/io vfs_write count'\n"
		    "  perf record -e vfs:io -- ls\n"
		    "  tapline add --lttng 'io_uring:*'; lttng enable-event -k 'io_uring_*'\n",
	.run = add_events,
};
