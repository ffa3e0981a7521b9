/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that attach probes share: options, COMMAND, signals, summary and status. */
#ifndef TAPLINE_CLI_RUN_H
#define TAPLINE_CLI_RUN_H

#include "cli.h"
#include "program.h"

struct span_choice {
	const char *until;
	struct word_list match;
	uint64_t spans;
};

/* Start with it zeroed. */
struct run {
	struct arguments arguments;
	struct probe_set set;
	struct destination destination;
	struct tapline_session_options options;
	uint64_t duration; /* in ns; 0 for no limit */
	bool strict;
	struct span_choice span;

	/* A command's steps may use the session from attach() on, and the printer after that. */
	struct tapline_session *session;
	struct tapline_printer *printer;
	uint64_t longest_pause; /* in ns, before the next tick; 0 for no limit */
	bool has_traced; /* it was armed, so its output replaces any that was there */

	struct program program;
	uint32_t *pids; /* of -p, which the options point to */
	int *pidfds; /* of those that have not been seen to exit */
	size_t pidfd_count;
	uint64_t wall_offset; /* from CLOCK_MONOTONIC to CLOCK_REALTIME, as the printer has it */
	int output;
	bool output_is_closed; /* its reader has left, as head does, which is no failure */
};

/* What one command does with its probes. Each step returns an exit status, and may be NULL. */
struct run_steps {
	void *state;
	/* Compiles whatever the command has beyond run->set, before anything is started. */
	int (*compile)(struct run *run, void *state);
	/* Adds the plans to run->session. */
	int (*attach)(struct run *run, void *state);
	/* After each read, so at least 50 times a second. */
	int (*tick)(struct run *run, void *state);
	/* Once the session is disarmed and drained, before the summary; never if it was not armed. */
	int (*finish)(struct run *run, void *state);
	/* Just before the session is destroyed, whatever has happened. */
	void (*detach)(void *state);
	/* Events and gaps are read, but not printed. */
	bool only_notices;
	/* The printer makes this of the events. */
	const enum tapline_analysis *analysis;
};

/* The state of each is a struct run. */
extern const struct cli_option run_options[]; /* -d, -p, -F, --cgroup, -C, --strict */
extern const struct cli_option ring_options[]; /* -b */
extern const struct cli_option count_options[]; /* -n */
/* --until, --match and --spans; the state is a struct span_choice. */
extern const struct cli_option span_options[];

/* For a list of groups. A command adds its destination's options, and its own. */
#define RUN_OPTION_GROUPS(run)                                                                 \
	{ run_options, run }, { probe_options, &(run)->set }, { engine_options, &(run)->set }, \
	{                                                                                      \
		module_options, &(run)->set                                                    \
	}

/* spans.c. If the run has any of those options, makes the probes from @first on start spans. */
int run_join_spans(struct run *run, size_t first);
/* A compile step that does so for all probes. */
int run_compile_spans(struct run *run, void *state);
/* With --match, a span's two hits can run in other tasks than the one that it is about. */
void run_warn_of_span_scope(const struct run *run, bool has_keys);

/* An attach step that adds every probe, with its events going to the rings. */
int run_attach_to_rings(struct run *run, void *state);
/* Ends a capture, gives its text to the printer unless anything has failed, and frees that. */
int run_print_capture(struct run *run, struct capture *capture, int status);
/* Does the whole run. */
int run_execute(struct run *run, const struct run_steps *steps);
void run_destroy(struct run *run);
/* All of a command that takes just the options of trace: it parses, executes and destroys @run. */
int run_like_trace(const struct command *command, struct run *run, const struct run_steps *steps,
		   int argc, char **argv);

#endif
