// SPDX-License-Identifier: GPL-2.0
/* A program to probe, with known values. Each word of its command line is one thing to do. */
#include <err.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define PROBED __attribute__((noinline, used))
#else
#define PROBED __attribute__((noipa))
#endif

/* Keeps a function from being a leaf with no frame, or a loop. */
#define KEEP(value) __asm__ volatile("" : : "r"(value), "r"(__builtin_frame_address(0)) : "memory")

/* What <sys/sdt.h> makes. */
#define STATIC_PROBE(name, semaphore, sizes_and_operands, ...)                             \
	__asm__ volatile("990: nop\n.pushsection .note.stapsdt,\"\",\"note\"\n.balign 4\n" \
			 ".4byte 992f-991f, 994f-993f, 3\n991: .asciz \"stapsdt\"\n"       \
			 "992: .balign 4\n993: .8byte 990b, 0, " semaphore "\n"            \
			 ".asciz \"demo\", \"" name "\", \"" sizes_and_operands "\"\n"     \
			 "994: .balign 4\n.popsection" ::__VA_ARGS__)

enum urgency {
	URGENCY_LOW,
	URGENCY_HIGH
};

/* The kernel has another struct of this name. */
struct request {
	int id;
	enum urgency urgency;
	const char *name;
	struct request *parent;
};

struct {
	int served;
	long limit;
} totals = { .limit = 4096 };

volatile unsigned short step_semaphore __attribute__((section(".probes")));
static jmp_buf way_out;

PROBED long serve(struct request *request, int size, double weight, const char *note)
{
	KEEP(request);
	KEEP(note);
	totals.served++;
	return size < 0 ? -1 : request->id + size * (long)weight;
}

PROBED long ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	KEEP(a);
	return a + b + c + d + e + f + g + h + i + j;
}

PROBED int innermost(int value)
{
	KEEP(getppid());
	return value + 1;
}

PROBED int middle(int value)
{
	return 2 * innermost(value);
}

PROBED int outermost(int value)
{
	return 3 * middle(value);
}

PROBED int descend(int depth)
{
	int below = depth ? descend(depth - 1) : innermost(0) - 1;

	KEEP(below);
	return below + 1;
}

PROBED int nap(int ms)
{
	return nanosleep(&(struct timespec){ .tv_nsec = ms * 1000000L }, NULL);
}

PROBED void leave(int jumps)
{
	if (jumps)
		longjmp(way_out, 1);
}

PROBED int split(int mark)
{
	KEEP(mark);
	return fork() > 0;
}

PROBED long spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		KEEP(i);
	return rounds;
}

PROBED void burn(int ms)
{
	clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		KEEP(spin(1000000));
}

PROBED __attribute__((noreturn)) void finish(void)
{
	KEEP(innermost(0));
	exit(0);
}

/* Its call is its last instruction, so the return address is in whatever comes next. */
PROBED void give_up(void)
{
	finish();
}

/* The kernel will not step over its first instruction. */
#ifdef __x86_64__
__asm__(".text\n.globl atomic\n.type atomic,@function\natomic: lock incl (%rdi)\nret\n"
	".size atomic,.-atomic");
#else
__asm__(".text\n.globl atomic\n.type atomic,%function\natomic: ldxr w0,[x0]\nret\n"
	".size atomic,.-atomic");
#endif

static void serve_three(int unused __attribute__((unused)))
{
	char name[] = "first", note[] = "in haste";
	struct request parent = { .id = 7 }, request = { 40, URGENCY_HIGH, name, &parent };

	KEEP(serve(&request, 1, 2.0, note));
	KEEP(serve(&request, -5, 2.0, NULL));
	request.urgency = URGENCY_LOW;
	request.parent = NULL;
	/* Linux has its own code there, on both architectures. */
	KEEP(serve(&request, 3, 2.0, (const char *)0xffffffff81000000));
	KEEP(ten(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
}

static void take_steps(int count)
{
	char text[] = "walk";
	volatile short in_memory[] = { -300, -301, -302, -303 };

	for (int i = 0; i < count; i++) {
		if (step_semaphore)
			STATIC_PROBE("step", "step_semaphore", "-4@%0 8@%1 -2@%2 1@%3", "r"(-i),
				     "r"(text), "m"(in_memory[1]), "n"(200)
				     : "memory");
	}
#ifdef __aarch64__
	/* In memory, its operand would name a label that no symbol table has. */
	STATIC_PROBE("done", "0", "-4@%0", "r"(totals.served));
#else
	STATIC_PROBE("done", "0", "-4@%0", "nor"(totals.served));
#endif
	printf("semaphore %u\n", step_semaphore);
}

static void *run_thread(void *count)
{
	for (intptr_t i = 0; i < (intptr_t)count; i++)
		KEEP(outermost((int)i));
	return NULL;
}

static void run_threads(int count)
{
	pthread_t threads[4];

	for (size_t i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, run_thread, (void *)(intptr_t)count);
	for (size_t i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void jump(int count)
{
	for (volatile int i = 0; i < count; i++)
		if (!setjmp(way_out))
			leave(i % 2);
}

static void fork_in_call(int mark)
{
	if (!split(mark))
		_exit(0);
	wait(NULL);
}

/* The child does the rest of the command line first, and then the parent does. */
static void split_in_two(void)
{
	if (fflush(stdout) || fork())
		wait(NULL);
}

static void call_from_vfork(int value)
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (!vfork())
		_exit(!middle(value));
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	wait(NULL);
}

#ifdef __x86_64__
/* Its call returns to the start of a page, as a diverted one does. It has no frame record. */
void page_caller(void);
__asm__(".text\n.balign 4096\n.skip 4088\n.globl page_caller\n.type page_caller,@function\n"
	"page_caller: push %rax\nxor %edi,%edi\ncall innermost\npop %rax\nret\n"
	".size page_caller,.-page_caller");
#else
#define page_caller() KEEP(innermost(0))
#endif

PROBED void above_page_caller(void)
{
	page_caller();
	KEEP(0);
}

/* Calls with a frame pointer that leads nowhere, as code without frame pointers may. */
PROBED void break_chain(int unused __attribute__((unused)))
{
	void *volatile *record = __builtin_frame_address(0);
	void *next = record[0], *caller = record[1];

	record[0] = (void *)0x10;
	record[1] = (void *)0x12345678000;
	KEEP(middle(0));
	record[0] = next;
	record[1] = caller;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *number = strchr(argv[i], '=');
		int count = number ? (int)strtol(number + 1, NULL, 10) : 1;
		size_t length = number ? (size_t)(number - argv[i]) : strlen(argv[i]);
#define IS(word) (length == strlen(word) && !strncmp(argv[i], word, length))

		if (IS("serve"))
			serve_three(count);
		else if (IS("nest"))
			KEEP(outermost(count));
		else if (IS("descend"))
			KEEP(descend(count));
		else if (IS("nap"))
			nap(count);
		else if (IS("burn"))
			burn(count);
		else if (IS("steps"))
			take_steps(count);
		else if (IS("threads"))
			run_threads(count);
		else if (IS("jump"))
			jump(count);
		else if (IS("fork"))
			fork_in_call(count);
		else if (IS("twice"))
			split_in_two();
		else if (IS("vfork"))
			call_from_vfork(count);
		else if (IS("page"))
			above_page_caller();
		else if (IS("break"))
			break_chain(count);
		else if (IS("give-up"))
			give_up();
		else if (IS("wait"))
			KEEP(puts("waiting") + fflush(stdout) + getchar());
		else if (IS("exec") && execvp(argv[i + 1], argv + i + 1))
			err(1, "%s", argv[i + 1]);
		else
			errx(2, "what is %s?", argv[i]);
	}
	return 0;
}
