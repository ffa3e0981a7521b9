/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND after "--". */
#ifndef TAPLINE_CLI_PROGRAM_H
#define TAPLINE_CLI_PROGRAM_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Zeroed, it stands for no program, and every call but program_fork() does nothing. */
struct program {
	const char *name;
	pid_t pid;
	int gate;
	bool is_started;
	volatile bool was_told_to_stop; /* by tapline, for reasons of its own */
	volatile bool got_users_signal;
};

/* Gives the file that would be run. If there is none, it says so and returns 126 or 127. */
int program_find(const char *name, char found[PATH_MAX]);
/*
 * The child waits until program_start(), and exits if tapline does so first. Call it before opening
 * the device, which the child must never have. Returns an exit status.
 */
int program_fork(struct program *program, char **argv);
void program_start(struct program *program);
bool program_has_exited(const struct program *program);
/*
 * If it is still running, passes on the signal that stopped the run, or else sends SIGTERM. It does
 * each only once, and a signal handler may call it.
 */
void program_stop(struct program *program);
/* Returns what it adds to tapline's exit status. */
int program_wait(struct program *program);

#endif
