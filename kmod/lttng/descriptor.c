// SPDX-License-Identifier: GPL-2.0
/* Describes an event to LTTng, as the macros of one of its probe modules would have. */
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "lttng/bridge.h"
#include "lttng/versions.h"

#define LENGTH_NAME "_%s_length"

/* What LTTng is told of one slot. */
struct column {
	struct lttng_kernel_event_field field;
	struct lttng_kernel_type_integer integer;
	union {
		struct lttng_kernel_type_array array;
		struct lttng_kernel_type_sequence sequence;
	};
	struct lttng_kernel_event_field length;
	char length_name[TAPLINE_NAME_SIZE + sizeof(LENGTH_NAME)];
};

struct description {
	struct descriptor descriptor;
	struct lttng_kernel_probe_desc provider;
	const struct lttng_kernel_event_desc *events[1];
	struct lttng_kernel_event_desc event;
	struct lttng_kernel_tracepoint_class class;
	/*
	 * LTTng's only sign that it holds an event is a reference to the event's module. So each
	 * event has a stand-in for one, of which the kernel uses just the state, count and name.
	 */
	struct module holders;
	struct rcu_head rcu;
	/* Then the slots, and up to two pointers to fields for each. */
	struct column columns[];
};

static const struct lttng_kernel_type_string text_type = {
	.parent.type = lttng_kernel_type_string,
	.encoding = lttng_kernel_string_encoding_UTF8,
};

static const struct lttng_kernel_type_integer length_type = {
	.parent.type = lttng_kernel_type_integer,
	.size = BITS_PER_TYPE(u32),
	.alignment = BITS_PER_BYTE,
	.base = 10,
};

static struct description *description_of(struct descriptor *descriptor)
{
	return container_of(descriptor, struct description, descriptor);
}

static const struct lttng_kernel_type_common *describe_type(struct column *column,
							    const struct tapline_slot *slot)
{
	if (slot->type == TAPLINE_SLOT_STRING)
		return &text_type.parent;
	column->integer = (struct lttng_kernel_type_integer){
		.parent.type = lttng_kernel_type_integer,
		.size = slot->size * BITS_PER_BYTE,
		.alignment = BITS_PER_BYTE,
		.signedness = slot->type == TAPLINE_SLOT_SIGNED,
		.base = slot->type == TAPLINE_SLOT_HEX || slot->type == TAPLINE_SLOT_SYMBOL ? 16 :
											      10,
	};
	if (!slot->count)
		return &column->integer.parent;
	if (slot->count == TAPLINE_SLOT_DYNAMIC) {
		column->sequence.parent.type = lttng_kernel_type_sequence;
		column->sequence.elem_type = &column->integer.parent;
		return &column->sequence.parent;
	}
	column->array.parent.type = lttng_kernel_type_array;
	column->array.elem_type = &column->integer.parent;
	column->array.length = slot->count;
	return &column->array.parent;
}

static void describe_fields(struct description *self,
			    const struct lttng_kernel_event_field **fields)
{
	self->class.fields = fields;
	for (unsigned int i = 0; i < self->descriptor.slot_count; i++) {
		const struct tapline_slot *slot = &self->descriptor.slots[i];
		struct column *column = &self->columns[i];

		if (slot->count == TAPLINE_SLOT_DYNAMIC) {
			snprintf(column->length_name, sizeof(column->length_name), LENGTH_NAME,
				 slot->name);
			column->length.name = column->length_name;
			column->length.type = &length_type.parent;
			column->length.nofilter = true;
			fields[self->class.nr_fields++] = &column->length;
		}
		column->field.name = slot->name;
		column->field.type = describe_type(column, slot);
		fields[self->class.nr_fields++] = &column->field;
	}
}

static const char *find_flaw(const struct description *self, unsigned int index)
{
	const struct tapline_slot *slot = &self->descriptor.slots[index];
	unsigned int namesakes = 0;

	if (slot->type == TAPLINE_SLOT_STRING && slot->count)
		return "LTTng has no arrays of strings; fetch them one by one";
	/* Readers would reject the whole trace. */
	for (unsigned int i = 0; i < self->class.nr_fields; i++)
		namesakes += !strcmp(self->class.fields[i]->name, slot->name);
	return namesakes > 1 ? "in LTTng another field has that name; give this one a NAME=" : NULL;
}

static int check_fields(const struct description *self, struct tapline_objection *objection)
{
	for (unsigned int i = 0; i < self->descriptor.slot_count; i++) {
		const char *flaw = find_flaw(self, i);

		if (flaw) {
			objection->field = i + 1;
			strscpy(objection->reason, flaw, sizeof(objection->reason));
			return -EDOM;
		}
	}
	return 0;
}

static int borrow_tracepoint(struct description *self, struct tapline_objection *objection)
{
	self->descriptor.tracepoint = pool_take();
	if (self->descriptor.tracepoint)
		return 0;
	snprintf(
		objection->reason, sizeof(objection->reason),
		"all %d places for events in LTTng are taken; delete some events, and destroy the sessions that had them",
		POOL_SIZE);
	return -ENOSPC;
}

static void describe_event(struct description *self)
{
	const char *tracepoint = self->descriptor.tracepoint->name;

	self->holders.state = MODULE_STATE_LIVE;
	strscpy(self->holders.name, KBUILD_MODNAME, sizeof(self->holders.name));
	atomic_set(&self->holders.refcnt, 1);
	self->class.probe_callback = user_mark;
	self->class.probe_desc = &self->provider;
	self->event = (struct lttng_kernel_event_desc){
		.event_name = self->descriptor.name,
		.event_kname = tracepoint,
		.probe_desc = &self->provider,
		.tp_class = &self->class,
		.owner = &self->holders,
	};
	self->events[0] = &self->event;
	self->provider.provider_name = tracepoint;
	self->provider.event_desc = self->events;
}

struct descriptor *descriptor_create(const char *name, const struct tapline_slot *slots,
				     unsigned int count, struct tapline_objection *objection)
{
	struct description *self = kvzalloc(struct_size(self, columns, count) +
						    count * (sizeof(*slots) + 2 * sizeof(void *)),
					    GFP_KERNEL);
	struct tapline_slot *copies;
	int error;

	if (!self)
		return ERR_PTR(-ENOMEM);
	copies = (struct tapline_slot *)&self->columns[count];
	for (unsigned int i = 0; i < count; i++)
		copies[i] = slots[i];
	self->descriptor.slots = copies;
	self->descriptor.slot_count = count;
	strscpy(self->descriptor.name, name, sizeof(self->descriptor.name));
	describe_fields(self, (const struct lttng_kernel_event_field **)&copies[count]);
	error = check_fields(self, objection) ?: borrow_tracepoint(self, objection);
	if (error) {
		kvfree(self);
		return ERR_PTR(error);
	}
	describe_event(self);
	return &self->descriptor;
}

void descriptor_destroy(struct descriptor *descriptor)
{
	struct description *self = description_of(descriptor);

	pool_return(descriptor->tracepoint);
	/* The last module_put() may still be tracing itself. */
	kvfree_rcu(self, rcu);
}

/* LTTng puts a registration off until it next looks at its providers, as a second attempt does. */
static int register_at_once(struct lttng_kernel_probe_desc *provider)
{
	int error = lttng_kernel_probe_register(provider);

	if (!error && READ_ONCE(provider->lazy))
		lttng_kernel_probe_register(provider);
	return error;
}

/*
 * LTTng allows one provider of a name, and as that arrives, wants its events to start with the
 * name. Ours come and go singly, under prefixes that LTTng's own modules may need. So each has a
 * provider of its own, which arrives empty; the arrival of another then has LTTng look again.
 */
int descriptor_show(struct descriptor *descriptor)
{
	static struct lttng_kernel_probe_desc reminder = { .provider_name = KBUILD_MODNAME };
	struct lttng_kernel_probe_desc *provider = &description_of(descriptor)->provider;
	int error;

	provider->nr_events = 0;
	error = register_at_once(provider);
	if (error)
		return error;
	WRITE_ONCE(provider->nr_events, 1);
	if (!WARN_ON_ONCE(register_at_once(&reminder)))
		lttng_kernel_probe_unregister(&reminder);
	return 0;
}

void descriptor_hide(struct descriptor *descriptor)
{
	lttng_kernel_probe_unregister(&description_of(descriptor)->provider);
}

bool descriptor_is_held(struct descriptor *descriptor)
{
	return module_refcount(&description_of(descriptor)->holders) > 0;
}
