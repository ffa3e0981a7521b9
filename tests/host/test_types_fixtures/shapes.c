// SPDX-License-Identifier: GPL-2.0
/* Types and prototypes of every awkward kind. */
#include "module.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

MODULE_INFO(name, "shapes");
MODULE_INFO(license, "GPL");

typedef unsigned char u8;

struct empty {
};

struct small {
	short low;
	u8 high;
};

struct pair {
	long first;
	int second;
};

struct big {
	long words[3];
};

struct __attribute__((packed)) askew {
	char tag;
	int value;
};

struct __attribute__((packed)) tight {
	int value;
	char tag;
};

struct roomy {
	long only;
} __attribute__((aligned(16)));

struct wide {
	__int128 value;
};

typedef union {
	int *integers;
	long *longs;
} either __attribute__((transparent_union));

enum mood {
	SAD = -2,
	CALM,
	GLAD = 7
};
enum mask {
	MASK_LOW = 200,
	MASK_TOP = 0x80000000,
	MASK_ALL = 0xffffffff
};
enum huge {
	HUGE_TOP = 1ULL << 63
};
enum __attribute__((packed)) tiny {
	TINY_LOW = -100,
	TINY_HIGH = 100
};

struct hidden;

struct record {
	u8 version : 4;
	int delta : 3;
	union {
		long whole;
		struct {
			int left;
			unsigned int right : 20, rest : 12;
		};
	};
	short grid[2][3];
	enum mood mood;
	enum mask mask;
	enum huge huge;
	enum tiny tiny;
	struct hidden *hidden;
	char name[];
};

#define FUNCTION(name, ...)         \
	KEEP void name(__VA_ARGS__) \
	{                           \
		sink = __COUNTER__; \
	}

#define RETURNS(type, name)         \
	KEEP type name(int a)       \
	{                           \
		sink = __COUNTER__; \
		return (type){};    \
	}

#define FIVE long a, long b, long c, long d, long e

FUNCTION(nothing, void)
FUNCTION(narrow, char a, short b, _Bool c, enum mood d)
FUNCTION(nine, FIVE, long f, char g, int h, long i)
FUNCTION(by_value, int a, struct pair b, struct small c)
FUNCTION(too_big, int a, struct big b, int c)
FUNCTION(with_empty, int a, struct empty b, int c)
FUNCTION(transparent, either a, int b)
FUNCTION(packed, struct askew a, struct tight b, int c)
FUNCTION(even, int a, __int128 b, int c, struct wide d)
FUNCTION(one_left_of_six, FIVE, struct pair f, long g)
FUNCTION(one_left_of_eight, FIVE, long f, long g, struct pair h, long i)
FUNCTION(aligned_on_stack, FIVE, long f, long g, long h, long i, __int128 j)
FUNCTION(overaligned, int a, struct roomy b, int c)
FUNCTION(floating, int a, double b, int c)
FUNCTION(variadic, const char *format, ...)
FUNCTION(declarators, const char *const *a, int (*b)(void *, ...), short (*c)[2],
	 volatile struct record *d, unsigned long long e, void (**f)(void))
RETURNS(struct pair, returns_pair)
RETURNS(struct big, returns_big)
RETURNS(struct askew, returns_askew)
RETURNS(struct empty, returns_empty)
