// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "numbers.h"
#include "stat_output.h"

struct job {
	struct word_list by, sum, min, max, last, hist, match;
	const char *until;
	uint64_t keys;
	uint64_t spans;
	uint64_t interval; /* in ns; 0 for none */

	struct tapline_stat *stat;
	struct stat_output output;
	uint64_t next_read;
};

static int set_keys(void *job, const char *text)
{
	return parse_count("--keys", text, UINT32_MAX, &((struct job *)job)->keys);
}

static int set_spans(void *job, const char *text)
{
	return parse_count("--spans", text, UINT32_MAX, &((struct job *)job)->spans);
}

static int set_interval(void *job, const char *text)
{
	return parse_seconds("-i", text, &((struct job *)job)->interval);
}

static int ignore_ring_size(void *job __attribute__((unused)), const char *text)
{
	uint64_t size;
	int status = parse_size("-b", text, &size);

	if (!status)
		say("warning: stat has no ring for -b to size; --keys sizes its tables");
	return status;
}

static const struct cli_option stat_options[] = {
	{ "by", 0, "A,B", "A row for each of these keys", STORED_IN(struct job, by) },
	{ "sum", 0, "EXPR", "Its sum", STORED_IN(struct job, sum) },
	{ "min", 0, "EXPR", "Its least value", STORED_IN(struct job, min) },
	{ "max", 0, "EXPR", "Its greatest value", STORED_IN(struct job, max) },
	{ "last", 0, "EXPR", "Its latest value", STORED_IN(struct job, last) },
	{ "hist", 0, "EXPR", "Its histogram and percentiles", STORED_IN(struct job, hist) },
	{ "until", 0, "PROBE", "Count spans from PROBE to this one", STORED_IN(struct job, until) },
	{ "match", 0, "A[=B]", "Pair them where A at the start is B at the end",
	  STORED_IN(struct job, match) },
	{ "keys", 0, "N", "Room for this many keys on each CPU", .set = set_keys },
	{ "spans", 0, "N", "Room for this many open spans", .set = set_spans },
	{ "interval", 'i', "SECONDS", "Show each interval as it ends", .set = set_interval },
	{ "buffer", 'b', "SIZE", "No effect, since stat has no ring", .set = ignore_ring_size },
	{ 0 },
};

/* With --match, a span's two hits can run in other tasks than the one that it is about. */
static void warn_of_scope(const struct run *run, const struct job *job)
{
	const struct tapline_session_options *scope = &run->options;

	if (!job->match.count)
		return;
	if (scope->follow || scope->pid)
		say("warning: %s picks the task that is running at each hit, which need not be the "
		    "one that the span is about; for that one, filter the start instead, as in "
		    "'t sched_waking if %s'",
		    scope->follow ? "-F" : "-p",
		    scope->follow ? "p->comm == \"NAME\"" : "p->tgid == PID");
	if (scope->cpus)
		say("warning: -C keeps only spans that both start and end on those CPUs; to choose "
		    "by one side, add --by cpu@start or --by cpu@end instead");
}

static int compile(struct run *run, void *state)
{
	struct job *job = state;
	struct tapline_stat_options options;
	struct tapline_error *error = NULL;
	const char *warning;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.by = job->by.words;
	options.sum = job->sum.words;
	options.min = job->min.words;
	options.max = job->max.words;
	options.last = job->last.words;
	options.hist = job->hist.words;
	options.until = job->until;
	options.match = job->match.words;
	options.keys = job->keys;
	options.spans = job->spans;
	options.intervals = job->interval;
	if (tapline_stat_create(run->set.probes, &options, &job->stat, &error))
		return fail_with(error);
	for (size_t i = 0; (warning = tapline_stat_warning(job->stat, i)); i++)
		say("warning: %s", warning);
	warn_of_scope(run, job);
	return stat_output_choose(&job->output, run, job->stat, job->interval);
}

static void announce_memory(const struct job *job, const struct tapline_session *session)
{
	uint32_t keys;
	uint64_t kib = (tapline_stat_memory(job->stat, session, &keys) + 1023) / 1024;
	bool is_small = kib < 10240;

	say("tables take %" PRIu64 "%c of kernel memory, with room for %" PRIu32
	    " key%s on each CPU",
	    is_small ? kib : (kib + 1023) / 1024, is_small ? 'K' : 'M', keys, keys == 1 ? "" : "s");
}

static int attach(struct run *run, void *state)
{
	struct job *job = state;
	struct tapline_error *error = NULL;

	announce_memory(job, run->session);
	if (tapline_session_add_stat(run->session, job->stat, &error))
		return fail_with(error);
	if (tapline_stat_load_symbols(job->stat, &error))
		warn_with(error);
	return STATUS_OK;
}

static int read_and_show(struct job *job, struct run *run, bool is_last)
{
	struct tapline_result *result;
	struct tapline_error *error = NULL;

	if (tapline_stat_read(job->stat, &result, &error))
		return fail_with(error);
	return stat_output_show(&job->output, run, result, is_last);
}

static int tick(struct run *run, void *state)
{
	struct job *job = state;
	int status = STATUS_OK;
	uint64_t time = monotonic_ns();

	if (!job->next_read)
		job->next_read = time + job->interval;
	if (time >= job->next_read) {
		status = read_and_show(job, run, false);
		/* Reads keep to their beat, and those that are overdue become one. */
		time = monotonic_ns();
		job->next_read += ((time - job->next_read) / job->interval + 1) * job->interval;
	}
	run->longest_pause = job->next_read - time;
	return status;
}

static int finish(struct run *run, void *state)
{
	return read_and_show(state, run, true);
}

static void job_destroy(struct job *job)
{
	const struct word_list *lists[] = { &job->by,	&job->sum,  &job->min,	&job->max,
					    &job->last, &job->hist, &job->match };

	stat_output_destroy(&job->output);
	tapline_stat_destroy(job->stat);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		free(lists[i]->words);
}

static int execute(struct run *run, struct job *job)
{
	const struct run_steps steps = {
		.state = job,
		.compile = compile,
		.attach = attach,
		.tick = job->interval ? tick : NULL,
		.finish = finish,
		/* Only JSON has lines for gaps. The other formats show losses beside the rows. */
		.only_notices = !run->destination.format.json,
	};

	return run_execute(run, &steps);
}

static int keep_statistics(int argc, char **argv)
{
	struct run run = { .destination.more_uses = TAPLINE_FORMAT_RESULTS | TAPLINE_FORMAT_PAGE };
	struct job job = { 0 };
	const struct option_group groups[] = {
		{ stat_options, &job },
		RUN_OPTION_GROUPS(&run),
		{ destination_options, &run.destination },
		{ 0 },
	};
	int status = parse_arguments(&stat_command, groups, argc, argv, &run.arguments);

	if (!status)
		status = execute(&run, &job);
	job_destroy(&job);
	run_destroy(&run);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.synopsis = "[OPTION...] PROBE... [--until PROBE] [-- COMMAND...]",
	.summary = "Keep counts, sums and histograms in the kernel.",
	.description =
		"An EXPR is any value that the probe could record, or pid, tid, comm, cpu, time,\n"
		"caller, stack or duration. In a span it is read at the start if it can be; end it\n"
		"with @start or @end to choose. Without --match, spans are paired by task.\n"
		"--format also takes openmetrics, for Prometheus, folded, for flame graphs, and html.\n",
	.examples =
		"  tapline stat 'f vfs_read%return' --by comm --hist duration -d 10\n"
		"  tapline stat 't irq_handler_entry if irq == 65' --by pid --last time -i 1\n"
		"  tapline stat 't irq_handler_entry' --until 't irq_handler_exit' --by irq --hist duration\n"
		"  tapline stat 't sched_waking' --until 't sched_switch' --match p=next --max duration\n"
		"  tapline stat 't kfree_skb' --by reason -i 15 --format openmetrics -o drops.prom\n"
		"  tapline stat 't kmalloc' --by stack --sum bytes_req --format folded -d 10\n",
	.runs_program = true,
	.run = keep_statistics,
};
