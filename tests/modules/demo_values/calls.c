// SPDX-License-Identifier: GPL-2.0
/* Every way in which the calling conventions pass and return a value. */
#include "values.h"

struct demo_small {
	short a;
	int b;
};

struct demo_pair {
	long first, second;
};

struct demo_large {
	long a, b, c, d;
};

union demo_either {
	long whole;
	int half;
};

DEMO_TRACEPOINT(demo_narrow_tp, TP_PROTO(s8 a, u8 b, s16 c, u16 d, s32 e, u32 f, bool g),
		TP_ARGS(a, b, c, d, e, f, g));
DEMO_TRACEPOINT(demo_twelve_tp,
		TP_PROTO(long a, long b, long c, long d, long e, long f, long g, int h, long i,
			 short j, long k, const char *l),
		TP_ARGS(a, b, c, d, e, f, g, h, i, j, k, l));
DEMO_TRACEPOINT(demo_small_tp, TP_PROTO(struct demo_small small, int after), TP_ARGS(small, after));

DEMO_FUNCTION s8 demo_narrow(s8 a, u8 b, s16 c, u16 d, s32 e, u32 f, bool g)
{
	return a;
}

DEMO_FUNCTION u64 demo_limits(s64 lowest, s64 highest, u64 all, void *pointer, char letter)
{
	return all;
}

DEMO_FUNCTION long demo_seven(long a, long b, long c, long d, long e, long f, long g)
{
	/* The slot is the callee's to overwrite, which an exit probe must not show. */
	WRITE_ONCE(g, 0);
	return a + READ_ONCE(g);
}

DEMO_FUNCTION long demo_twelve(long a, long b, long c, long d, long e, long f, long g, int h,
			       long i, short j, long k, const char *l)
{
	trace_demo_twelve_tp(a, b, c, d, e, f, g, h, i, j, k, l);
	return a + b + c + d + e + f + g + h + i + j + k;
}

DEMO_FUNCTION int demo_take_small(struct demo_small small, int after)
{
	trace_demo_small_tp(small, after);
	return small.b + after;
}

DEMO_FUNCTION long demo_take_pair(int before, struct demo_pair pair, int after)
{
	return before + pair.first + pair.second + after;
}

DEMO_FUNCTION long demo_take_large(int before, struct demo_large large, int after)
{
	return before + large.a + large.d + after;
}

/* On x86-64 the pair does not fit the last register, which goes to the argument after it. */
DEMO_FUNCTION long demo_spill_five(long a, long b, long c, long d, long e, struct demo_pair pair,
				   long after)
{
	return a + b + c + d + e + pair.first + pair.second + after;
}

/* On arm64 the pair does not fit the last register, which stays unused. */
DEMO_FUNCTION long demo_spill_seven(long a, long b, long c, long d, long e, long f, long g,
				    struct demo_pair pair, long after)
{
	return a + b + c + d + e + f + g + pair.first + pair.second + after;
}

DEMO_FUNCTION long demo_take_wide(int before, __int128 wide, int after)
{
	return before + (long)wide + after;
}

DEMO_FUNCTION long demo_take_union(union demo_either either, int after)
{
	return either.whole + after;
}

DEMO_FUNCTION struct demo_pair demo_give_pair(long seed)
{
	return (struct demo_pair){ seed + 1, seed + 2 };
}

/* On x86-64 a hidden pointer takes the first register. */
DEMO_FUNCTION struct demo_large demo_give_large(long seed, int after)
{
	return (struct demo_large){ seed + 1, seed + 2, seed + 3, after };
}

DEMO_FUNCTION enum demo_colour demo_paint(enum demo_colour named, enum demo_colour negative,
					  enum demo_colour nameless)
{
	return DEMO_BLUE;
}

DEMO_FUNCTION long demo_variadic(int count, ...)
{
	va_list rest;
	long sum = 0;

	va_start(rest, count);
	while (count--)
		sum += va_arg(rest, long);
	va_end(rest);
	return sum;
}

DEMO_FUNCTION int demo_fail(int error)
{
	return -error;
}

DEMO_FUNCTION void demo_nothing(void)
{
}

DEMO_FUNCTION notrace int demo_untraceable(int n)
{
	return n + 1;
}

/* -2, 200, -300, 60000, -70000, 4000000000 and false, under bits that the callee must ignore. */
#define DIRTY_ARGUMENTS                                                                 \
	0x1122334455667ffe, 0x11223344556677c8, 0x112233445566fed4, 0x112233445566ea60, \
		0x11223344fffeee90, 0x11223344ee6b2800, 0x1122334455667700

static __nocfi void fire_narrow(void)
{
	void (*function)(u64, u64, u64, u64, u64, u64, u64) = (void *)demo_narrow;
	void (*tracepoint)(void *, u64, u64, u64, u64, u64, u64,
			   u64) = (void *)__traceiter_demo_narrow_tp;

	OPTIMIZER_HIDE_VAR(function);
	OPTIMIZER_HIDE_VAR(tracepoint);
	function(DIRTY_ARGUMENTS);
	preempt_disable();
	tracepoint(NULL, DIRTY_ARGUMENTS);
	preempt_enable();
}

__nocfi void demo_fire_calls(void)
{
	struct demo_pair pair = { 21, -22 };

	fire_narrow();
	demo_limits(S64_MIN, S64_MAX, U64_MAX, (void *)0xffff123456789abc, 'Q');
	demo_seven(1, 2, 3, 4, 5, 6, 7);
	demo_twelve(1, 2, 3, 4, 5, 6, 7, -8, 9, -10, 11, "twelfth");
	demo_take_small((struct demo_small){ -11, 12 }, 13);
	demo_take_pair(20, pair, 23);
	demo_take_large(30, (struct demo_large){ 31, 32, 33, -34 }, 35);
	demo_spill_five(1, 2, 3, 4, 5, pair, 8);
	demo_spill_seven(1, 2, 3, 4, 5, 6, 7, pair, 10);
	demo_take_wide(40, (__int128)41 << 64 | 42, 43);
	demo_take_union((union demo_either){ .whole = 0x1fffffffe }, 51);
	demo_give_pair(60);
	demo_give_large(70, 74);
	demo_paint(DEMO_GREEN, DEMO_INFRARED, 9);
	demo_variadic(3, 100L, 200L, 300L);
	demo_fail(ENOENT);
	demo_nothing();
	demo_untraceable(80);
}
