// SPDX-License-Identifier: GPL-2.0
/* Runs a command under the guard, which is linked in. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("Usage: guarded COMMAND [ARGUMENT...]\n", stderr);
		return 2;
	}
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 127;
}
