// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static const struct command *const commands[] = {
	/* Finding and trying probes. */
	&list_command,
	&check_command,
	&bench_command,
	/* Running them. */
	&trace_command,
	&stat_command,
	&explain_command,
	&calls_command,
	&record_command,
	&report_command,
	/* Events that outlive the command. */
	&add_command,
	&del_command,
	&events_command,
	&compat_command,
	/* The machine. */
	&status_command,
	&doctor_command,
	&gen_command,
};

static void print_help(FILE *stream)
{
	fputs("Usage: tapline COMMAND [OPTION...] [ARGUMENT...]\n\n"
	      "Trace the kernel and its programs by name, with little disturbance.\n\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  tapline list 'vfs_*'\n"
	      "  tapline check 'f vfs_read count'\n"
	      "  tapline trace 'f do_sys_openat2%return filename:ustring $retval' -- ls\n\n"
	      "'tapline COMMAND --help' says more, and 'tapline --version' gives the version.\n",
	      stream);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i]->name))
			return commands[i]->run(argc, argv);
	return fail_usage("there is no command \"%s\"; 'tapline --help' lists them", argv[0]);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[0], "help") && argc > 1)
		return run_command(2, (char *[]){ argv[1], "--help", NULL });
	if (!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h")) {
		print_help(stdout);
		return STATUS_OK;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("tapline " TAPLINE_VERSION);
		return STATUS_OK;
	}
	return run_command(argc, argv);
}

/* A closed standard stream must not come to mean the device, or -o's file. Writes still fail. */
static bool reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) != fd)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	int status;

	if (!reserve_standard_streams())
		return STATUS_FAILED;
	/* Whole lines, so that COMMAND's own messages do not land inside ours. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		say("cannot write the output: %m");
		return status == STATUS_USAGE ? STATUS_USAGE : STATUS_FAILED;
	}
	return status;
}
