// SPDX-License-Identifier: GPL-2.0
#include "stat_output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "replace.h"

#define CLEAR_SCREEN "\033[H\033[2J"
/* Long lines are cut at the edge meanwhile, so that each takes one row. */
#define STOP_WRAPPING "\033[?7l"
#define RESUME_WRAPPING "\033[?7h"

int stat_output_choose(struct stat_output *output, struct run *run, const struct tapline_stat *stat,
		       bool has_intervals)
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

static bool is_like_top(const struct stat_output *output, const struct run *run)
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
	bool like_top = is_like_top(output, run);
	/* A screen that was redrawn for each interval has kept none of them, so it ends with the sum. */
	bool shows_total = run->destination.format.is_cumulative || (like_top && is_last);
	int status = shows_total ? STATUS_OK : deliver(output, run, result, like_top);

	if (status || !(shows_total || like_top)) {
		tapline_result_destroy(result);
		return status;
	}
	status = add_to_total(output, result);
	if (status || !shows_total)
		return status;
	if (like_top)
		write_text(run, "\nThe whole run:\n");
	return deliver(output, run, output->total, false);
}

int stat_output_show(struct stat_output *output, struct run *run, struct tapline_result *result,
		     bool is_last)
{
	return (run->destination.format.uses & TAPLINE_FORMAT_PAGE ?
			add_to_page :
			show_rows)(output, run, result, is_last);
}

void stat_output_destroy(struct stat_output *output)
{
	tapline_result_destroy(output->total);
}
