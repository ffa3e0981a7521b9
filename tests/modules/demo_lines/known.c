// SPDX-License-Identifier: GPL-2.0
/*
 * Variables with known values, in all the places that compilers put them. It includes none of the
 * kernel's headers, so that any compiler can build it. Tests find a line by the [tag] on it.
 */
#include "known.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wmissing-prototypes"
#define OPAQUE __attribute__((__noinline__, __weak__))
#else
#define OPAQUE static __attribute__((noipa))
#endif
#define ALWAYS_INLINE inline __attribute__((__always_inline__))
#define NOINLINE __attribute__((__noinline__))

enum known_mode {
	KNOWN_IDLE,
	KNOWN_BUSY
};

struct known_pair {
	long first;
	int second;
	short third;
};

static volatile long known_sink;
static volatile unsigned short known_static = 515;
struct known_pair known_global = { 61, -62, 63 };

OPAQUE long known_use(long value)
{
	known_sink = value;
	return value;
}

OPAQUE void known_fill(void *memory)
{
	known_sink = (long)memory;
}

OPAQUE long known_registers(long seed, enum known_mode mode)
{
	int negative = (int)known_use(-seed);
	const char *text = (const char *)known_use((long)"seven");
	int constant = -42;
	long derived = seed * 4 + 3;

	known_use(0);
	known_use(negative); /* [registers] */
	known_use(constant);
	known_use(derived);
	return known_use(seed + negative + mode + (long)text);
}

OPAQUE long known_stack(long seed)
{
	struct known_pair pair = { seed + 1, -2, 3 };
	char name[8] = "stack";
	int numbers[3] = { 10, 20, (int)seed };
	long escaped = seed + 4;

	known_fill(&pair);
	known_fill(name);
	known_fill(numbers);
	known_fill(&escaped);
	known_use(0); /* [stack] */
	return pair.first + name[0] + numbers[1] + escaped;
}

OPAQUE long known_pieces(long seed)
{
	struct known_pair split = { known_use(seed + 10), (int)known_use(-seed), 12 };

	known_use(0);
	known_use(1); /* [pieces] */
	known_use(split.first);
	known_use(split.second);
	return known_use(split.third);
}

OPAQUE long known_short_lived(long seed)
{
	long brief = known_use(seed + 20);

	known_use(brief); /* [alive] */
	known_use(2);
	known_use(3); /* [dead] */
	return known_use(4) + 1;
}

/* gcc starts all three assignments at one instruction. */
OPAQUE long known_views(long seed)
{
	long step = seed;

	step += 1; /* [view 0] */
	step += 2; /* [view 1] */
	step += 4; /* [view 3] */
	return known_use(step) + seed;
}

OPAQUE long known_scopes(long seed)
{
	static volatile int calls = 70;
	long shadow = known_use(seed + 30);

	for (long i = 0; i < seed; i++) {
		long shadow = known_use(i + 100);

		known_use(0);
		known_use(5);
		known_use(shadow); /* [loop] */
	}
	known_use(6);
	known_use(7); /* [scopes] */
	return known_use(shadow) + calls + known_static + known_global.first;
}

static ALWAYS_INLINE long known_inlined(long value, long tag)
{
	known_use(value); /* [inlined] */
	return known_use(value + tag);
}

static ALWAYS_INLINE long known_nested(long value)
{
	return known_inlined(value, 3) + 1; /* [nested] */
}

/* Its address is taken, so there is a whole one too. */
static ALWAYS_INLINE long known_both(long value)
{
	known_use(value);
	return known_use(value) + 1;
}

static long (*volatile known_pointer)(long) = known_both;

/* gcc splits off the loop, and inlines the test. */
static long known_split(long wanted, long value)
{
	if (__builtin_expect(!wanted, 1))
		return 0;
	for (long i = 0; i < wanted; i++) {
		known_use(known_use(i) + known_use(value) * known_use(wanted));
		known_use(known_use(i) - known_use(value) / (known_use(wanted) | 1));
		known_use(known_use(i) ^ known_use(value) ^ known_use(wanted));
	}
	return value;
}

/* gcc makes a copy that has the address for a constant. */
static NOINLINE long known_copied(const struct known_pair *fixed, long unused, long last)
{
	known_fill((void *)fixed);
	return known_use(last) + last;
}

static ALWAYS_INLINE long known_forgets(long spare)
{
	return known_use(8);
}

OPAQUE long known_callers(long seed)
{
	long sum = known_inlined(seed + 40, 1); /* [first call] */
	long lost;

	sum += known_inlined(seed + 41, 2);
	sum += known_nested(seed + 42); /* [outer] */
	sum += known_forgets(9);
	lost = known_use(10);
	known_use(11);
	sum += known_forgets(lost);
	sum += known_both(seed + 50);
	sum += known_pointer(seed + 51);
	sum += known_split(known_use(0), seed);
	sum += known_split(known_use(1), seed);
	sum += known_split(known_use(2), seed);
	return sum + known_copied(&known_global, seed, seed + 60);
}

static ALWAYS_INLINE long known_twice(long value)
{
	return known_use(value);
}

/* gcc gives each branch a copy of the call between the two tests, and so needs only one test. */
OPAQUE long known_threaded(long which)
{
	long value = 90, result;

	if (which)
		value = known_use(91);
	result = known_twice(value); /* [threaded] */
	if (which)
		result += known_use(92);
	return result;
}

OPAQUE long known_step(long result)
{
	return known_use(result) + known_use(0);
}

OPAQUE long known_failing(long seed)
{
	long error = known_step(0); /* [works] */

	if (!error)
		error = known_step(-seed); /* [fails] */
	known_use(0);
	return error;
}

long known_run(long seed)
{
	long sum = known_registers(seed, (enum known_mode)known_use(KNOWN_BUSY));

	sum += known_stack(seed);
	sum += known_pieces(seed);
	sum += known_short_lived(seed);
	sum += known_views(seed);
	sum += known_scopes(seed);
	sum += known_callers(seed); /* [callers] */
	sum += known_threaded(0) + known_threaded(1);
	return sum + known_failing(seed);
}
