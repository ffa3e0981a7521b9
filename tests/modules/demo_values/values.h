/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DEMO_VALUES_H
#define DEMO_VALUES_H

#include "../demo.h"

enum demo_colour {
	DEMO_INFRARED = -3,
	DEMO_RED = 1,
	DEMO_GREEN,
	DEMO_BLUE = 70000
};

/* Tests reach the first four members by offset too: 0, 4, 24 and 32. */
struct demo_item {
	int id;
	char name[16];
	const char *label;
	struct demo_item *next;
	struct {
		short x, y;
	} point;
	union {
		u32 word;
		struct {
			u16 low, high;
		};
	};
	struct list_head node;
	int negative : 3;
	unsigned int flag : 1;
	unsigned int wide : 20;
	long long big : 40;
	enum demo_colour colour;
	s16 samples[4];
	const char *tags[3];
	char full[4]; /* with no NUL */
	char after[4];
	void (*callback)(void);
	int __percpu *counter;
};

extern struct demo_item demo_first;

void demo_fire_calls(void);
void demo_fire_memory(void);
void demo_fire_copies(int seed);
void demo_fire_cold(void);
void demo_fire_events(void);
void demo_memory_prepare(void);

#endif
