// SPDX-License-Identifier: GPL-2.0
/*
 * Descriptors are recycled, never freed while we are loaded. The kernel would give a freed id to
 * the next event, whose printer would then misread our old entries. A retired descriptor goes on
 * printing its entries until its turn comes, and only then are they cleared.
 */
#include "compat/compat.h"
#include "sink/registry/tracefs/tracefs.h"

/* How many deletions an event's entries stay readable for. */
#define RETIRED_MOST 256

static LIST_HEAD(retired);
static unsigned int retired_count;

static struct descriptor *create_descriptor(void)
{
	struct descriptor *descriptor = kzalloc(sizeof(*descriptor), GFP_KERNEL);

	if (!descriptor)
		return ERR_PTR(-ENOMEM);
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
	return ERR_PTR(-ENOSPC);
}

/*
 * Removing an event marks each buffer that it was enabled in. The kernel clears those after any
 * request to delete one of its own events, even one that is not there. Should it not, the stamps
 * still keep old entries from being printed as a new event's.
 */
static void clear_retired_entries(void)
{
	struct descriptor *descriptor;

	if (IS_ENABLED(CONFIG_KPROBE_EVENTS))
		kprobe_event_delete(ANCHOR_GROUP "/lock");
	list_for_each_entry(descriptor, &retired, node)
		descriptor->has_entries = false;
}

struct descriptor *descriptor_take(void)
{
	struct descriptor *descriptor = retired_count > RETIRED_MOST ? ERR_PTR(-ENOSPC) :
								       create_descriptor();

	if (descriptor != ERR_PTR(-ENOSPC) || !retired_count)
		return descriptor;
	descriptor = list_first_entry(&retired, struct descriptor, node);
	if (descriptor->has_entries)
		clear_retired_entries();
	list_del(&descriptor->node);
	retired_count--;
	return descriptor;
}

void descriptor_retire(struct descriptor *descriptor)
{
	list_add_tail(&descriptor->node, &retired);
	retired_count++;
}

void descriptors_destroy(void)
{
	struct descriptor *descriptor, *next;

	list_for_each_entry_safe(descriptor, next, &retired, node) {
		if (descriptor->has_entries)
			clear_retired_entries();
		/* This waits for those who are printing. */
		unregister_trace_event(&descriptor->printer.event);
		list_del(&descriptor->node);
		/* Such a file follows no pointer into the module, so these can be left to it. */
		if (FORMAT_FILES_OUTLIVE_EVENTS)
			continue;
		kvfree(rcu_dereference_protected(descriptor->layout, true));
		kfree(descriptor);
	}
}
