// SPDX-License-Identifier: GPL-2.0
/* The options that make spans of a run's probes. */
#include <string.h>

#include "run.h"

static int set_spans(void *span, const char *text)
{
	return parse_count("--spans", text, UINT32_MAX, &((struct span_choice *)span)->spans);
}

const struct cli_option span_options[] = {
	{ "until", 0, "PROBE", "Make spans, from PROBE to this one",
	  STORED_IN(struct span_choice, until) },
	{ "match", 0, "A[=B]", "Pair them where A at the start is B at the end",
	  STORED_IN(struct span_choice, match) },
	{ "spans", 0, "N", "Room for this many open spans", .set = set_spans },
	{ 0 },
};

void run_warn_of_span_scope(const struct run *run, bool has_keys)
{
	const struct tapline_session_options *scope = &run->options;

	if (!run->span.match.count)
		return;
	if (scope->cgroup)
		say("warning: --cgroup picks the task that is running at each hit, which need not be "
		    "the one that the span is about");
	if (scope->follow || scope->pid_count)
		say("warning: %s picks the task that is running at each hit, which need not be the "
		    "one that the span is about; for that one, filter the start instead, as in "
		    "'t sched_waking if %s'",
		    scope->follow ? "-F" : "-p",
		    scope->follow ? "p->comm == \"NAME\"" : "p->tgid == PID");
	if (scope->cpus)
		say("warning: -C keeps only spans that both start and end on those CPUs; to choose "
		    "by one side, %s instead",
		    has_keys ? "add --by cpu@start or --by cpu@end" : "record its $cpu");
}

int run_join_spans(struct run *run, size_t first)
{
	struct tapline_span_options options;
	struct tapline_error *error = NULL;

	if (!run->span.until && !run->span.match.count && !run->span.spans)
		return STATUS_OK;
	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.until = run->span.until;
	options.match = run->span.match.words;
	options.spans = run->span.spans;
	if (tapline_probes_join(run->set.probes, first, &options, &error))
		return fail_with(error);
	run_warn_of_span_scope(run, false);
	return STATUS_OK;
}

int run_compile_spans(struct run *run, void *state __attribute__((unused)))
{
	return run_join_spans(run, 0);
}
