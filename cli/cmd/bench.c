// SPDX-License-Identifier: GPL-2.0
/* tapline bench: what probes add to each hit, on this machine. */
#include <inttypes.h>
#include <stdlib.h>

#include "run.h"

/* A coarser clock than this is worth a warning. */
#define FINE_CLOCK_HZ 200000000

struct probe_cost {
	struct tapline_cost hook, work, total;
};

static int measure(struct run *run, size_t index, struct probe_cost *cost)
{
	struct tapline_cost *hook = &cost->hook, *work = &cost->work;
	struct tapline_error *error = NULL;

	*cost = (struct probe_cost){ .hook.size = sizeof(*hook), .work.size = sizeof(*work) };
	if (tapline_session_cost(run->session, index, TAPLINE_COST_WORK, work, &error) ||
	    tapline_session_cost(run->session, index, TAPLINE_COST_HOOK, hook, &error))
		return fail_with(error);
	cost->total.samples = hook->samples ? work->samples : 0;
	cost->total.p50 = hook->p50 + work->p50;
	cost->total.p99 = hook->p99 + work->p99;
	cost->total.worst = hook->worst + work->worst;
	return STATUS_OK;
}

static void print_json_part(const char *name, const struct tapline_cost *part, struct json *json)
{
	if (!part->samples) {
		json_null(json, name);
		return;
	}
	json_begin_object(json, name);
	json_unsigned(json, "p50", part->p50);
	json_unsigned(json, "p99", part->p99);
	json_unsigned(json, "worst", part->worst);
	json_end_object(json);
}

static void print_json(const char *name, const struct probe_cost *cost, FILE *stream)
{
	struct json json = { .stream = stream };

	json_begin_object(&json, NULL);
	json_string(&json, "event", name);
	json_string(&json, "route", cost->work.route);
	json_unsigned(&json, "timed", cost->work.samples);
	print_json_part("hook", &cost->hook, &json);
	print_json_part("work", &cost->work, &json);
	print_json_part("total", &cost->total, &json);
	json_end_object(&json);
	json_end_line(&json);
}

static void print_text_part(const char *name, const struct tapline_cost *part, FILE *stream)
{
	if (part->samples)
		fprintf(stream, "  %-8s %9" PRIu64 " %9" PRIu64 " %9" PRIu64 "\n", name, part->p50,
			part->p99, part->worst);
}

static void print_text(const char *name, const struct probe_cost *cost, FILE *stream)
{
	tapline_print_text(name, stream);
	if (!cost->work.samples) {
		fputs(": no hits to time\n", stream);
		return;
	}
	fprintf(stream, ": %" PRIu64 " hit%s, by %s\n  %-8s %9s %9s %9s\n", cost->work.samples,
		cost->work.samples == 1 ? "" : "s", cost->work.route, "ns added", "p50", "p99",
		"worst");
	print_text_part("hook", &cost->hook, stream);
	print_text_part("work", &cost->work, stream);
	print_text_part("total", &cost->total, stream);
	if (!cost->hook.samples)
		fputs("  The hook adds more, which cannot be measured for this kind of probe.\n",
		      stream);
}

static int print_costs(struct run *run, FILE *stream)
{
	uint64_t counter_hz = 0;

	for (size_t i = 0; i < tapline_probes_count(run->set.probes); i++) {
		const char *name = tapline_probe_name(tapline_probes_get(run->set.probes, i));
		struct probe_cost cost;
		int status = measure(run, i, &cost);

		if (status)
			return status;
		(run->destination.format.json ? print_json : print_text)(name, &cost, stream);
		if (cost.work.samples)
			counter_hz = cost.work.counter_hz;
	}
	if (counter_hz && counter_hz < FINE_CLOCK_HZ)
		say("note: this machine's counter measures in steps of %.0f ns",
		    1e9 / (double)counter_hz);
	return STATUS_OK;
}

static int report(struct run *run, void *state __attribute__((unused)))
{
	struct capture costs;
	int status = capture_begin(&costs) ?: print_costs(run, costs.stream);

	return run_print_capture(run, &costs, status);
}

static int bench(int argc, char **argv)
{
	static const struct run_steps steps = {
		.attach = run_attach_to_rings,
		.finish = report,
		/* Events are recorded and read as for trace, and then dropped. */
		.only_notices = true,
	};
	struct run run = { .options.timed = true };
	const struct option_group groups[] = {
		RUN_OPTION_GROUPS(&run),
		{ ring_options, &run },
		{ destination_options, &run.destination },
		{ 0 },
	};
	int status = parse_arguments(&bench_command, groups, argc, argv, &run.arguments);

	if (!status)
		status = run_execute(&run, &steps);
	run_destroy(&run);
	return status;
}

const struct command bench_command = {
	.name = "bench",
	.synopsis = "[OPTION...] PROBE... [-- COMMAND...]",
	.summary = "Measure what probes add to each hit on this machine, in ns.",
	.description =
		"It runs the probes as trace does, but times their hits and prints no events.\n"
		"\"work\" is a probe's filter, values and record, over its real hits. \"hook\" is the\n"
		"way there and back, timed afterwards on a stand-in. \"total\" adds the two.\n"
		"It needs tapline's module.\n",
	.examples = "  tapline bench -d 5 'f vfs_read%return count $duration'\n"
		    "  tapline bench -F 'f do_sys_openat2 filename:ustring' -- make\n",
	.runs_program = true,
	.run = bench,
};
