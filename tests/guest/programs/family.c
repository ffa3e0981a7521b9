// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: family [FIFO]
 * Calls demo_text() from a main thread, a second thread, a child and a grandchild, with those words,
 * and prints "WORD PID TID" for each. With FIFO, it first waits for a writer to open that.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *announce(void *who)
{
	int control = open("/proc/demo_values", O_WRONLY);

	if (control < 0 || dprintf(control, "text %s", (char *)who) < 0)
		err(1, "/proc/demo_values");
	close(control);
	dprintf(STDOUT_FILENO, "%s %d %d\n", (char *)who, getpid(), gettid());
	return NULL;
}

/* Returns only in the child; the parent ends as that does. */
static void descend(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		return;
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "fork");
	_exit(status != 0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && open(argv[1], O_RDONLY) < 0)
		err(1, "%s", argv[1]);
	announce("main");
	if (pthread_create(&thread, NULL, announce, "thread") || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	descend();
	announce("child");
	descend();
	announce("grandchild");
	return 0;
}
