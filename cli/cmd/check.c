// SPDX-License-Identifier: GPL-2.0
/* tapline check: a dry run. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* A longer label or type pushes its own line out, and not the others. */
#define COLUMN_MAX 40
/* A session has rings even if it is never armed. */
#define SMALL_RING (64 << 10)

struct check {
	struct probe_set set;
	struct destination destination;
	const char *engine; /* the one that a run would get */
	bool shows_plan;
};

static const struct cli_option check_options[] = {
	{ "plan", 0, NULL, "Also show what the engine would run",
	  STORED_IN(struct check, shows_plan) },
	{ 0 },
};

static void print_hook(const struct tapline_probe *probe)
{
	const char *source = tapline_probe_source(probe);
	bool is_function = !strcmp(source, "entry") || !strcmp(source, "exit");

	printf("%s: ", tapline_probe_name(probe));
	/* Such as a profile, which has no name but that. */
	if (is_function || strcmp(source, tapline_probe_symbol(probe)) != 0)
		printf("%s%s ", source, is_function ? " of" : "");
	if (tapline_probe_system(probe))
		printf("%s.", tapline_probe_system(probe));
	tapline_print_text(tapline_probe_symbol(probe), stdout);
	if (tapline_probe_offset(probe))
		printf("+0x%" PRIx64, tapline_probe_offset(probe));
	if (tapline_probe_module(probe)) {
		fputs(" in module ", stdout);
		tapline_print_text(tapline_probe_module(probe), stdout);
	}
	if (tapline_probe_file(probe)) {
		fputs(" in ", stdout);
		tapline_print_text(tapline_probe_file(probe), stdout);
	}
	puts(tapline_probe_is_waiting(probe) ? ", which is not loaded" : "");
}

static size_t column_width(const struct tapline_probe *probe,
			   const char *(*column)(const struct tapline_probe *, size_t))
{
	size_t width = 0;

	for (size_t i = 0; i < tapline_probe_field_count(probe); i++) {
		size_t length = strlen(column(probe, i));

		if (length > width && length <= COLUMN_MAX)
			width = length;
	}
	return width;
}

static void print_cell(const char *text, size_t width)
{
	size_t length = strlen(text);

	fputs("  ", stdout);
	tapline_print_text(text, stdout);
	printf("%*s", length < width ? (int)(width - length) : 0, "");
}

/* Only an exit has a choice of routes. */
static void print_route(const struct check *check, const struct tapline_probe *probe)
{
	const char *reason, *route;

	if (strcmp(tapline_probe_source(probe), "exit") != 0)
		return;
	route = tapline_probe_route_on(probe, check->set.target, check->engine, &reason);
	printf("  by %s%s%s\n", route, reason ? ", because " : "", reason ? reason : "");
}

static void print_as_text(const struct check *check, const struct tapline_probe *probe, char *plan)
{
	size_t label_width = column_width(probe, tapline_probe_field_label);
	size_t type_width = column_width(probe, tapline_probe_field_type);

	print_hook(probe);
	if (tapline_probe_prototype(probe)) {
		print_cell(tapline_probe_prototype(probe), 0);
		putchar('\n');
	}
	for (size_t i = 0; i < tapline_probe_field_count(probe); i++) {
		print_cell(tapline_probe_field_label(probe, i), label_width);
		print_cell(tapline_probe_field_type(probe, i), type_width);
		print_cell(tapline_probe_field_location(probe, i), 0);
		if (tapline_probe_field_names(probe, i))
			printf("  (names: %s)", tapline_probe_field_names(probe, i));
		putchar('\n');
	}
	print_route(check, probe);
	for (const char *line; (line = strsep(&plan, "\n")) && *line;) {
		fputs("  |", stdout);
		print_cell(line, 0);
		putchar('\n');
	}
}

static void print_as_json(const struct check *check, const struct tapline_probe *probe,
			  const char *plan)
{
	struct json json = { .stream = stdout };
	const char *warning, *reason;

	json_begin_object(&json, NULL);
	json_string(&json, "event", tapline_probe_name(probe));
	json_string(&json, "probe", tapline_probe_text(probe));
	json_string(&json, "source", tapline_probe_source(probe));
	if (tapline_probe_system(probe))
		json_string(&json, "system", tapline_probe_system(probe));
	json_string(&json, "symbol", tapline_probe_symbol(probe));
	json_unsigned(&json, "offset", tapline_probe_offset(probe));
	json_string(&json, "module", tapline_probe_module(probe));
	if (tapline_probe_file(probe))
		json_string(&json, "file", tapline_probe_file(probe));
	json_bool(&json, "waiting", tapline_probe_is_waiting(probe));
	json_string(&json, "prototype", tapline_probe_prototype(probe));
	json_string(&json, "engine", check->engine);
	json_string(&json, "route",
		    tapline_probe_route_on(probe, check->set.target, check->engine, &reason));
	json_string(&json, "route_reason", reason);
	json_begin_array(&json, "fields");
	for (size_t i = 0; i < tapline_probe_field_count(probe); i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "label", tapline_probe_field_label(probe, i));
		json_string(&json, "type", tapline_probe_field_type(probe, i));
		json_string(&json, "location", tapline_probe_field_location(probe, i));
		if (tapline_probe_field_names(probe, i))
			json_string(&json, "names", tapline_probe_field_names(probe, i));
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "warnings");
	for (size_t i = 0; (warning = tapline_probe_warning(probe, i)); i++)
		json_string(&json, NULL, warning);
	json_end_array(&json);
	if (plan)
		json_string(&json, "plan", plan);
	json_end_object(&json);
	json_end_line(&json);
}

static int print_probe(const struct check *check, const struct tapline_probe *probe)
{
	struct capture plan = { 0 };
	int status = check->shows_plan ? capture_begin(&plan) : STATUS_OK;

	if (plan.stream)
		tapline_probe_print_plan(probe, plan.stream);
	status = capture_end(&plan, status);
	if (!status && check->destination.format.json)
		print_as_json(check, probe, plan.text);
	else if (!status)
		print_as_text(check, probe, plan.text);
	free(plan.text);
	return status;
}

static bool is_module(const struct check *check)
{
	return !strcmp(check->engine, "module");
}

/* An ordinary user does not expect the kernel to be asked. */
static int check_without_engine(const struct check *check, const char *reason)
{
	struct tapline_error *error = NULL;

	if (geteuid())
		return STATUS_OK;
	say("note: %s was not asked whether it can hook these: %s",
	    is_module(check) ? "the module" : "eBPF", reason);
	return tapline_probes_check_traceable(check->set.probes, &error) ? fail_with(error) :
									   STATUS_OK;
}

/* Only the engine knows for certain what can be hooked. Loading the module would taint the kernel. */
static int ask_engine(const struct check *check)
{
	struct tapline_session_options options = { sizeof(options), .ring_size = SMALL_RING,
						   .engine = check->engine };
	const struct tapline_probes *probes = check->set.probes;
	struct tapline_session *session;
	struct tapline_error *error = NULL;
	int status = STATUS_OK;

	if (is_module(check) && !tapline_module_is_loaded())
		return check_without_engine(check,
					    "it is not loaded ('modprobe tapline' loads it)");
	if (tapline_session_create(&options, &session, &error)) {
		status = check_without_engine(check, tapline_error_message(error));
		tapline_error_destroy(error);
		return status;
	}
	for (size_t i = 0; !status && i < tapline_probes_count(probes); i++)
		if (tapline_session_add(session, tapline_probes_get(probes, i), &error))
			status = fail_with(error);
	if (!status && tapline_session_try(session, &error))
		status = fail_with(error);
	if (!status && tapline_session_warning(session))
		say("warning: %s", tapline_session_warning(session));
	tapline_session_destroy(session);
	return status;
}

static int choose_engine(struct check *check)
{
	struct tapline_error *error = NULL;

	if (tapline_engine_predict(check->set.engine, check->set.target, &check->engine, &error))
		return fail_with(error);
	return STATUS_OK;
}

static int check_probes(struct check *check, const struct arguments *arguments)
{
	int status = destination_check_inputs(&check->destination, &check->set);

	if (!status)
		status = probe_set_load(&check->set, arguments);
	if (!status)
		status = choose_engine(check);
	if (!status && !check->set.btf_file)
		status = ask_engine(check);
	if (!status)
		status = destination_redirect(&check->destination);
	if (status)
		return status;
	probe_set_print_warnings(&check->set);
	for (size_t i = 0; !status && i < tapline_probes_count(check->set.probes); i++)
		status = print_probe(check, tapline_probes_get(check->set.probes, i));
	return status;
}

static int run_check(int argc, char **argv)
{
	struct check check = { 0 };
	const struct option_group groups[] = {
		{ probe_options, &check.set },
		{ engine_options, &check.set },
		{ module_options, &check.set },
		{ btf_options, &check.set },
		{ destination_options, &check.destination },
		{ check_options, &check },
		{ 0 },
	};
	struct arguments arguments;
	int status = parse_arguments(&check_command, groups, argc, argv, &arguments);

	if (!status)
		status = check_probes(&check, &arguments);
	probe_set_destroy(&check.set);
	return status;
}

const struct command check_command = {
	.name = "check",
	.synopsis = "[OPTION...] PROBE...",
	.summary = "Show where probes would attach, and each field's type and location",
	.description =
		"Nothing is traced, and the module is never loaded. As root, it also asks the engine\n"
		"whether each place can be hooked. With --btf, it asks nothing of this kernel.\n",
	.examples = "  tapline check 'f vfs_read file->f_inode->i_ino count if count > 4096'\n"
		    "  tapline check --btf /sys/kernel/btf/vmlinux -f probes.txt\n"
		    "  tapline check --format json 't sched_switch $arg*'\n",
	.run = run_check,
};
