// SPDX-License-Identifier: GPL-2.0
/*
 * Descriptors are recycled, never freed while we are loaded. The kernel would give a freed id to
 * the next event, whose printer would then misread our old entries, and a module cannot clear the
 * buffers. A retired descriptor goes on printing its entries until its turn comes.
 */
#include "compat/compat.h"
#include "tracefs/tracefs.h"

/* How many deletions an event's entries stay readable for. */
#define RETIRED_MOST 256

static LIST_HEAD(retired);
static unsigned int retired_count;

static struct descriptor *create_descriptor(void)
{
	struct descriptor *descriptor = kzalloc(sizeof(*descriptor), GFP_KERNEL);

	if (!descriptor)
		return NULL;
	INIT_LIST_HEAD(&descriptor->outlets);
	INIT_LIST_HEAD(&descriptor->class.fields);
	descriptor->class.system = descriptor->group;
	descriptor->tracepoint.name = descriptor->name;
	descriptor->printer.class = &descriptor->class;
	descriptor->printer.name = descriptor->name;
	descriptor->printer.event.funcs = &stored_entry_printers;
	if (register_trace_event(&descriptor->printer.event))
		return descriptor;
	kfree(descriptor);
	return NULL;
}

struct descriptor *descriptor_take(void)
{
	struct descriptor *descriptor = retired_count > RETIRED_MOST ? NULL : create_descriptor();

	if (descriptor || !retired_count)
		return descriptor;
	descriptor = list_first_entry(&retired, struct descriptor, node);
	list_del(&descriptor->node);
	retired_count--;
	return descriptor;
}

void descriptor_retire(struct descriptor *descriptor)
{
	list_add_tail(&descriptor->node, &retired);
	retired_count++;
}

/* Once the module has gone, the kernel clears each buffer in which one of these was enabled. */
void descriptors_destroy(void)
{
	struct descriptor *descriptor, *next;

	list_for_each_entry_safe(descriptor, next, &retired, node) {
		/* This waits for those who are printing. */
		unregister_trace_event(&descriptor->printer.event);
		/* Such a file follows no pointer into the module, so these can be left to it. */
		if (FORMAT_FILES_OUTLIVE_EVENTS)
			continue;
		kvfree(rcu_dereference_protected(descriptor->layout, true));
		kfree(descriptor);
	}
}
