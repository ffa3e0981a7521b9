// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: everyday LOAD WARM_UP ROUNDS [odd]
 *
 * Times rounds of ordinary system calls twice, with files in the current directory. It stops itself
 * after each pass, for its parent to start and then to end a tracer. Between the two stops it makes
 * no call that a job traces but those of its rounds, so a tracer's count can be checked exactly.
 *
 * With "odd", the second pass ends with an untimed round that differs in the task's name, the file
 * and the size. A filter that rejects the other rounds must accept that one, and the reverse.
 *
 * It prints NAME=NUMBER words: a line about itself at the start, and a line of times at the end.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct subject {
	const char *path;
	ssize_t size;
	int file;
};

struct pass {
	long long ns;
	long preemptions;
};

typedef void round_fn(const struct subject *subject);

static char buffer[64];
static int there[2], back[2], udp;

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void open_round(const struct subject *subject)
{
	close(must(open(subject->path, O_RDONLY), "open"));
}

static void read_round(const struct subject *subject)
{
	must(pread(subject->file, buffer, subject->size, 0), "pread");
}

static void call_round(const struct subject *subject)
{
	(void)subject;
	syscall(SYS_getppid);
}

static void pipe_round(const struct subject *subject)
{
	(void)subject;
	must(write(there[1], buffer, 1), "write");
	must(read(back[0], buffer, 1), "read");
}

static void udp_round(const struct subject *subject)
{
	must(send(udp, buffer, subject->size, 0), "send");
	must(recv(udp, buffer, subject->size, 0), "recv");
}

/* For a probe in this program. */
static __attribute__((noinline, used)) ssize_t serve(const struct subject *subject, ssize_t size)
{
	__asm__ volatile("" : "+r"(size) : "r"(subject), "r"(__builtin_frame_address(0)));
	return size;
}

static void serve_round(const struct subject *subject)
{
	static ssize_t (*volatile function)(const struct subject *, ssize_t) = serve;

	function(subject, subject->size);
}

/* Long enough to sample, with about half of it in the kernel. */
static void work_round(const struct subject *subject)
{
	for (int i = 0; i < 16; i++) {
		read_round(subject);
		for (int n = 0; n < 100; n++)
			serve_round(subject);
	}
}

static round_fn *find_load(const char *name)
{
	static const struct {
		const char *name;
		round_fn *round;
	} loads[] = {
		{ "open", open_round }, { "read", read_round }, { "call", call_round },
		{ "pipe", pipe_round }, { "udp", udp_round },	{ "serve", serve_round },
		{ "work", work_round },
	};

	for (size_t i = 0; i < sizeof(loads) / sizeof(loads[0]); i++) {
		if (!strcmp(name, loads[i].name))
			return loads[i].round;
	}
	errx(2, "there is no load '%s'", name);
}

/* So that no tracer's reader runs inside a timed loop, and the pipe's two ends take turns. */
static void take_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(must(sched_getcpu(), "sched_getcpu"), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }), "SCHED_FIFO");
}

/* Returns the inode's number. */
static unsigned long create_file(struct subject *subject)
{
	struct stat status;

	subject->file = must(open(subject->path, O_RDWR | O_CREAT, 0600), subject->path);
	must(write(subject->file, buffer, subject->size), subject->path);
	must(fstat(subject->file, &status), subject->path);
	return status.st_ino;
}

static void connect_to_self(void)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(self);

	udp = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	must(bind(udp, (struct sockaddr *)&self, size), "bind");
	must(getsockname(udp, (struct sockaddr *)&self, &size), "getsockname");
	must(connect(udp, (struct sockaddr *)&self, size), "connect");
}

/* The partner sends each byte back, and ends when this process does. */
static pid_t start_partner(void)
{
	pid_t partner;

	must(pipe(there), "pipe");
	must(pipe(back), "pipe");
	partner = must(fork(), "fork");
	if (partner)
		return partner;
	must(prctl(PR_SET_NAME, "partner"), "prctl");
	close(there[1]);
	while (read(there[0], buffer, 1) == 1)
		must(write(back[1], buffer, 1), "write");
	_exit(0);
}

static struct pass so_far(void)
{
	struct timespec time;
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (struct pass){ time.tv_sec * 1000000000LL + time.tv_nsec, usage.ru_nivcsw };
}

static struct pass repeat(round_fn *round, const struct subject *subject, long rounds)
{
	struct pass start = so_far(), end;

	for (long i = 0; i < rounds; i++)
		round(subject);
	end = so_far();
	return (struct pass){ end.ns - start.ns, end.preemptions - start.preemptions };
}

int main(int argc, char **argv)
{
	struct subject usual = { .path = "docs/quarterly-report.txt", .size = sizeof(buffer) };
	struct subject odd = { .path = "docs/quarterly-totals.csv", .size = 7 };
	struct pass untraced, traced;
	long warm_up, rounds;
	round_fn *round;

	if (argc < 4)
		errx(2, "usage: everyday LOAD WARM_UP ROUNDS [odd]");
	round = find_load(argv[1]);
	warm_up = strtol(argv[2], NULL, 10);
	rounds = strtol(argv[3], NULL, 10);

	take_one_cpu();
	mkdir("docs", 0700);
	connect_to_self();
	printf("pid=%d partner=%d ", getpid(), round == pipe_round ? start_partner() : getpid());
	printf("inode=%lu ", create_file(&usual));
	printf("odd_inode=%lu getppid=%d\n", create_file(&odd), SYS_getppid);
	fflush(stdout);

	repeat(round, &usual, warm_up);
	untraced = repeat(round, &usual, rounds);
	must(raise(SIGSTOP), "raise");

	repeat(round, &usual, warm_up);
	traced = repeat(round, &usual, rounds);
	if (argc > 4) {
		must(prctl(PR_SET_NAME, "postgres"), "prctl");
		round(&odd);
	}
	must(raise(SIGSTOP), "raise");

	printf("untraced_ns=%lld traced_ns=%lld preemptions=%ld\n", untraced.ns, traced.ns,
	       untraced.preemptions + traced.preemptions);
	return 0;
}
