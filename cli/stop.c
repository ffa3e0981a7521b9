// SPDX-License-Identifier: GPL-2.0
#include "stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "program.h"

/* sudo and timeout may each deliver one request twice; only a later one is a second request. */
#define ECHO_NS NS_PER_SECOND

static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGCHLD, SIGPIPE, SIGXFSZ };

static struct {
	struct sigaction actions[ARRAY_SIZE(signals)];
	sigset_t mask;
} original;

static sigset_t ours;

static volatile struct {
	struct tapline_session *session;
	struct program *program;
	pid_t child;
	bool is_due;
	bool is_waiting;
	bool from_terminal;
	int signal;
	uint64_t signal_time;
} state;

uint64_t monotonic_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* The user has asked twice, so something is stuck: most likely whatever reads the output. */
static void give_up(int number)
{
	static const char message[] = "tapline: interrupted again; the output is incomplete\n";
	struct pollfd errors = { .fd = STDERR_FILENO, .events = POLLOUT };

	if (state.child)
		kill(state.child, state.is_waiting ? SIGKILL : number);
	if (state.is_waiting)
		return;
	if (poll(&errors, 1, 0) > 0)
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
}

static void note_request(int number, const siginfo_t *info)
{
	if (state.signal && monotonic_ns() - state.signal_time > ECHO_NS)
		give_up(number);
	if (state.signal)
		return;
	state.signal = number;
	state.signal_time = monotonic_ns();
	/* A hang-up comes from the kernel too, but may reach only the session's leader. */
	state.from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
}

static void handle(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	int saved_errno = errno;

	if (number == SIGCHLD && (!state.child || info->si_pid != state.child))
		return;
	if (number != SIGCHLD && number != SIGALRM)
		note_request(number, info);
	state.is_due = true;
	if (state.session)
		tapline_session_disarm(state.session, NULL);
	if (state.program)
		program_stop(state.program);
	errno = saved_errno;
}

void stop_install(void)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN };
	/* Without SA_RESTART, so that Ctrl-C also ends a wait for a FIFO named by -f or -o. */
	struct sigaction catch = {
		.sa_sigaction = handle,
		.sa_flags = SA_SIGINFO | SA_NOCLDSTOP,
	};

	sigemptyset(&ours);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&ours, signals[i]);
	catch.sa_mask = ours;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		int number = signals[i];
		bool under_nohup;

		sigaction(number, NULL, &original.actions[i]);
		under_nohup = number == SIGHUP && original.actions[i].sa_handler == SIG_IGN;
		sigaction(number,
			  under_nohup || number == SIGPIPE || number == SIGXFSZ ? &ignore : &catch,
			  NULL);
	}
	sigprocmask(SIG_UNBLOCK, &ours, &original.mask);
}

pid_t stop_fork(void)
{
	sigset_t mask;
	pid_t pid;

	sigprocmask(SIG_BLOCK, &ours, &mask);
	pid = fork();
	if (pid > 0)
		state.child = pid;
	for (size_t i = 0; !pid && i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &original.actions[i], NULL);
	sigprocmask(SIG_SETMASK, pid ? &mask : &original.mask, NULL);
	return pid;
}

void stop_disarms(struct tapline_session *session)
{
	state.session = session;
}

void stop_tells(struct program *program)
{
	state.program = program;
}

void stop_with_child(pid_t pid)
{
	state.child = pid;
}

void stop_after(uint64_t ns)
{
	uint64_t us = (ns + 999) / 1000;
	struct itimerval timer = {
		.it_value = { (time_t)(us / 1000000), (suseconds_t)(us % 1000000) },
	};

	setitimer(ITIMER_REAL, &timer, NULL);
}

void stop_now(void)
{
	state.is_due = true;
}

bool stop_is_due(void)
{
	return state.is_due;
}

int stop_signal(void)
{
	return state.signal;
}

bool stop_came_from_terminal(void)
{
	return state.from_terminal;
}

/* A signal that comes just before the sleep costs only that one short sleep. */
bool stop_sleep(uint64_t ns, int pidfd)
{
	struct timespec timeout = { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
	struct pollfd process = { .fd = pidfd, .events = POLLIN };

	return (ns || pidfd >= 0) && ppoll(&process, 1, &timeout, NULL) > 0;
}

void stop_waiting_for_child(void)
{
	state.program = NULL;
	state.is_waiting = true;
	if (!state.signal) {
		state.signal_time = 0;
		state.signal = SIGTERM;
	}
}
