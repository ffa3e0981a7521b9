// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "run.h"
#include "stop.h"

#define PROGRESS_INTERVAL (NS_PER_SECOND / 4)
#define ERASE_LINE "\033[K"

struct job {
	const char *path;
	bool replace;
	bool explains;
	struct word_list triggers;
	bool has_snapshots;
	uint64_t snapshot_limit; /* 0 for none */

	/* In the run's probes. */
	size_t first_trigger;
	size_t past_triggers;
	struct tapline_recorder *recorder;
	uint64_t announced_snapshots;
	bool shows_progress;
	uint64_t next_progress;
};

/* For the handler of SIGUSR1. */
static struct tapline_recorder *volatile signalled_recorder;

static int set_path(void *job, const char *path)
{
	if (!*path || !strcmp(path, "-"))
		return fail_usage("-o needs a directory's name");
	((struct job *)job)->path = path;
	return STATUS_OK;
}

static int add_trigger(void *state, const char *probe)
{
	struct job *job = state;

	job->has_snapshots = true;
	return add_word(&job->triggers, probe);
}

static int set_snapshots(void *state, const char *text)
{
	struct job *job = state;

	job->has_snapshots = true;
	job->snapshot_limit = 0;
	if (!strcmp(text, "all"))
		return STATUS_OK;
	return parse_count("--snapshots, unless it is \"all\",", text, UINT32_MAX,
			   &job->snapshot_limit);
}

static const struct cli_option record_options[] = {
	{ "output", 'o', "DIR", "The directory to make", .set = set_path },
	{ "force", 0, NULL, "Replace a recording that is in DIR", STORED_IN(struct job, replace) },
	{ "explain", 0, NULL, "Also record what 'report --explain' needs",
	  STORED_IN(struct job, explains) },
	{ "snapshot-on", 0, "PROBE", "Save only what leads up to a hit of this", .set = add_trigger,
	  .repeats = true },
	{ "snapshots", 0, "N|all", "Stop after this many snapshots, not after one",
	  .set = set_snapshots },
	{ 0 },
};

static int compile(struct run *run, void *state)
{
	struct job *job = state;
	struct tapline_error *error = NULL;
	int status;

	job->first_trigger = tapline_probes_count(run->set.probes);
	for (size_t i = 0; i < job->triggers.count; i++) {
		size_t before = tapline_probes_count(run->set.probes);

		if (tapline_probes_add(run->set.probes, job->triggers.words[i], &error))
			return fail_with(error);
		if (tapline_probes_count(run->set.probes) == before)
			return fail_usage("--snapshot-on needs a probe");
	}
	status = run_join_spans(run, job->triggers.count ? job->first_trigger : 0);
	job->past_triggers = job->triggers.count ? tapline_probes_count(run->set.probes) : 0;
	if (!status && job->explains && tapline_probes_add_evidence(run->set.probes, &error))
		return fail_with(error);
	return status;
}

static void ask_for_snapshot(int number __attribute__((unused)))
{
	int saved_errno = errno;

	if (signalled_recorder)
		tapline_recorder_snapshot(signalled_recorder);
	errno = saved_errno;
}

/* COMMAND has been forked by now, and keeps the limit and the disposition that it had. */
static void prepare_process(void)
{
	struct sigaction action = { .sa_handler = ask_for_snapshot, .sa_flags = SA_RESTART };
	struct rlimit files;
	sigset_t mask;

	sigaction(SIGUSR1, &action, NULL);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	sigprocmask(SIG_UNBLOCK, &mask, NULL);
	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int attach(struct run *run, void *state)
{
	const struct tapline_probes *probes = run->set.probes;
	struct tapline_recorder_options options;
	struct tapline_error *error = NULL;
	struct job *job = state;

	prepare_process();
	for (size_t i = 0; i < tapline_probes_count(probes) && !stop_is_due(); i++)
		if ((i >= job->first_trigger && i < job->past_triggers ?
			     tapline_session_add_trigger :
			     tapline_session_add)(run->session, tapline_probes_get(probes, i),
						  &error))
			return fail_with(error);
	if (stop_is_due())
		return STATUS_OK;
	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.snapshots = job->snapshot_limit;
	options.replace = job->replace;
	if (tapline_recorder_create(run->session, run->set.target, job->path, &options,
				    &job->recorder, &error))
		return fail_with(error);
	if (tapline_recorder_warning(job->recorder))
		say("warning: %s", tapline_recorder_warning(job->recorder));
	signalled_recorder = job->recorder;
	return STATUS_OK;
}

static uint64_t written(const struct job *job, enum tapline_recorder_number which)
{
	return tapline_recorder_number(job->recorder, which);
}

static const char *describe_size(const struct job *job, char *text, size_t room)
{
	uint64_t events = written(job, TAPLINE_RECORDER_EVENTS);
	double kib = (double)written(job, TAPLINE_RECORDER_BYTES) / 1024;

	snprintf(text, room, "%" PRIu64 " event%s (%.1f%c)", events, events == 1 ? "" : "s",
		 kib < 1024 ? kib : kib / 1024, kib < 1024 ? 'K' : 'M');
	return text;
}

/* The cursor goes back to the start of the line, so that any message takes its place. */
static void show_progress(struct job *job)
{
	uint64_t now = monotonic_ns();
	char size[64];

	if (now < job->next_progress)
		return;
	job->next_progress = now + PROGRESS_INTERVAL;
	fprintf(stderr, ERASE_LINE "%s, %" PRIu64 " lost", describe_size(job, size, sizeof(size)),
		written(job, TAPLINE_RECORDER_LOST));
	if (job->has_snapshots)
		fprintf(stderr, "; waiting for snapshot %" PRIu64, job->announced_snapshots + 1);
	putc('\r', stderr);
	fflush(stderr);
}

static void erase_progress(const struct job *job)
{
	if (job->shows_progress)
		fputs(ERASE_LINE, stderr);
}

static void announce_snapshots(struct job *job)
{
	while (job->announced_snapshots < written(job, TAPLINE_RECORDER_SNAPSHOTS)) {
		erase_progress(job);
		say("saved snapshot %" PRIu64, ++job->announced_snapshots);
	}
}

static int tick(struct run *run __attribute__((unused)), void *state)
{
	struct job *job = state;

	announce_snapshots(job);
	if (job->snapshot_limit && job->announced_snapshots == job->snapshot_limit)
		stop_now();
	else if (job->shows_progress)
		show_progress(job);
	return STATUS_OK;
}

static int finish(struct run *run __attribute__((unused)), void *state)
{
	struct job *job = state;
	struct tapline_error *error = NULL;
	char size[64];

	announce_snapshots(job);
	erase_progress(job);
	if (tapline_recorder_finish(job->recorder, &error))
		return fail_with(error);
	if (job->has_snapshots && !job->announced_snapshots)
		say("no snapshot was taken, so %s has no events", job->path);
	else
		say("wrote %s to %s", describe_size(job, size, sizeof(size)), job->path);
	return STATUS_OK;
}

static void detach(void *state __attribute__((unused)))
{
	signalled_recorder = NULL;
}

static int execute(struct run *run, struct job *job)
{
	const struct run_steps steps = {
		.state = job,
		.compile = compile,
		.attach = attach,
		.tick = tick,
		.finish = finish,
		.detach = detach,
		/* Gaps are in the recording, and the summary adds them up. */
		.only_notices = true,
	};

	if (!job->path)
		return fail_usage("record needs -o DIR, a directory to make");
	job->shows_progress = takes_escapes(STDERR_FILENO);
	run->set.duration = true;
	run->set.may_be_empty = job->explains && job->triggers.count;
	run->options.overwrite = job->has_snapshots;
	return run_execute(run, &steps);
}

static int record(int argc, char **argv)
{
	struct job job = { .snapshot_limit = 1 };
	struct run run = { 0 };
	const struct option_group groups[] = {
		{ record_options, &job },
		RUN_OPTION_GROUPS(&run),
		{ span_options, &run.span },
		{ count_options, &run },
		{ ring_options, &run },
		{ summary_format_options, &run.destination },
		{ 0 },
	};
	int status = parse_arguments(&record_command, groups, argc, argv, &run.arguments);

	if (!status)
		status = execute(&run, &job);
	tapline_recorder_destroy(job.recorder);
	free(job.triggers.words);
	run_destroy(&run);
	return status;
}

const struct command record_command = {
	.name = "record",
	.synopsis = "-o DIR [OPTION...] PROBE... [-- COMMAND...]",
	.summary = "Write events to a CTF trace, or only those that lead up to a rare one.",
	.description =
		"'tapline report DIR' prints the recording, and babeltrace2 opens it as it is.\n"
		"With --snapshot-on or --snapshots, events overwrite each other in memory. The latest\n"
		"three quarters of -b are saved when that probe hits, or on SIGUSR1. With both\n"
		"--snapshot-on and --until, the span from the one to the other is what triggers.\n",
	.examples =
		"  tapline record -o reads 'f vfs_read%return count $retval' -- make\n"
		"  tapline record -o hunt --snapshot-on 'f mydrv_irq%return if duration > 200us' 'irq:*'\n"
		"  tapline record -o late --explain --snapshot-on 'wakeup if duration > 200us'\n"
		"  tapline record -o flight --snapshots all -b 16M sched:sched_switch\n",
	.runs_program = true,
	.run = record,
};
