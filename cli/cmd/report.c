// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

struct moment {
	bool is_given;
	bool is_relative; /* to the start of the recording */
	uint64_t ns;
};

struct job {
	struct destination destination;
	struct moment from, to;
	const char *cpus;
	struct word_list events;
	bool strict;
	bool wants_info;
	bool explains;

	const char *path;
	struct tapline_recording *recording;
	struct tapline_printer *printer;
};

static bool is_zero(const char *number)
{
	const char *rest = number + strspn(number, "0");

	if (*rest == '.')
		rest += 1 + strspn(rest + 1, "0");
	return !*rest && strchr(number, '0');
}

static int parse_moment(const char *option, const char *text, struct moment *moment)
{
	const char *number = text + (*text == '+');

	*moment = (struct moment){ true, number != text, 0 };
	return is_zero(number) ? STATUS_OK : parse_seconds(option, number, &moment->ns);
}

static int set_from(void *job, const char *text)
{
	return parse_moment("--from", text, &((struct job *)job)->from);
}

static int set_to(void *job, const char *text)
{
	return parse_moment("--to", text, &((struct job *)job)->to);
}

static const struct cli_option report_options[] = {
	{ "from", 0, "TIME", "Only from this time on", .set = set_from },
	{ "to", 0, "TIME", "Only up to this time", .set = set_to },
	{ "event", 'e', "GLOB", "Only these events, by EVENT or GROUP/EVENT",
	  STORED_IN(struct job, events) },
	{ "cpus", 'C', "CPULIST", "Only these CPUs, such as 0,2-5", STORED_IN(struct job, cpus) },
	{ "explain", 0, NULL, "Say where the time of each call or span went",
	  STORED_IN(struct job, explains) },
	{ "info", 0, NULL, "Show its kernel and probes, not its events",
	  STORED_IN(struct job, wants_info) },
	{ "strict", 0, NULL, "Exit with 3 if anything was lost, or may have been",
	  STORED_IN(struct job, strict) },
	{ 0 },
};

static bool is_json(const struct job *job)
{
	return job->destination.format.json;
}

static bool is_export(const struct job *job)
{
	return job->destination.format.uses & TAPLINE_FORMAT_EXPORT;
}

static uint64_t resolve(const struct job *job, struct moment moment)
{
	return moment.ns + (moment.is_relative ? tapline_recording_start(job->recording) : 0);
}

static bool has_evidence(const struct tapline_recording *recording)
{
	const struct tapline_probe *probe;

	for (size_t i = 0; (probe = tapline_recording_probe(recording, i)); i++)
		if (tapline_probe_is_evidence(probe))
			return true;
	return false;
}

static int open_recording(struct job *job)
{
	struct tapline_selection selection;
	struct tapline_error *error = NULL;

	if (tapline_recording_open(job->path, &job->recording, &error))
		return fail_with(error);
	if (job->explains && !has_evidence(job->recording))
		return fail_usage("%s has nothing to explain with; make it with 'record --explain'",
				  job->path);
	memset(&selection, 0, sizeof(selection));
	selection.size = sizeof(selection);
	selection.evidence = job->explains;
	selection.from = resolve(job, job->from);
	selection.to = resolve(job, job->to);
	selection.cpus = job->cpus;
	selection.events = job->events.words;
	if (job->to.is_given && !selection.to)
		return fail_usage("--to needs a time above 0");
	return tapline_recording_select(job->recording, &selection, &error) ? fail_with(error) :
									      STATUS_OK;
}

static void print_info_text(const struct tapline_recording *recording)
{
	uint64_t start = tapline_recording_start(recording);
	const struct tapline_probe *probe;
	const char *key, *value;

	for (size_t i = 0; (key = tapline_recording_fact(recording, i, &value)); i++) {
		tapline_print_text(key, stdout);
		fputs(": ", stdout);
		tapline_print_text(value, stdout);
		putchar('\n');
	}
	printf("start: %" PRIu64 ".%09" PRIu64 "\nprobes:\n", start / NS_PER_SECOND,
	       start % NS_PER_SECOND);
	for (size_t i = 0; (probe = tapline_recording_probe(recording, i)); i++) {
		fputs("  ", stdout);
		tapline_print_text(tapline_probe_name(probe), stdout);
		fputs(": ", stdout);
		tapline_print_text(tapline_probe_text(probe), stdout);
		putchar('\n');
	}
}

static void print_info_json(const struct tapline_recording *recording)
{
	struct json json = { .stream = stdout };
	const struct tapline_probe *probe;
	const char *key, *value;

	json_begin_object(&json, NULL);
	for (size_t i = 0; (key = tapline_recording_fact(recording, i, &value)); i++)
		json_string(&json, key, value);
	json_unsigned(&json, "start", tapline_recording_start(recording));
	json_begin_array(&json, "probes");
	for (size_t i = 0; (probe = tapline_recording_probe(recording, i)); i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "event", tapline_probe_name(probe));
		json_string(&json, "probe", tapline_probe_text(probe));
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
}

static int print_event(void *job, const struct tapline_event *event)
{
	return tapline_printer_event(((struct job *)job)->printer, event);
}

static int print_gap(void *job, const struct tapline_gap *gap)
{
	return tapline_printer_gap(((struct job *)job)->printer, gap);
}

static int print_notice(void *state, const struct tapline_notice *notice)
{
	struct job *job = state;
	int result = tapline_printer_notice(job->printer, notice);

	if (result || is_json(job))
		return result;
	/* On a terminal, the notice then stands where it happened. */
	result = tapline_printer_flush(job->printer);
	say("%s", tapline_notice_message(notice));
	return result;
}

static int print_events(struct job *job)
{
	struct tapline_handlers handlers = { sizeof(handlers), job, print_event, print_gap,
					     print_notice };
	struct tapline_printer_options options;
	struct tapline_error *error = NULL;
	int result, output_error;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.json = is_json(job);
	if (tapline_printer_create(STDOUT_FILENO, &options, &job->printer))
		return fail_with(NULL);
	tapline_printer_use_recording(job->printer, job->recording);
	tapline_printer_set_time(job->printer, job->destination.time_style,
				 tapline_recording_start(job->recording),
				 tapline_recording_wall_start(job->recording));
	if (job->explains && tapline_printer_analyze(job->printer, TAPLINE_ANALYSIS_EXPLAIN)) {
		tapline_printer_destroy(job->printer);
		return fail_with(NULL);
	}
	result = tapline_recording_read(job->recording, &handlers, &error);
	output_error = tapline_printer_flush(job->printer);
	tapline_printer_destroy(job->printer);
	if (!output_error)
		return result ? fail_with(error) : STATUS_OK;
	tapline_error_destroy(error);
	return fail("cannot write the output: %s", strerror(-output_error));
}

static int export(struct job *job)
{
	struct tapline_error *error = NULL;

	if (tapline_recording_export(job->recording, job->destination.format.export_format,
				     STDOUT_FILENO, &error))
		return fail_with(error);
	return STATUS_OK;
}

/* Whatever can be refused is refused before -o's file is emptied. */
static int open_output(struct job *job)
{
	const char *path = job->destination.path;
	struct tapline_error *error = NULL;

	if (path && tapline_recording_owns(job->recording, path))
		return fail_usage(
			"-o %s would overwrite a part of the recording; name another file", path);
	if (is_export(job) &&
	    tapline_recording_check_export(job->recording, job->destination.format.export_format,
					   &error))
		return fail_with(error);
	return destination_redirect(&job->destination);
}

static int summarize(const struct job *job)
{
	const struct tapline_tally *tally = tapline_recording_tally(job->recording);
	bool lost_any = tapline_tally_number(tally, TAPLINE_TALLY_ALL, TAPLINE_TALLY_LOST);

	if (!tally) {
		say("warning: %s was not finished, so it has no summary, and its last events may be "
		    "missing",
		    job->path);
		return job->strict ? STATUS_LOST : STATUS_OK;
	}
	if (is_json(job))
		summary_print_json(tally, stdout);
	if (!is_json(job) || lost_any)
		summary_print_text(tally, tapline_recording_ring_size(job->recording), stderr);
	return job->strict && lost_any ? STATUS_LOST : STATUS_OK;
}

static int execute(struct job *job, const struct arguments *arguments)
{
	int status;

	if (arguments->count != 1)
		return fail_usage("report takes one directory, which 'tapline record' made");
	if (job->wants_info && is_export(job))
		return fail_usage("--info comes only as text or JSON");
	if (job->explains && (job->wants_info || is_export(job)))
		return fail_usage(
			"--explain comes only as text or JSON, and not with --info; the page has explanations anyway");
	job->path = arguments->words[0];
	status = destination_check_time(&job->destination);
	if (!status)
		status = open_recording(job);
	if (!status)
		status = open_output(job);
	if (status)
		return status;
	if (job->wants_info) {
		(is_json(job) ? print_info_json : print_info_text)(job->recording);
		return STATUS_OK;
	}
	/* After a failure there is no summary, which would vouch for events that were not shown. */
	status = (is_export(job) ? export : print_events)(job);
	return status ? status : summarize(job);
}

static int report(int argc, char **argv)
{
	struct job job = { .destination.more_uses = TAPLINE_FORMAT_EXPORT };
	const struct option_group groups[] = {
		{ report_options, &job },
		{ time_options, &job.destination },
		{ destination_options, &job.destination },
		{ 0 },
	};
	struct arguments arguments;
	int status = parse_arguments(&report_command, groups, argc, argv, &arguments);

	if (!status)
		status = execute(&job, &arguments);
	tapline_recording_close(job.recording);
	free(job.events.words);
	return status;
}

const struct command report_command = {
	.name = "report",
	.synopsis = "[OPTION...] DIR",
	.summary = "Print or convert a recording.",
	.description =
		"It needs no privilege, and works on any machine. A TIME is in seconds, as events\n"
		"show it, or +SECONDS from the start of the recording.\n"
		"--format also takes trace-event, for Perfetto, and html, for one page of pictures.\n",
	.examples = "  tapline report reads\n"
		    "  tapline report reads --from +1.5 --to +2 -C 3 -e 'vfs_*'\n"
		    "  tapline report late --explain\n"
		    "  tapline report reads --format trace-event -o reads.json\n"
		    "  tapline report reads --format html -o reads.html\n",
	.run = report,
};
