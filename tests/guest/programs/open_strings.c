// SPDX-License-Identifier: GPL-2.0
/* Opens paths that are hard to read. The directory descriptor, which is no real one, tells which. */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	UNTOUCHED = 1001,
	AT_EDGE,
	EMPTY,
	VERY_LONG,
	ACROSS_PAGES,
	RUNS_OFF,
	NULL_POINTER
};

static size_t page;

/* The page after them is inaccessible. */
static char *map_pages(size_t count)
{
	char *start = mmap(NULL, (count + 1) * page, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED || mprotect(start + count * page, page, PROT_NONE))
		err(1, "mmap");
	return start;
}

static void try_open(int which, const char *path)
{
	syscall(SYS_openat, which, path, O_RDONLY);
}

int main(void)
{
	page = sysconf(_SC_PAGESIZE);
	try_open(UNTOUCHED, map_pages(1));
	try_open(AT_EDGE, memcpy(map_pages(1) + page - 5, "edge", 5));
	try_open(EMPTY, memset(map_pages(1), 0, 1));
	try_open(VERY_LONG, memset(map_pages(4), 'x', 3 * page));
	try_open(ACROSS_PAGES, memcpy(map_pages(2) + page - 3, "across", 7));
	try_open(RUNS_OFF, memset(map_pages(1) + page - 3, 'y', 3));
	try_open(NULL_POINTER, NULL);
	return 0;
}
