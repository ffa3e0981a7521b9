// SPDX-License-Identifier: GPL-2.0
/* Passes for a vmlinux, or for a module: what only DWARF can say of arrays, variables and inlining. */
#include "module.h"

MODULE_INFO(name, "toy");
MODULE_INFO(license, "GPL");

typedef unsigned short __be16;
typedef unsigned int __be32;

struct table {
	long id;
	int grid[3][4];
	char names[2][8];
	int prime[7];
	struct {
		short cells[2][3];
	} inner;
	__be16 port;
	__be32 address;
	char comm[16];
	struct table *next;
};

volatile long sink;
struct table first_table;

KEEP long look(struct table *table, unsigned short port)
{
	return table->id + port;
}

/* It has code of its own, which its neighbours do not call. */
extern inline __attribute__((always_inline)) void everywhere(long n);
inline __attribute__((always_inline)) void everywhere(long n)
{
	sink = n;
}

static inline __attribute__((always_inline)) void vanished(long n)
{
	sink = -n;
}

KEEP void once(long n)
{
	everywhere(n);
	vanished(n);
}

KEEP void twice(long n)
{
	everywhere(n + 1);
	everywhere(n + 2);
}
