// SPDX-License-Identifier: GPL-2.0
#include "program.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "stop.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128
#define PATIENCE_STEPS 100
#define PATIENCE_STEP (NS_PER_SECOND / 50)

/* Returns 0 or an errno. */
static int check_runnable(const char *path)
{
	struct stat file;

	if (stat(path, &file) || eaccess(path, X_OK))
		return errno;
	return S_ISREG(file.st_mode) ? 0 : EACCES;
}

/* Finds what execvp() would, and fails with the errno that it would. */
static int search_path(const char *name, char found[PATH_MAX])
{
	const char *path = getenv("PATH");
	char standard[PATH_MAX] = "";
	int code = ENOENT;

	if (strchr(name, '/') || !*name)
		return snprintf(found, PATH_MAX, "%s", name) < PATH_MAX ? check_runnable(found) :
									  ENAMETOOLONG;
	if (!path) {
		confstr(_CS_PATH, standard, sizeof(standard));
		path = standard;
	}
	while (path) {
		int length = (int)strcspn(path, ":");
		int size = snprintf(found, PATH_MAX, "%.*s%s/%s", length, path, length ? "" : ".",
				    name);
		int failure = size < PATH_MAX ? check_runnable(found) : ENAMETOOLONG;

		if (!failure)
			return 0;
		if (failure == EACCES)
			code = failure;
		path = path[length] ? path + length + 1 : NULL;
	}
	return code;
}

static int cannot_run(const char *name, int code)
{
	say("cannot run \"%s\": %s", name,
	    code == ENOENT && !strchr(name, '/') ? "command not found" : strerror(code));
	return code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int program_find(const char *name, char found[PATH_MAX])
{
	int code = search_path(name, found);

	return code ? cannot_run(name, code) : STATUS_OK;
}

/* Searching before the probes are armed keeps a row of failed execs out of the trace. */
__attribute__((noreturn)) static void run_child(int gate, char **argv)
{
	char found[PATH_MAX], byte;
	const char *file = search_path(argv[0], found) ? argv[0] : found;

	if (RETRY_ON_EINTR(read(gate, &byte, 1)) != 1)
		_exit(STATUS_FAILED);
	execvp(file, argv);
	_exit(cannot_run(argv[0], errno));
}

int program_fork(struct program *program, char **argv)
{
	int gate[2], status;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail("cannot start %s: %m", argv[0]);
	pid = stop_fork();
	if (!pid) {
		close(gate[1]);
		run_child(gate[0], argv);
	}
	status = pid < 0 ? fail("cannot start %s: %m", argv[0]) : STATUS_OK;
	close(gate[0]);
	if (status)
		close(gate[1]);
	else
		*program = (struct program){ .name = argv[0], .pid = pid, .gate = gate[1] };
	return status;
}

void program_start(struct program *program)
{
	if (!program->pid)
		return;
	/* If this fails, the child has been killed, and waiting for it will say so. */
	send(program->gate, "", 1, MSG_NOSIGNAL);
	close(program->gate);
	program->is_started = true;
}

/* It stays a zombie until program_wait(), so that its pid cannot come to mean another process. */
bool program_has_exited(const struct program *program)
{
	siginfo_t info = { 0 };

	return program->pid &&
	       (waitid(P_PID, program->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid);
}

void program_stop(struct program *program)
{
	int number = stop_signal();

	if (!program->is_started || program_has_exited(program))
		return;
	if (stop_came_from_terminal() && getpgid(program->pid) == getpgrp())
		return;
	if (number ? program->got_users_signal : program->was_told_to_stop)
		return;
	if (number)
		program->got_users_signal = true;
	else
		program->was_told_to_stop = true;
	kill(program->pid, number ? number : SIGTERM);
	kill(program->pid, SIGCONT);
}

static void wait_for_exit(const struct program *program)
{
	siginfo_t info;

	stop_waiting_for_child();
	for (int step = 0; step < PATIENCE_STEPS && !program_has_exited(program); step++)
		stop_sleep(PATIENCE_STEP, -1);
	if (!program_has_exited(program))
		say("tracing has ended; waiting for %s (pid %d) to exit, or Ctrl-C to kill it",
		    program->name, program->pid);
	RETRY_ON_EINTR(waitid(P_PID, program->pid, &info, WEXITED | WNOWAIT));
}

int program_wait(struct program *program)
{
	/* One that never started counts only if someone else killed it while it waited. */
	bool counts = program->is_started || (!stop_signal() && program_has_exited(program));
	int status;

	if (!program->pid)
		return STATUS_OK;
	if (!program->is_started) {
		close(program->gate);
		kill(program->pid, SIGKILL);
	}
	wait_for_exit(program);
	stop_with_child(0);
	if (RETRY_ON_EINTR(waitpid(program->pid, &status, 0)) < 0)
		return fail("cannot learn how %s ended: %m", program->name);
	if (!counts)
		return STATUS_OK;
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	if (program->was_told_to_stop && WTERMSIG(status) == SIGTERM)
		return STATUS_OK;
	return STATUS_SIGNALLED + WTERMSIG(status);
}
