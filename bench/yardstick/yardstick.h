/* SPDX-License-Identifier: GPL-2.0 */
#ifndef YARDSTICK_H
#define YARDSTICK_H

#include <linux/types.h>

/* Keeps the compiler from inlining a function, copying it or changing how it is called. */
#ifdef __clang__
#define __traceable noinline __used
#else
#define __traceable __attribute__((__noipa__))
#endif

struct yard_request {
	u32 id;
	u32 size;
	const char *name;
};

unsigned int yard_call(unsigned int vector, unsigned int irq);
int yard_transfer(int unit, u64 sector, unsigned short count, long result, void *page);

int floor_attach(const char *name);
void floor_exit(void);
u64 floor_recorded(void);

void crowd_call(unsigned int index);

#endif
