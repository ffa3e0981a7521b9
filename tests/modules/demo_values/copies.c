// SPDX-License-Identifier: GPL-2.0
/* Functions that tempt gcc into making copies with other prototypes. */
#include "values.h"

static long demo_sink;

/* .constprop: the first argument is dropped, and the others move up. */
static noinline long demo_constant(long fixed, long second, long third)
{
	WRITE_ONCE(demo_sink, fixed * second);
	return second - third;
}

/* .isra: the first argument becomes the two members that are read, and the last moves down. */
static noinline long demo_scalar(const struct demo_item *item, long last)
{
	return item->id * last + item->word;
}

/* .part: the test is inlined into the callers. */
static long demo_partial(long wanted, long value)
{
	long i;

	if (likely(!wanted))
		return 0;
	for (i = 0; i < wanted; i++) {
		char text[48];

		snprintf(text, sizeof(text), "%ld %ld %ld", i, value, READ_ONCE(demo_sink));
		WRITE_ONCE(demo_sink, strlen(text));
		snprintf(text, sizeof(text), "%lx %lx %lx", i, value, READ_ONCE(demo_sink));
		WRITE_ONCE(demo_sink, strlen(text));
	}
	return value;
}

static __used long (*demo_partial_whole)(long, long) = demo_partial;

/* Not __cold, which some kernels define as nothing. */
DEMO_FUNCTION __attribute__((cold)) void demo_rare(long n)
{
}

/* .cold: the rare branch moves out. */
DEMO_FUNCTION long demo_chilly(long n)
{
	if (unlikely(n == LONG_MIN)) {
		demo_rare(n);
		WRITE_ONCE(demo_sink, n);
	}
	return n;
}

DEMO_FUNCTION long demo_twin_a(long n)
{
	return demo_chilly(n) + 1;
}

/* It lies between the aliases. It has a second .cold part, since one may end the module. */
DEMO_FUNCTION long demo_twin_b(long n)
{
	if (unlikely(n == LONG_MIN))
		demo_rare(n);
	return demo_twin_a(n) + 1;
}

long demo_twin_c(long n) __alias(demo_twin_a);

void demo_fire_cold(void)
{
	WRITE_ONCE(demo_sink, demo_twin_b(LONG_MIN));
}

static __always_inline long demo_inlined(long n)
{
	WRITE_ONCE(demo_sink, n);
	return n;
}

/* @seed is 1, which the compiler cannot know. */
void demo_fire_copies(int seed)
{
	long sum = demo_constant(90, seed + 90, seed + 91);

	sum += demo_scalar(seed ? &demo_first : demo_first.next, seed + 94);
	sum += demo_partial(seed - 1, seed + 95);
	sum += demo_partial(seed, seed + 96);
	sum += demo_chilly(seed + 97);
	demo_inlined(sum);
}
