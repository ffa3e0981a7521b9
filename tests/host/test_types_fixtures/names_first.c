// SPDX-License-Identifier: GPL-2.0
/* With names_second.c: functions that share names, and those that gcc makes copies of. */
#include "module.h"

#ifndef LICENSE
#define LICENSE "GPL"
#endif
#ifndef NAME
#define NAME "names"
#endif

MODULE_INFO(name, NAME);
MODULE_INFO(license, LICENSE);

struct item {
	long id;
	long weight;
};

struct opaque;

enum colour {
	RED = 3,
	SHARED = 1
};

long total;

/* It precedes its namesake in the file, but counts after it. */
static KEEP __attribute__((section(".init.text"))) int early(int dawn)
{
	return dawn;
}

static KEEP int twin(int apples, enum colour colour)
{
	return apples + (int)colour;
}

static __attribute__((noinline)) long constant(long fixed, long second, long third)
{
	sink = fixed * second;
	return second - third;
}

static __attribute__((noinline)) long scalar(const struct item *item, long last)
{
	return item->id * last + item->weight;
}

static inline __attribute__((always_inline)) void vanished(long n)
{
	sink = n;
}

KEEP long driver(struct item *item, struct opaque *opaque, long n)
{
	vanished((long)opaque);
	return constant(90, n, n + 1) + scalar(item, n);
}

/* These take the names that a compiler might have given. */
static KEEP long halved(long n) __asm__("halved.part.0");
static long halved(long n)
{
	return n / 2;
}

static KEEP long promoted(long n) __asm__("promoted.llvm.1234");
static long promoted(long n)
{
	return n / 3;
}

static KEEP long chilly(long n) __asm__("driver.cold");
static long chilly(long n)
{
	return n / 5;
}

KEEP int __traceiter_ticked(void *data, int count, struct item item)
{
	return count + (int)item.id + !data;
}

KEEP int __traceiter_bare_tp(void *data)
{
	return !data;
}
