// SPDX-License-Identifier: GPL-2.0
/*
 * Static functions whose convention clang changes under their own names. It needs no headers, so
 * that clang can build it for a kernel that gcc built, and for the host tests.
 */
#include "changed.h"

#define OWN_CODE static __attribute__((noinline))

struct two {
	long first;
	long second;
};

static volatile long demo_sink;

/* From -O2, b and c move up by a register. */
OWN_CODE long demo_dropped(long unused, long b, long c)
{
	demo_sink = b;
	return b - c;
}

/* At -O3, the pointer becomes two values, and on x86-64 the second of them goes on the stack. */
OWN_CODE long demo_promoted(long a, long b, long c, long d, long e, const struct two *two)
{
	long first = two->first, second = two->second;

	demo_sink = a + 2 * b + 3 * c + 4 * d + 5 * e;
	return 100 * first + second;
}

/* Its callers know the result, so it returns none. */
OWN_CODE long demo_resultless(long n)
{
	demo_sink = n;
	return 0;
}

OWN_CODE long demo_kept(long *cell, int b, long c, long d, long e, long f, long *last)
{
	*cell = b + c + d + e + f;
	return (*last)++;
}

__attribute__((noinline)) long demo_external(long unused, long used)
{
	demo_sink = used;
	return used + 1;
}

long demo_call_changed(long seed)
{
	struct two two = { seed + 6, seed + 7 };
	long cell, last = seed;

	demo_sink = demo_dropped(seed, seed + 10, seed + 20) + demo_resultless(seed);
	demo_sink = demo_kept(&cell, (int)seed + 1, seed + 2, seed + 3, seed + 4, seed + 5, &last);
	demo_sink = demo_external(seed, cell + last);
	return demo_promoted(seed, seed + 1, seed + 2, seed + 3, seed + 4, &two);
}
