// SPDX-License-Identifier: GPL-2.0
#include "run.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "stop.h"

/* A smaller change in the wall clock's offset is only the error of reading two clocks. */
#define WALL_STEP_NS 1000000

/* The context of a read. A read also fails when a handler cannot print, so that is noted here. */
struct relay {
	struct run *run;
	struct tapline_handlers handlers;
	int output_error;
};

static int set_duration(void *run, const char *text)
{
	return parse_seconds("-d", text, &((struct run *)run)->duration);
}

static int add_pid(void *state, const char *text)
{
	struct run *run = state;
	uint32_t *pids;
	uint64_t pid;
	int status = parse_count("-p", text, INT_MAX, &pid);

	if (status)
		return status;
	pids = reallocarray(run->pids, run->options.pid_count + 1, sizeof(*pids));
	if (!pids)
		return fail_with(NULL);
	pids[run->options.pid_count++] = pid;
	run->options.pids = run->pids = pids;
	return STATUS_OK;
}

static int set_count(void *run, const char *text)
{
	return parse_count("-n", text, INT64_MAX, &((struct run *)run)->options.max_events);
}

static int set_ring_size(void *run, const char *text)
{
	return parse_size("-b", text, &((struct run *)run)->options.ring_size);
}

const struct cli_option run_options[] = {
	{ "duration", 'd', "SECONDS", "Stop after this long, such as 10, 500ms or 2m",
	  .set = set_duration },
	{ "pid", 'p', "PID", "Only this process, with all its threads; repeatable", .set = add_pid,
	  .repeats = true },
	{ "follow", 'F', NULL, "Only COMMAND and its descendants",
	  STORED_IN(struct run, options.follow) },
	{ "cgroup", 0, "PATH", "Only the tasks in this cgroup, or below it",
	  STORED_IN(struct run, options.cgroup) },
	{ "cpus", 'C', "CPULIST", "Only these CPUs, such as 0,2-5",
	  STORED_IN(struct run, options.cpus) },
	{ "strict", 0, NULL, "Exit with 3 if anything was lost", STORED_IN(struct run, strict) },
	{ 0 },
};

const struct cli_option ring_options[] = {
	{ "buffer", 'b', "SIZE", "Size of a CPU's ring, such as 64K", .set = set_ring_size },
	{ 0 },
};

const struct cli_option count_options[] = {
	{ "count", 'n', "COUNT", "Stop after this many events", .set = set_count },
	{ 0 },
};

static int check_options(const struct run *run)
{
	if (run->options.follow && run->options.pid_count)
		return fail_usage("-p and -F each choose what to trace; give only one of them");
	if (run->options.follow && !run->arguments.program)
		return fail_usage(
			"-F follows a command; end the line with -- COMMAND, or use -p PID");
	return destination_check_time(&run->destination);
}

static int first_failure(int status, int next)
{
	return status ? status : next;
}

static int take_step(struct run *run, const struct run_steps *steps,
		     int (*step)(struct run *run, void *state))
{
	return step ? step(run, steps->state) : STATUS_OK;
}

static bool is_json(const struct run *run)
{
	return run->destination.format.json;
}

static int print_event(void *context, const struct tapline_event *event)
{
	struct relay *relay = context;

	relay->output_error = tapline_printer_event(relay->run->printer, event);
	return relay->output_error;
}

static int print_gap(void *context, const struct tapline_gap *gap)
{
	struct relay *relay = context;

	relay->output_error = tapline_printer_gap(relay->run->printer, gap);
	return relay->output_error;
}

static int print_notice(void *context, const struct tapline_notice *notice)
{
	struct relay *relay = context;

	tapline_printer_notice(relay->run->printer, notice);
	/* On a terminal, the notice then stands where it happened. */
	relay->output_error = tapline_printer_flush(relay->run->printer);
	if (!is_json(relay->run))
		say("%s", tapline_notice_message(notice));
	return relay->output_error;
}

static int flush_output(struct run *run)
{
	int result = tapline_printer_flush(run->printer);
	bool is_news = result && !run->output_is_closed;

	run->output_is_closed = result;
	if (!is_news || result == -EPIPE)
		return STATUS_OK;
	return fail("cannot write to %s: %s",
		    run->destination.path ? run->destination.path : "standard output",
		    strerror(-result));
}

static int read_with(struct relay *relay, int (*read)(struct tapline_session *session,
						      const struct tapline_handlers *handlers,
						      struct tapline_error **error))
{
	struct tapline_error *error = NULL;
	int result = read(relay->run->session, &relay->handlers, &error);
	int status = flush_output(relay->run);

	return !result || relay->output_error ? status : fail_with(error);
}

static uint64_t choose_pause(const struct run *run)
{
	uint64_t pause = tapline_session_pause(run->session);

	return run->longest_pause && run->longest_pause < pause ? run->longest_pause : pause;
}

/* The run ends with the last of -p's processes, unless it has a COMMAND to end with. */
static void pause_reading(struct run *run)
{
	bool watches = run->pidfd_count && !run->program.pid;

	if (!stop_sleep(choose_pause(run), watches ? run->pidfds[run->pidfd_count - 1] : -1))
		return;
	close(run->pidfds[--run->pidfd_count]);
	if (!run->pidfd_count)
		stop_now();
}

/* The wall clock can be set, and it runs on while the machine is suspended. */
static void follow_wall_clock(struct run *run)
{
	uint64_t before, after, offset;
	struct timespec wall;

	if (run->destination.time_style != TAPLINE_TIME_WALL)
		return;
	do {
		before = monotonic_ns();
		clock_gettime(CLOCK_REALTIME, &wall);
		after = monotonic_ns();
	} while (after - before > WALL_STEP_NS / 2);
	offset = wall.tv_sec * NS_PER_SECOND + wall.tv_nsec - after;
	if (llabs((long long)(offset - run->wall_offset)) > WALL_STEP_NS)
		run->wall_offset = offset;
	tapline_printer_set_time(run->printer, TAPLINE_TIME_WALL, 0, run->wall_offset);
}

static int follow_stream(struct run *run, const struct run_steps *steps)
{
	struct relay relay = { .run = run };
	int status = STATUS_OK;

	relay.handlers = (struct tapline_handlers){
		.size = sizeof(relay.handlers),
		.context = &relay,
		.event = steps->only_notices ? NULL : print_event,
		.gap = steps->only_notices ? NULL : print_gap,
		.notice = print_notice,
	};
	while (!stop_is_due() && !program_has_exited(&run->program)) {
		follow_wall_clock(run);
		status = read_with(&relay, tapline_session_read);
		if (!status)
			status = take_step(run, steps, steps->tick);
		if (status || run->output_is_closed)
			break;
		if (tapline_session_is_complete(run->session))
			stop_now();
		else
			pause_reading(run);
	}
	tapline_session_disarm(run->session, NULL);
	program_stop(&run->program);
	follow_wall_clock(run);
	if (!status && !run->output_is_closed)
		status = read_with(&relay, tapline_session_drain);
	return status ? status : take_step(run, steps, steps->finish);
}

int run_print_capture(struct run *run, struct capture *capture, int status)
{
	status = capture_end(capture, status);
	if (!status)
		tapline_printer_write(run->printer, capture->text, capture->size);
	free(capture->text);
	return status;
}

static int print_json_summary(struct run *run, const struct tapline_tally *tally)
{
	struct capture summary;
	int status = capture_begin(&summary);

	if (!status)
		summary_print_json(tally, summary.stream);
	return run_print_capture(run, &summary, status);
}

static bool may_write(const struct run *run)
{
	return run->has_traced || !destination_has_earlier_output(&run->destination, run->output);
}

static int summarize(struct run *run, bool *lost_any)
{
	struct tapline_tally *tally = NULL;
	struct tapline_error *error = NULL;
	int status;

	if (run->session && tapline_session_tally(run->session, &tally, &error))
		return fail_with(error);
	*lost_any = tapline_tally_number(tally, TAPLINE_TALLY_ALL, TAPLINE_TALLY_LOST);
	status = is_json(run) && may_write(run) ? print_json_summary(run, tally) : STATUS_OK;
	status = first_failure(flush_output(run), status);
	if (!is_json(run) || *lost_any)
		summary_print_text(tally,
				   run->session ? tapline_session_ring_size(run->session) : 0,
				   stderr);
	probe_set_check_files(&run->set, NULL, 0);
	probe_set_explain_silence(&run->set, tally);
	tapline_tally_destroy(tally);
	return status;
}

static int watch_process(struct run *run, unsigned int pid)
{
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd >= 0) {
		run->pidfds[run->pidfd_count++] = pidfd;
		return STATUS_OK;
	}
	if (errno == ESRCH)
		return fail_usage("there is no process %u", pid);
	if (errno == EINVAL || errno == ENOENT)
		return fail_usage(
			"%u is a thread: give -p its process, and filter with 'if tid == %u'", pid,
			pid);
	return fail("cannot watch process %u: %m", pid);
}

static int watch_processes(struct run *run)
{
	int status = STATUS_OK;

	run->pidfds = calloc(run->options.pid_count + 1, sizeof(*run->pidfds));
	if (!run->pidfds)
		return fail_with(NULL);
	for (size_t i = 0; !status && i < run->options.pid_count; i++)
		status = watch_process(run, run->pids[i]);
	return status;
}

static int open_session(struct run *run)
{
	struct tapline_error *error = NULL;
	const char *reason;

	if (tapline_avoid_isolated_cpus(&error))
		warn_with(error);
	run->options.size = sizeof(run->options);
	if (run->options.follow)
		run->options.pid = run->program.pid;
	run->options.engine = run->set.engine;
	if (tapline_session_create(&run->options, &run->session, &error))
		return fail_with(error);
	tapline_session_engine(run->session, &reason);
	if (reason)
		say("using eBPF (%s)", reason);
	return STATUS_OK;
}

static int open_output(struct run *run)
{
	struct tapline_printer_options options;
	int status = destination_open(&run->destination, &run->output);

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.json = is_json(run);
	if (!status && tapline_printer_create(run->output, &options, &run->printer))
		return fail_with(NULL);
	return status;
}

int run_attach_to_rings(struct run *run, void *state __attribute__((unused)))
{
	const struct tapline_probes *probes = run->set.probes;
	struct tapline_error *error = NULL;

	for (size_t i = 0; i < tapline_probes_count(probes) && !stop_is_due(); i++)
		if (tapline_session_add(run->session, tapline_probes_get(probes, i), &error))
			return fail_with(error);
	return STATUS_OK;
}

static int check_inputs(const struct run *run)
{
	char found[PATH_MAX];
	int status = destination_check_inputs(&run->destination, &run->set);

	if (status || !run->arguments.program)
		return status;
	status = program_find(run->arguments.program[0], found);
	return status ? status : destination_check_input(&run->destination, found);
}

static int prepare(struct run *run, const struct run_steps *steps)
{
	struct tapline_error *error = NULL;
	int status = check_options(run);

	if (!status)
		status = check_inputs(run);
	if (!status)
		status = watch_processes(run);
	if (!status)
		status = probe_set_load(&run->set, &run->arguments);
	if (!status)
		status = take_step(run, steps, steps->compile);
	if (status)
		return status;
	probe_set_print_warnings(&run->set);
	if (run->arguments.program)
		status = program_fork(&run->program, run->arguments.program);
	if (!status && !stop_is_due())
		status = open_session(run);
	if (!status && run->session)
		status = take_step(run, steps, steps->attach);
	if (!status)
		status = open_output(run);
	if (!status && steps->analysis && tapline_printer_analyze(run->printer, *steps->analysis))
		status = fail_with(NULL);
	if (!status && !stop_is_due() && !steps->only_notices &&
	    tapline_printer_load_symbols(run->printer, run->set.target, run->set.probes, &error))
		warn_with(error);
	return status;
}

static void announce(const struct run *run)
{
	size_t count = tapline_session_probe_count(run->session);
	const char *warning = tapline_session_warning(run->session);
	struct tapline_tally *tally = NULL;

	if (warning)
		say("%s", warning);
	probe_set_check_files(&run->set, run->pids, run->options.pid_count);
	if (run->set.wait)
		tapline_session_tally(run->session, &tally, NULL);
	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		const char *state = tapline_tally_text(tally, i, TAPLINE_TALLY_STATE);

		if (strcmp(state, "armed") != 0)
			say("%s is %s; it will be armed when its module is next loaded",
			    tapline_tally_text(tally, i, TAPLINE_TALLY_EVENT), state);
	}
	tapline_tally_destroy(tally);
	if (!run->program.pid)
		say("armed %zu probe%s; Ctrl-C stops", count, count == 1 ? "" : "s");
}

static int show_progress(size_t armed, size_t total, void *context __attribute__((unused)))
{
	if (!stop_is_due())
		say("still arming: %zu of %zu probes; Ctrl-C stops", armed, total);
	return stop_is_due();
}

static int arm(struct run *run)
{
	struct tapline_error *error = NULL;
	int result = -EINTR;

	tapline_printer_set_time(run->printer, run->destination.time_style, monotonic_ns(), 0);
	tapline_session_watch_arming(run->session, show_progress, NULL);
	while (result == -EINTR && !stop_is_due())
		result = tapline_session_arm(run->session, &error);
	if (result)
		return result == -EINTR ? STATUS_OK : fail_with(error);
	stop_disarms(run->session);
	/* Only now, so that a run that is refused or stopped first leaves an earlier file whole. */
	if (destination_empty(&run->destination, run->output))
		return STATUS_FAILED;
	run->has_traced = true;
	if (stop_is_due())
		return STATUS_OK;
	stop_after(run->duration);
	announce(run);
	program_start(&run->program);
	stop_tells(&run->program);
	return STATUS_OK;
}

static int close_output(struct run *run)
{
	tapline_printer_destroy(run->printer);
	run->printer = NULL;
	if (!run->has_traced)
		destination_abandon(&run->destination, run->output);
	/* A network file system may report a failed write only now. */
	if (run->output >= 0 && close(run->output) && errno != EINTR && !run->output_is_closed)
		return fail("cannot write the output: %m");
	return STATUS_OK;
}

int run_execute(struct run *run, const struct run_steps *steps)
{
	bool lost_any = false;
	int status;

	run->output = -1;
	stop_install();
	status = prepare(run, steps);
	if (!status && run->session)
		status = arm(run);
	if (!status) {
		if (run->has_traced)
			status = follow_stream(run, steps);
		status = first_failure(status, summarize(run, &lost_any));
	}
	stop_after(0);
	stop_disarms(NULL);
	if (steps->detach)
		steps->detach(steps->state);
	tapline_session_destroy(run->session);
	run->session = NULL;
	while (run->pidfd_count)
		close(run->pidfds[--run->pidfd_count]);
	status = first_failure(status, close_output(run));
	status = first_failure(status, program_wait(&run->program));
	return first_failure(status, run->strict && lost_any ? STATUS_LOST : STATUS_OK);
}

void run_destroy(struct run *run)
{
	probe_set_destroy(&run->set);
	free(run->span.match.words);
	free(run->pids);
	free(run->pidfds);
}

int run_like_trace(const struct command *command, struct run *run, const struct run_steps *steps,
		   int argc, char **argv)
{
	const struct option_group groups[] = {
		RUN_OPTION_GROUPS(run),
		{ span_options, &run->span },
		{ count_options, run },
		{ ring_options, run },
		{ time_options, &run->destination },
		{ destination_options, &run->destination },
		{ 0 },
	};
	int status = parse_arguments(command, groups, argc, argv, &run->arguments);

	if (!status)
		status = run_execute(run, steps);
	run_destroy(run);
	return status;
}
