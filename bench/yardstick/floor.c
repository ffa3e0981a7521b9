// SPDX-License-Identifier: GPL-2.0
/* Hand-written probes with one producer and no nesting: less than any real tracer must do. */
#include <linux/ftrace.h>
#include <linux/sched.h>
#include <linux/timex.h>
#include <tapline/kernel.h>

#include "yardstick_trace.h"

#define SLOTS 65536
#define KEYS 1024

#ifndef ftrace_regs_get_argument
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument((struct pt_regs *)(fregs), n)
#endif

struct record {
	u64 time;
	u32 id, pid, vector, irq;
};

/* Nothing reads these, and __used keeps the compiler from dropping the stores. */
static struct record slots[SLOTS] __used;
static struct record table[KEYS] __used;
static u64 head, tail;

static __always_inline void store(unsigned int vector, unsigned int irq)
{
	u64 at = head;

	if (at - READ_ONCE(tail) >= SLOTS)
		tail = at;
	slots[at % SLOTS] = (struct record){ get_cycles(), 1, current->pid, vector, irq };
	/* A real ring would pair this with its reader's acquire. */
	smp_store_release(&head, at + 1);
}

static notrace void probe_ring(void *data, unsigned int vector, unsigned int irq)
{
	store(vector, irq);
}

static notrace void probe_filtered(void *data, unsigned int vector, unsigned int irq)
{
	if (irq == 99)
		store(vector, irq);
}

static notrace void probe_keyed(void *data, unsigned int vector, unsigned int irq)
{
	if (irq != 65)
		return;
	table[current->pid % KEYS] = (struct record){ get_cycles(), 1, current->pid, vector, irq };
	head++;
}

static notrace void probe_entry(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				struct ftrace_regs *fregs)
{
	store(ftrace_regs_get_argument(fregs, 0), ftrace_regs_get_argument(fregs, 1));
}

static void hooked_entry(void *data, const struct tapline_call *call)
{
	store(call->args[0], call->args[1]);
}

static const struct {
	const char *name;
	void (*probe)(void *data, unsigned int vector, unsigned int irq);
} tracepoint_probes[] = {
	{ "ring", probe_ring },
	{ "filtered", probe_filtered },
	{ "keyed", probe_keyed },
};

static struct ftrace_ops entry_ops = { .func = probe_entry };
static bool entry_attached;
static void (*attached)(void *data, unsigned int vector, unsigned int irq);

/* The same work, attached through tapline's kernel API. */
static struct tapline_hook *hook;

static int attach_hook(const char *name)
{
	static const struct tapline_function_ops ops = { .entry = hooked_entry, .arg_words = 2 };

	hook = strcmp(name, "entry") ? tapline_hook_tracepoint("yard_irq", probe_ring, NULL) :
				       tapline_hook_function("yard_call", &ops, NULL);
	return PTR_ERR_OR_ZERO(hook);
}

static int attach_entry(void)
{
	unsigned char name[] = "yard_call";
	int err = ftrace_set_filter(&entry_ops, name, sizeof(name) - 1, 1);

	if (!err)
		err = register_ftrace_function(&entry_ops);
	entry_attached = !err;
	return err;
}

static void floor_detach(void)
{
	tapline_unhook(hook);
	hook = NULL;
	if (entry_attached)
		unregister_ftrace_function(&entry_ops);
	entry_attached = false;
	if (attached) {
		unregister_trace_yard_irq(attached, NULL);
		tracepoint_synchronize_unregister();
	}
	attached = NULL;
}

int floor_attach(const char *name)
{
	unsigned int i;
	int err;

	floor_detach();
	head = 0;
	tail = 0;
	if (str_has_prefix(name, "hook-"))
		return attach_hook(name + strlen("hook-"));
	if (!strcmp(name, "entry"))
		return attach_entry();
	for (i = 0; i < ARRAY_SIZE(tracepoint_probes); i++) {
		if (strcmp(name, tracepoint_probes[i].name))
			continue;
		err = register_trace_yard_irq(tracepoint_probes[i].probe, NULL);
		if (!err)
			attached = tracepoint_probes[i].probe;
		return err;
	}
	return strcmp(name, "off") ? -EINVAL : 0;
}

void floor_exit(void)
{
	floor_detach();
	ftrace_free_filter(&entry_ops);
}

u64 floor_recorded(void)
{
	return head;
}
