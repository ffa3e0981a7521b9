// SPDX-License-Identifier: GPL-2.0
/*
 * Adding and removing events needs event_mutex, which is not exported. But perf holds it while it
 * asks an event's perf_perm() for leave to open a counter, so we keep one event for that alone, and
 * do our work in there. The kernel does not promise this, and no other file relies on it.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/perf_event.h>

#include "compat/compat.h"
#include "retry.h"
#include "sink/registry/tracefs/tracefs.h"

struct anchor {
	struct trace_event_call call;
	struct trace_event_class class;
	char group[sizeof(ANCHOR_GROUP)];
	char name[sizeof("lock")];
	char print_fmt[sizeof("\"\"")];
};

struct errand {
	int (*function)(void *argument);
	void *argument;
	int result;
};

/* Only its address matters: it tells our counters from anyone else's. */
static void never_sampled(struct perf_event *counter, struct perf_sample_data *sample,
			  struct pt_regs *regs)
{
}

static int anchor_permit(struct trace_event_call *call, struct perf_event *counter)
{
	struct errand *errand = counter->overflow_handler_context;

	/* Anyone else's counter has to hold the module. */
	if (counter->overflow_handler != never_sampled)
		return READ_ONCE(call->module) ? 0 : -ENOENT;
	errand->result = errand->function(errand->argument);
	return -ECANCELED;
}

static int anchor_register(struct trace_event_call *call, enum trace_reg type, void *data)
{
	return 0;
}

static struct trace_event_fields no_fields[1];
static struct trace_event_functions no_printers;

/* The kernel adds this one as it loads the module. It serves only to add the next. */
static struct anchor first_anchor = {
	.call = {
		.class = &first_anchor.class,
		.name = "init",
		.event.funcs = &no_printers,
		.print_fmt = first_anchor.print_fmt,
		.flags = TRACE_EVENT_FL_IGNORE_ENABLE,
		.perf_perm = anchor_permit,
	},
	.class = {
		.system = ANCHOR_GROUP,
		.reg = anchor_register,
		.fields_array = no_fields,
		.fields = LIST_HEAD_INIT(first_anchor.class.fields),
		.raw_init = trace_event_raw_init,
	},
	.group = ANCHOR_GROUP,
	.name = "lock",
	.print_fmt = "\"\"",
};

static struct trace_event_call *first_call __used __section("_ftrace_events") = &first_anchor.call;

/* Not in the module's own memory, since an open format file may outlast that. */
static struct anchor *anchor;

static int run_through(const struct anchor *through, int (*function)(void *argument),
		       void *argument)
{
	struct errand errand = { function, argument, -EOPNOTSUPP };
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attributes),
		.config = through->call.event.type,
		.disabled = 1,
	};
	struct perf_event *counter = perf_event_create_kernel_counter(&attributes, -1, current,
								      never_sampled, &errand);

	if (!IS_ERR(counter))
		perf_event_release_kernel(counter);
	return counter == ERR_PTR(-ENOMEM) ? -ENOMEM : errand.result;
}

int event_mutex_run(int (*function)(void *argument), void *argument)
{
	return anchor ? run_through(anchor, function, argument) : -EOPNOTSUPP;
}

static int replace_first_anchor(void *argument)
{
	struct anchor *next = argument;
	int error = trace_add_event_call(&next->call);

	if (error)
		return error;
	/* Someone's counter on it then keeps the module loaded, and the kernel removes it after. */
	next->call.module = THIS_MODULE;
	/* perf leaves its walk of the events once we return. If it is busy, it just stays. */
	trace_remove_event_call(&first_anchor.call);
	return 0;
}

/* Without an anchor, as when a taint hides this module's events, all but `add` still works. */
void event_mutex_init(void)
{
	struct anchor *next = kmemdup(&first_anchor, sizeof(*next), GFP_KERNEL | __GFP_NOFAIL);

	next->call.class = &next->class;
	next->call.name = next->name;
	next->call.print_fmt = next->print_fmt;
	next->call.event = (struct trace_event){ .funcs = &no_printers };
	next->class.system = next->group;
	INIT_LIST_HEAD(&next->class.fields);
	if (first_anchor.call.event.type &&
	    !retry_on_enomem(run_through(&first_anchor, replace_first_anchor, next)))
		anchor = next;
	else
		kfree(next);
}

static int remove_anchor(void *argument)
{
	return trace_remove_event_call(&anchor->call);
}

void event_mutex_exit(void)
{
	if (!anchor)
		return;
	/* perf could not take a reference to a module that is going. */
	WRITE_ONCE(anchor->call.module, NULL);
	if (retry_on_enomem(event_mutex_run(remove_anchor, NULL)))
		WRITE_ONCE(anchor->call.module, THIS_MODULE);
	else if (!FORMAT_FILES_OUTLIVE_EVENTS)
		kfree(anchor);
}

static int settle_on_release(struct inode *inode, struct file *file)
{
	tapline_registry_settle();
	return 0;
}

/* A file's release is the one piece of task work that a module can queue. */
int event_mutex_settle_later(void)
{
	static const struct file_operations operations = {
		.owner = THIS_MODULE,
		.release = settle_on_release,
	};
	struct file *file = anon_inode_getfile("[tapline]", &operations, NULL, O_RDONLY);

	if (IS_ERR(file))
		return PTR_ERR(file);
	fput(file);
	return 0;
}
