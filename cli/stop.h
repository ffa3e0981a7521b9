/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The signals that end a run. Their handler disarms the session and stops COMMAND there and then, so
 * that both end on time even while the output is blocked.
 */
#ifndef TAPLINE_CLI_STOP_H
#define TAPLINE_CLI_STOP_H

#include <sys/types.h>
#include <tapline/tapline.h>

struct program;

/* Safe in a signal handler. */
uint64_t monotonic_ns(void);

/* Takes over SIGINT, SIGTERM, SIGHUP, SIGALRM and SIGCHLD, and ignores SIGPIPE and SIGXFSZ. */
void stop_install(void);
/* As fork(), but the child gets the dispositions and mask that tapline was started with. */
pid_t stop_fork(void);

/*
 * When the run is stopped, the session is disarmed and the program is told. Besides a signal, the
 * child's exit or the passing of @ns stops it. NULL or 0 withdraws each of these.
 */
void stop_disarms(struct tapline_session *session);
void stop_tells(struct program *program);
void stop_with_child(pid_t pid);
void stop_after(uint64_t ns);

/* As if the time had run out. */
void stop_now(void);
bool stop_is_due(void);
/* The signal that asked for it, or 0; and whether a terminal sent it to the whole group. */
int stop_signal(void);
bool stop_came_from_terminal(void);
/* Sleeps until a signal comes, at most. True if @pidfd, which may be -1, ended it by exiting. */
bool stop_sleep(uint64_t ns, int pidfd);
/* From now on, a signal kills the child instead of tapline. */
void stop_waiting_for_child(void);

#endif
