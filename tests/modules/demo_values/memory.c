// SPDX-License-Identifier: GPL-2.0
/* Known memory: behind pointers, under symbols and on each CPU. */
#include <linux/percpu.h>

#include "values.h"

static __used long demo_global = -123456789012;
static __used u32 demo_table[4] = { 10, 20, 30, 40 };
static __used const char *demo_motto = "right or refused";
/* 1000 plus the number of the CPU. */
static DEFINE_PER_CPU(int, demo_percpu);

DEMO_FUNCTION void demo_callback(void)
{
}

static struct demo_item demo_second = { .id = 2, .name = "second", .label = "two" };

struct demo_item demo_first = {
	.id = -1,
	.name = "first",
	.label = "one",
	.next = &demo_second,
	.point = { 3, -4 },
	.word = 0xa1b2c3d4,
	.negative = -2,
	.flag = 1,
	.wide = 0xabcde,
	.big = -5000000000,
	.colour = DEMO_GREEN,
	.samples = { 1, -2, 3, -4 },
	.tags = { "red", NULL, "" },
	.full = { 'f', 'u', 'l', 'l' },
	.after = "not",
	.callback = demo_callback,
};

DEMO_TRACEPOINT(demo_item_tp, TP_PROTO(struct demo_item *item), TP_ARGS(item));

DEMO_FUNCTION struct demo_item *demo_inspect(struct demo_item *item, struct list_head *node,
					     void *opaque, struct demo_item *null)
{
	trace_demo_item_tp(item);
	return item->next;
}

DEMO_FUNCTION void demo_increment(int *cell)
{
	++*cell;
}

DEMO_FUNCTION int demo_inner(int depth)
{
	return depth;
}

/* The additions keep these from being tail calls. */
DEMO_FUNCTION int demo_middle(int depth)
{
	return demo_inner(depth + 1) + 1;
}

DEMO_FUNCTION int demo_outer(int depth)
{
	return demo_middle(depth + 1) + 1;
}

void demo_memory_prepare(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(demo_percpu, cpu) = 1000 + cpu;
	demo_first.counter = &demo_percpu;
}

void demo_fire_memory(void)
{
	int cell = 5;

	demo_inspect(&demo_first, &demo_first.node, &demo_second, NULL);
	demo_increment(&cell);
	demo_outer(0);
}
