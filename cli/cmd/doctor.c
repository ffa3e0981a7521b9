// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cli.h"

struct doctor {
	struct destination destination;
	bool has_error;
};

static const char *const severity_names[] = {
	[TAPLINE_SEVERITY_OK] = "ok",
	[TAPLINE_SEVERITY_NOTE] = "note",
	[TAPLINE_SEVERITY_WARNING] = "warning",
	[TAPLINE_SEVERITY_ERROR] = "error",
};

static void print_json(const struct tapline_finding *finding)
{
	struct json json = { .stream = stdout };

	json_begin_object(&json, NULL);
	json_string(&json, "check", finding->check);
	json_string(&json, "severity", severity_names[finding->severity]);
	json_string(&json, "message", finding->message);
	json_string(&json, "fix", finding->fix);
	json_end_object(&json);
	json_end_line(&json);
}

static void print_text(const struct tapline_finding *finding)
{
	int indent = printf("%-7s  %-9s  ", severity_names[finding->severity], finding->check);

	tapline_print_text(finding->message, stdout);
	putchar('\n');
	if (finding->fix)
		printf("%*s%s\n", indent, "", finding->fix);
}

static int print_finding(const struct tapline_finding *finding, void *context)
{
	struct doctor *doctor = context;

	doctor->has_error |= finding->severity == TAPLINE_SEVERITY_ERROR;
	(doctor->destination.format.json ? print_json : print_text)(finding);
	return 0;
}

static int run_doctor(int argc, char **argv)
{
	struct doctor doctor = { 0 };
	const struct option_group groups[] = { { destination_options, &doctor.destination },
					       { 0 } };
	int status = parse_only_options(&doctor_command, groups, argc, argv);
	int result;

	if (status)
		return status;
	status = destination_redirect(&doctor.destination);
	if (status)
		return status;
	result = tapline_diagnose(print_finding, &doctor);
	if (result)
		return fail("cannot examine this machine: %s", strerror(-result));
	return doctor.has_error ? STATUS_FAILED : STATUS_OK;
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "[OPTION...]",
	.summary = "Show what this machine lacks for tracing, and the fix.",
	.description =
		"An error stops all tracing, and makes the exit status 1. A warning rules out some\n"
		"probes, and a note is about something optional, such as the module where eBPF works.\n"
		"It loads no module, and attaches and changes nothing.\n",
	.examples = "  sudo tapline doctor\n"
		    "  sudo tapline doctor --format json | jq 'select(.fix)'\n",
	.run = run_doctor,
};
