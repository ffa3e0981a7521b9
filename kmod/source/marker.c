// SPDX-License-Identifier: GPL-2.0
/* What is written to trace_marker, as ftrace exports it. The frame is a tapline_marker_record. */
#include <linux/trace.h>
#include <linux/trace_events.h>

#include "run/value.h"
#include "source/source.h"

/* The kernel's struct print_entry, which is in no header that modules get. */
struct marker_entry {
	struct trace_entry header;
	unsigned long address;
	char text[];
};

struct marker_site {
	struct site site;
	struct trace_export export;
};

/* Context: the writer, with preemption off. The kernel ends the text with a newline if need be. */
static void marker_written(struct trace_export *export, const void *data, unsigned int size)
{
	const struct marker_site *self = container_of(export, struct marker_site, export);
	const struct marker_entry *entry = data;
	struct tapline_marker_record record = { .text = (unsigned long)entry->text };

	if (size > sizeof(*entry))
		record.length = strnlen(entry->text, size - sizeof(*entry));
	if (record.length && entry->text[record.length - 1] == '\n')
		record.length--;
	site_fire(&self->site, (const u64 *)&record, 0);
}

static void marker_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_EVENT)
		*op = (struct tapline_op){ .code = OP_FRAME_ADDRESS,
					   .index = sizeof(struct tapline_marker_record) };
}

static int marker_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	return 0;
}

static int marker_hook(struct site *site, const struct plan *first)
{
	struct marker_site *self = container_of(site, struct marker_site, site);

	site->route = TAPLINE_ROUTE_FTRACE;
	self->export.write = marker_written;
	self->export.flags = TRACE_EXPORT_MARKER;
	return register_ftrace_export(&self->export) ? -EOPNOTSUPP : 0;
}

/* The kernel walks its list with preemption off, so wait_for_hits() outlasts that too. */
static void marker_unhook(struct site *site)
{
	unregister_ftrace_export(&container_of(site, struct marker_site, site)->export);
}

const struct source marker_source = {
	.frame_ops = { .lower = marker_lower, .unwind = stack_unwind_nothing },
	.site_size = sizeof(struct marker_site),
	.locate = marker_locate,
	.hook = marker_hook,
	.unhook = marker_unhook,
};
