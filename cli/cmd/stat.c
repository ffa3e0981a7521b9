// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "run.h"
#include "stop.h"

struct stat_output {
	const char *replaced; /* -o's file, if each result takes its place */
	bool has_intervals;
	struct tapline_result *total; /* of all intervals, where that is wanted */
};

struct job {
	struct word_list by, sum, min, max, mean, last, hist;
	bool open;
	const char *sort;
	uint64_t top;
	uint64_t keys;
	uint64_t interval; /* in ns; 0 for none */

	struct tapline_stat *stat;
	struct stat_output output;
	uint64_t next_read;
};

static int set_keys(void *job, const char *text)
{
	return parse_count("--keys", text, UINT32_MAX, &((struct job *)job)->keys);
}

static int set_top(void *job, const char *text)
{
	return parse_count("--top", text, UINT32_MAX, &((struct job *)job)->top);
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
	{ "mean", 0, "EXPR", "Its mean", STORED_IN(struct job, mean) },
	{ "last", 0, "EXPR", "Its latest value", STORED_IN(struct job, last) },
	{ "hist", 0, "EXPR", "Its histogram and percentiles", STORED_IN(struct job, hist) },
	{ "sort", 0, "LABEL", "Falling order of count, a key, or such as sum:EXPR",
	  STORED_IN(struct job, sort) },
	{ "top", 0, "N", "Only the first N rows", .set = set_top },
	{ "open", 0, NULL, "Count the spans that never ended", STORED_IN(struct job, open) },
	{ "keys", 0, "N", "Room for this many keys on each CPU", .set = set_keys },
	{ "interval", 'i', "SECONDS", "Show each interval as it ends", .set = set_interval },
	{ "buffer", 'b', "SIZE", "No effect, since stat has no ring", .set = ignore_ring_size },
	{ 0 },
};

/* ---- Where results go: down a stream, over a terminal's screen, or in place of a file ---- */

#define CLEAR_SCREEN "\033[H\033[2J"
/* Long lines are cut at the edge meanwhile, so that each takes one row. */
#define STOP_WRAPPING "\033[?7l"
#define RESUME_WRAPPING "\033[?7h"

/* It must come before the run opens its output. */
static int choose_output(struct stat_output *output, struct run *run,
			 const struct tapline_stat *stat, bool has_intervals)
{
	const struct tapline_format *format = &run->destination.format;
	const char *path = run->destination.path;
	struct tapline_error *error = NULL;

	output->has_intervals = has_intervals;
	if (tapline_stat_check_format(stat, format->result_format, &error))
		return fail_with(error);
	if (!format->is_cumulative || !path || !replace_is_possible(path))
		return STATUS_OK;
	output->replaced = path;
	run->destination.path = NULL;
	return replace_check(path);
}

static bool redraws_screen(const struct stat_output *output, const struct run *run)
{
	return output->has_intervals &&
	       run->destination.format.result_format == TAPLINE_RESULT_TEXT &&
	       takes_escapes(run->output);
}

static void write_text(struct run *run, const char *text)
{
	tapline_printer_write(run->printer, text, strlen(text));
}

static void fill_screen(struct run *run, const char *text, size_t size)
{
	struct winsize window = { 0 };
	size_t shown = 0, lines = 0, room;
	char note[64];

	ioctl(run->output, TIOCGWINSZ, &window);
	room = window.ws_row > 2 ? window.ws_row - 2U : SIZE_MAX;
	for (size_t at = 0; at < size; at++)
		if (text[at] == '\n' && ++lines <= room)
			shown = at + 1;
	write_text(run, CLEAR_SCREEN STOP_WRAPPING);
	tapline_printer_write(run->printer, text, shown);
	write_text(run, RESUME_WRAPPING);
	if (lines <= room)
		return;
	snprintf(note, sizeof(note), "... and %zu more lines\n", lines - room);
	write_text(run, note);
}

static int deliver(const struct stat_output *output, struct run *run,
		   const struct tapline_result *result, bool fills_screen)
{
	struct capture rows;
	int status = capture_begin(&rows);

	if (!status &&
	    tapline_result_print(result, run->destination.format.result_format, rows.stream))
		status = fail_with(NULL);
	status = capture_end(&rows, status);
	if (!status && output->replaced)
		status = replace_file(output->replaced, rows.text, rows.size);
	else if (!status && fills_screen)
		fill_screen(run, rows.text, rows.size);
	else if (!status)
		tapline_printer_write(run->printer, rows.text, rows.size);
	/* The run reports a failure, when it next flushes. */
	tapline_printer_flush(run->printer);
	free(rows.text);
	return status;
}

static int add_to_total(struct stat_output *output, struct tapline_result *result)
{
	int failure;

	if (!output->total) {
		output->total = result;
		return STATUS_OK;
	}
	failure = tapline_result_add(output->total, result);
	tapline_result_destroy(result);
	return failure ? fail_with(NULL) : STATUS_OK;
}

static int write_page(struct stat_output *output, struct tapline_result *result,
		      const struct tapline_tally *final_tally, FILE *stream)
{
	int status;

	if (!output->total)
		tapline_page_begin(stream);
	if (output->has_intervals && tapline_page_add_interval(result, stream)) {
		tapline_result_destroy(result);
		return fail_with(NULL);
	}
	status = add_to_total(output, result);
	if (!status && final_tally && tapline_page_end(output->total, final_tally, stream))
		return fail_with(NULL);
	return status;
}

/* The page is written as it goes, so that the intervals need not be kept. */
static int add_to_page(struct stat_output *output, struct run *run, struct tapline_result *result,
		       bool is_last)
{
	struct tapline_tally *tally = NULL;
	struct tapline_error *error = NULL;
	struct capture page;
	int status = capture_begin(&page);

	if (!status && is_last && tapline_session_tally(run->session, &tally, &error))
		status = fail_with(error);
	if (status)
		tapline_result_destroy(result);
	else
		status = write_page(output, result, tally, page.stream);
	tapline_tally_destroy(tally);
	return run_print_capture(run, &page, status);
}

static int show_rows(struct stat_output *output, struct run *run, struct tapline_result *result,
		     bool is_last)
{
	bool redraws = redraws_screen(output, run);
	/* A screen that was redrawn for each interval has kept none of them, so it ends with the sum. */
	bool shows_total = run->destination.format.is_cumulative || (redraws && is_last);
	int status = shows_total ? STATUS_OK : deliver(output, run, result, redraws);

	if (status || !(shows_total || redraws)) {
		tapline_result_destroy(result);
		return status;
	}
	status = add_to_total(output, result);
	if (status || !shows_total)
		return status;
	if (redraws)
		write_text(run, "\nThe whole run:\n");
	return deliver(output, run, output->total, false);
}

/* Takes the result over. */
static int show_result(struct stat_output *output, struct run *run, struct tapline_result *result,
		       bool is_last)
{
	return (run->destination.format.uses & TAPLINE_FORMAT_PAGE ?
			add_to_page :
			show_rows)(output, run, result, is_last);
}

/* ---- The run's steps ---- */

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
	options.mean = job->mean.words;
	options.sort = job->sort;
	options.top = job->top;
	options.last = job->last.words;
	options.hist = job->hist.words;
	options.until = run->span.until;
	options.match = run->span.match.words;
	options.keys = job->keys;
	options.spans = run->span.spans;
	options.open = job->open;
	options.intervals = job->interval;
	if (tapline_stat_create(run->set.probes, &options, &job->stat, &error))
		return fail_with(error);
	for (size_t i = 0; (warning = tapline_stat_warning(job->stat, i)); i++)
		say("warning: %s", warning);
	if (!job->open)
		run_warn_of_span_scope(run, true);
	return choose_output(&job->output, run, job->stat, job->interval);
}

static void announce_memory(const struct job *job, const struct run *run)
{
	uint32_t keys;
	uint64_t kib = (tapline_stat_memory(job->stat, run->session, &keys) + 1023) / 1024;
	bool is_small = kib < 10240;
	char room[64] = "";

	if (!job->open)
		snprintf(room, sizeof(room), ", with room for %" PRIu32 " key%s on each CPU", keys,
			 keys == 1 ? "" : "s");
	say("tables take %" PRIu64 "%c of kernel memory%s", is_small ? kib : (kib + 1023) / 1024,
	    is_small ? 'K' : 'M', room);
}

static int attach(struct run *run, void *state)
{
	struct job *job = state;
	struct tapline_error *error = NULL;

	announce_memory(job, run);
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
	return show_result(&job->output, run, result, is_last);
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
		/* Reads stay a whole number of intervals apart. Any that are overdue are skipped. */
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
	const struct word_list *lists[] = { &job->by,	&job->sum,  &job->min, &job->max,
					    &job->mean, &job->last, &job->hist };

	tapline_result_destroy(job->output.total);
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
		{ span_options, &run.span },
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
		"caller, stack, ustack or duration. In a span it is read at the start if it can be;\n"
		"end it with @start or @end to choose. Without --match, spans are paired by task.\n"
		"--format also takes openmetrics, for Prometheus, folded, for flame graphs, and html.\n",
	.examples =
		"  tapline stat 'f vfs_read%return' --by comm --hist duration -d 10\n"
		"  tapline stat 'syscall *%return' --sum duration --mean duration --sort sum --top 10\n"
		"  tapline stat 't irq_handler_entry if irq == 65' --by pid --last time -i 1\n"
		"  tapline stat 't irq_handler_entry' --until 't irq_handler_exit' --by irq --hist duration\n"
		"  tapline stat wakeup --by comm --max duration\n"
		"  tapline stat 't kmalloc' --until 't kfree' --match ptr --open --by stack --sum bytes_alloc\n"
		"  tapline stat 't kfree_skb' --by reason -i 15 --format openmetrics -o drops.prom\n"
		"  tapline stat 't kmalloc' --by stack --sum bytes_req --format folded -d 10\n",
	.runs_program = true,
	.run = keep_statistics,
};
