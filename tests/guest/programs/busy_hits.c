// SPDX-License-Identifier: GPL-2.0
/* Until it is killed, fires demo_hits now and then and spins in user space in between. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#define SPINS 20000

int main(void)
{
	static const char command[] = "task 1";
	int control = open("/proc/demo_hits", O_WRONLY);

	while (control >= 0 && write(control, command, sizeof(command) - 1) > 0) {
		for (int i = 0; i < SPINS; i++)
			__asm__ volatile("");
	}
	err(1, "/proc/demo_hits");
}
