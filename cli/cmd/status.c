// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const char *text_or(const struct tapline_tally *tally, size_t index,
			   enum tapline_tally_text which, const char *otherwise)
{
	const char *text = tapline_tally_text(tally, index, which);

	return text && *text ? text : otherwise;
}

static void print_json(const struct tapline_tally *tally, size_t index)
{
	static const struct {
		const char *key;
		enum tapline_tally_text which;
	} members[] = {
		{ "state", TAPLINE_TALLY_STATE },
		{ "error", TAPLINE_TALLY_ERROR },
		{ "route", TAPLINE_TALLY_ROUTE },
		{ "sink", TAPLINE_TALLY_SINK },
		{ "owner_kind", TAPLINE_TALLY_OWNER_KIND },
		{ "owner", TAPLINE_TALLY_OWNER },
		{ "route_reason", TAPLINE_TALLY_ROUTE_REASON },
		{ "engine", TAPLINE_TALLY_ENGINE },
	};
	uint64_t pid = tapline_tally_number(tally, index, TAPLINE_TALLY_PID);
	struct json json = { .stream = stdout };

	json_begin_object(&json, NULL);
	counters_print_json(tally, index, &json);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_string(&json, members[i].key, text_or(tally, index, members[i].which, NULL));
	if (pid)
		json_unsigned(&json, "pid", pid);
	else
		json_null(&json, "pid");
	json_unsigned(&json, "site_probes",
		      tapline_tally_number(tally, index, TAPLINE_TALLY_SITE_PROBES));
	json_bool(&json, "compiled", tapline_tally_number(tally, index, TAPLINE_TALLY_COMPILED));
	json_end_object(&json);
	json_end_line(&json);
}

static void print_row(const struct tapline_tally *tally, size_t index)
{
	static const enum tapline_tally_number counters[] = {
		TAPLINE_TALLY_HITS, TAPLINE_TALLY_RECORDED, TAPLINE_TALLY_FILTERED,
		TAPLINE_TALLY_LOST, TAPLINE_TALLY_FAULTS,
	};
	const char *error = tapline_tally_text(tally, index, TAPLINE_TALLY_ERROR);
	const char *reason = tapline_tally_text(tally, index, TAPLINE_TALLY_ROUTE_REASON);
	uint64_t pid = tapline_tally_number(tally, index, TAPLINE_TALLY_PID);

	printf("%-7s %-10s", tapline_tally_text(tally, index, TAPLINE_TALLY_STATE),
	       text_or(tally, index, TAPLINE_TALLY_ROUTE, "-"));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		printf(" %10" PRIu64, tapline_tally_number(tally, index, counters[i]));
	fputs("  ", stdout);
	tapline_print_text(tapline_tally_text(tally, index, TAPLINE_TALLY_EVENT), stdout);
	printf("\n        %s ", tapline_tally_text(tally, index, TAPLINE_TALLY_OWNER_KIND));
	tapline_print_text(text_or(tally, index, TAPLINE_TALLY_OWNER, "-"), stdout);
	if (pid)
		printf("-%" PRIu64, pid);
	if (!strcmp(tapline_tally_text(tally, index, TAPLINE_TALLY_ENGINE), "bpf"))
		fputs(", on eBPF", stdout);
	fputs(": ", stdout);
	tapline_print_text(tapline_tally_text(tally, index, TAPLINE_TALLY_PROBE), stdout);
	putchar('\n');
	if (error)
		printf("        %s\n", error);
	if (reason)
		printf("        by %s, because %s\n",
		       text_or(tally, index, TAPLINE_TALLY_ROUTE, "kretprobe"), reason);
}

static void print_tally(const struct tapline_tally *tally, bool json)
{
	size_t count = tapline_tally_count(tally);

	if (!json && !count)
		say("nothing is attached");
	if (!json && count)
		printf("%-7s %-10s %10s %10s %10s %10s %10s  %s\n", "STATE", "ROUTE", "HITS",
		       "RECORDED", "FILTERED", "LOST", "FAULTS", "EVENT");
	for (size_t i = 0; i < count; i++)
		(json ? print_json : print_row)(tally, i);
}

/* Names the tasks that keep the module loaded, unless a probe on an exit explains them. */
static void name_sleepers(const struct tapline_tally *tally)
{
	char *sleepers;

	for (size_t i = 0; i < tapline_tally_count(tally); i++)
		if (!strcmp(text_or(tally, i, TAPLINE_TALLY_ROUTE, ""), "trampoline"))
			return;
	sleepers = tapline_describe_sleepers();
	if (sleepers)
		say("%s", sleepers);
	free(sleepers);
}

static int show_status(int argc, char **argv)
{
	struct destination destination = { 0 };
	const struct option_group groups[] = { { destination_options, &destination }, { 0 } };
	struct tapline_error *error = NULL;
	struct tapline_tally *tally;
	int status = parse_only_options(&status_command, groups, argc, argv);

	if (status)
		return status;
	if (tapline_tally_create(&tally, &error))
		return fail_with(error);
	status = destination_redirect(&destination);
	if (!status) {
		print_tally(tally, destination.format.json);
		name_sleepers(tally);
	}
	tapline_tally_destroy(tally);
	return status;
}

const struct command status_command = {
	.name = "status",
	.synopsis = "[OPTION...]",
	.summary = "Show every attached probe, with its owner, state and counters.",
	.description = "It shows the probes of both engines, and never loads the module.\n",
	.examples = "  tapline status\n"
		    "  tapline status --format json | jq 'select(.lost > 0)'\n",
	.run = show_status,
};
