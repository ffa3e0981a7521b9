// SPDX-License-Identifier: GPL-2.0
/* Puts registry events in tracefs, and makes a consumer of whoever enables one there. */
#include "compat/open_files.h"
#include "retry.h"
#include "sink/registry/tracefs/tracefs.h"

static struct descriptor *descriptor_of(struct trace_event_call *call)
{
	return container_of(call, struct descriptor, call);
}

/* It changes only under event_mutex, which is not ours to name. */
static struct layout *layout_of(const struct descriptor *descriptor)
{
	return rcu_dereference_protected(descriptor->layout, true);
}

static int settle_later(const struct registry_event *event)
{
	return event->source == TAPLINE_SOURCE_EVENT ? event_mutex_settle_later() : 0;
}

/* @file is NULL for perf. */
static int open_outlet(struct descriptor *descriptor, struct trace_event_file *file)
{
	struct outlet *outlet = kzalloc(sizeof(*outlet), GFP_KERNEL);
	int error;

	if (!outlet)
		return -ENOMEM;
	outlet->layout = layout_of(descriptor);
	outlet->file = file;
	outlet->call = &descriptor->call;
	outlet_prepare(outlet);
	error = tapline_registry_attach(descriptor->event, &outlet->consumer);
	if (error)
		goto free_outlet;
	error = settle_later(descriptor->event);
	if (error)
		goto detach;
	list_add(&outlet->node, &descriptor->outlets);
	descriptor->has_entries |= file != NULL;
	return 0;

detach:
	tapline_registry_detach(&outlet->consumer);
free_outlet:
	kfree(outlet);
	return error;
}

static void close_outlet(struct descriptor *descriptor, const struct trace_event_file *file)
{
	struct outlet *outlet;

	list_for_each_entry(outlet, &descriptor->outlets, node) {
		if (outlet->file != file)
			continue;
		list_del(&outlet->node);
		/* Removal needs event_mutex, so the event outlasts this call. */
		tapline_registry_detach(&outlet->consumer);
		/* If this fails, its counters run idle until the next time. */
		settle_later(descriptor->event);
		kfree(outlet);
		return;
	}
}

/* Under event_mutex, but for perf's ADD and DEL. */
static int register_user(struct trace_event_call *call, enum trace_reg type, void *file)
{
	if (type == TRACE_REG_REGISTER || type == TRACE_REG_PERF_REGISTER)
		return open_outlet(descriptor_of(call), type == TRACE_REG_REGISTER ? file : NULL);
	if (type == TRACE_REG_UNREGISTER || type == TRACE_REG_PERF_UNREGISTER)
		close_outlet(descriptor_of(call), type == TRACE_REG_UNREGISTER ? file : NULL);
	return 0;
}

static int define_fields(struct trace_event_call *call)
{
	return layout_define_fields(layout_of(descriptor_of(call)), call);
}

static struct trace_event_fields fields_by_call[] = {
	{ .type = TRACE_FUNCTION_TYPE, .define_fields = define_fields },
	{},
};

struct addition {
	struct descriptor *descriptor;
	struct registry_event *event;
	struct layout *layout; /* to be freed afterwards: the new one, then the one it replaced */
};

/* DYNAMIC has the kernel count its references to the call; an idle event probe has no other sign. */
static int add_call(void *argument)
{
	struct addition *addition = argument;
	struct descriptor *descriptor = addition->descriptor;
	struct layout *layout = addition->layout;

	addition->layout = rcu_replace_pointer(descriptor->layout, layout, true);
	descriptor->event = addition->event;
	memcpy(descriptor->group, addition->event->group, sizeof(descriptor->group));
	memcpy(descriptor->name, addition->event->name, sizeof(descriptor->name));
	descriptor->class.reg = register_user;
	descriptor->class.fields_array = fields_by_call;
	descriptor->call = (struct trace_event_call){
		.class = &descriptor->class,
		.tp = &descriptor->tracepoint,
		.event = { .type = descriptor->printer.event.type, .funcs = &fresh_entry_printers },
		.print_fmt = layout->print_fmt,
		.flags = TRACE_EVENT_FL_TRACEPOINT | TRACE_EVENT_FL_DYNAMIC,
	};
	return trace_add_event_call(&descriptor->call);
}

/* The files beside groups and events, and groups that the kernel treats as no other. */
static bool is_reserved(const struct registry_event *event)
{
	static const char *const groups[] = {
		"enable", "header_event", "header_page", "ftrace", "TRACE_SYSTEM", ANCHOR_GROUP,
	};

	return match_string(groups, ARRAY_SIZE(groups), event->group) >= 0 ||
	       !strcmp(event->name, "enable") || !strcmp(event->name, "filter");
}

static int check_name(const struct registry_event *event, struct tapline_objection *objection)
{
	struct trace_event_file *file;

	if (is_reserved(event)) {
		strscpy(objection->reason, "tracefs keeps that name for itself",
			sizeof(objection->reason));
		return -EDOM;
	}
	file = trace_get_event_file(NULL, event->group, event->name);
	if (!IS_ERR(file))
		trace_put_event_file(file);
	else if (PTR_ERR(file) != -EBUSY)
		return PTR_ERR(file) == -EINVAL ? 0 : PTR_ERR(file);
	objection->conflict = TAPLINE_CONFLICT_FOREIGN;
	return -EEXIST;
}

static int create_event(struct registry_event *event, struct tapline_objection *objection)
{
	struct addition addition = { .event = event };
	int error = check_name(event, objection);

	if (error)
		return error;
	addition.layout = layout_create(event, objection);
	if (IS_ERR(addition.layout))
		return PTR_ERR(addition.layout);
	addition.descriptor = descriptor_take();
	error = PTR_ERR_OR_ZERO(addition.descriptor) ?: event_mutex_run(add_call, &addition);
	if (addition.layout)
		kvfree_rcu(addition.layout, rcu);
	if (error == -EOPNOTSUPP)
		strscpy(objection->reason, "this kernel does not let tapline.ko add events",
			sizeof(objection->reason));
	if (error && !IS_ERR(addition.descriptor))
		descriptor_retire(addition.descriptor);
	event->backend_data = error ? NULL : addition.descriptor;
	return error;
}

static int check_removal(struct registry_event *event, struct tapline_objection *objection)
{
	const struct descriptor *descriptor = event->backend_data;

	if (!atomic_read(&descriptor->call.refcnt))
		return 0;
	strscpy(objection->reason, "an event probe or another module refers to it",
		sizeof(objection->reason));
	return -EBUSY;
}

struct removal {
	struct descriptor *descriptor;
	struct dentry *root;
};

/* With no consumer and no reference, the kernel has no ground left to refuse. */
static int remove_call(void *argument)
{
	const struct removal *removal = argument;
	struct descriptor *descriptor = removal->descriptor;
	int error;

	if (atomic_read(&descriptor->call.refcnt))
		return -EBUSY;
	open_files_revoke(removal->root, descriptor->group, descriptor->name);
	/* The kernel would otherwise release the id, which is the printer's. */
	descriptor->call.event.funcs = NULL;
	error = trace_remove_event_call(&descriptor->call);
	if (error)
		descriptor->call.event.funcs = &fresh_entry_printers;
	return error;
}

static int remove_event(struct registry_event *event, struct tapline_objection *objection)
{
	struct removal removal = { event->backend_data,
				   open_files_root(event->group, event->name) };
	int error = retry_on_enomem(event_mutex_run(remove_call, &removal));

	if (error == -EBUSY)
		strscpy(objection->reason, "someone has just begun to use it",
			sizeof(objection->reason));
	if (!error)
		descriptor_retire(event->backend_data);
	return error;
}

static bool is_in_tracefs(const struct registry_event *event)
{
	struct trace_event_file *file = trace_get_event_file(NULL, event->group, event->name);
	bool has_directory;

	/* A kernel without CONFIG_DYNAMIC_EVENTS finds the file, but will not lend it. */
	if (IS_ERR(file))
		return PTR_ERR(file) == -EBUSY;
	has_directory = compat_event_has_directory(file);
	trace_put_event_file(file);
	return has_directory;
}

/* The kernel does not say when it has had no memory for an event's files. */
static int add_event(struct registry_event *event, const struct registry_probe *first,
		     struct tapline_objection *objection)
{
	int error = create_event(event, objection);

	if (error || is_in_tracefs(event) || remove_event(event, objection))
		return error;
	event->backend_data = NULL;
	return -ENOMEM;
}

static const struct registry_backend backend = {
	.name = "tracefs",
	.module = THIS_MODULE,
	.add = add_event,
	.check_removal = check_removal,
	.remove = remove_event,
};

int tracefs_init(void)
{
	int error = epoch_init();

	if (error)
		return error;
	event_mutex_init();
	return tapline_registry_register(TAPLINE_BACKEND_TRACEFS, &backend);
}

/* Each event holds the module, so all descriptors are retired by now. */
void tracefs_exit(void)
{
	tapline_registry_unregister(TAPLINE_BACKEND_TRACEFS);
	descriptors_destroy();
	event_mutex_exit();
	epoch_exit();
}
