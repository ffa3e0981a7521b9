// SPDX-License-Identifier: GPL-2.0
/* The registry's events, as `tapline add --lttng` makes them. */
#include "lttng/bridge.h"

/* LTTng has no marks of its own for text. */
static const char fault_mark[sizeof(u64)] = "(fault)";
static const char cut_mark[sizeof(u64)] = "(cut)";

/* CTF has no null, so where a number may be unreadable, this last field names those that were. */
static const struct tapline_slot unreadable_slot = { "unreadable", TAPLINE_SLOT_STRING };

struct outlet {
	struct producer producer;
	struct registry_consumer consumer;
	struct registry_event *event;
	bool names_faults;
};

static bool may_be_unreadable(const struct plan *plan, const struct tapline_value *field)
{
	const struct tapline_op *ops = &tapline_plan_ops(plan->spec)[field->first_op];
	unsigned int reads = field->kind == TAPLINE_VALUE_BYTES;

	for (unsigned int i = 0; i < field->op_count; i++) {
		if (ops[i].code == TAPLINE_OP_TASK && ops[i].index == TAPLINE_TASK_PPID)
			return true;
		if (ops[i].code >= TAPLINE_OP_DIVIDE &&
		    ops[i].code <= TAPLINE_OP_SIGNED_SHIFT_RIGHT)
			return true;
		reads += ops[i].code == TAPLINE_OP_LOAD || ops[i].code == TAPLINE_OP_LOAD_USER;
	}
	/* An event's first read is of its own record. */
	return reads > (ops->code == TAPLINE_OP_EVENT) || ops->code == TAPLINE_OP_CALLER;
}

static bool needs_unreadable_slot(const struct registry_event *event)
{
	const struct registry_probe *probe;

	list_for_each_entry(probe, &event->probes, event_node)
		for (unsigned int i = 0; i < event->slot_count; i++)
			if (event->slots[i].type != TAPLINE_SLOT_STRING &&
			    may_be_unreadable(probe->plan, &probe->plan->program.fields[i]))
				return true;
	return false;
}

/* Context: see struct registry_consumer. These return as pack_text() does. */
static noinline char *pack_ref(struct scratch *scratch, char *end, const struct tapline_slot *slot,
			       const struct tapline_record *record, const struct tapline_ref *ref)
{
	const void *data = ref->flags & TAPLINE_REF_FAULT ? NULL : registry_data(record, ref);
	bool is_cut = ref->flags & TAPLINE_REF_CUT;

	/* An array that was cut would pass for a whole one. */
	if (slot->type != TAPLINE_SLOT_STRING)
		return is_cut ? NULL : pack_array(scratch, end, slot, data, ref->size);
	if (!data)
		return pack_text(scratch, end, fault_mark, sizeof(fault_mark));
	end = pack_text(scratch, end, data, ref->size);
	return end && is_cut ? pack_text(scratch, end - 1, cut_mark, sizeof(cut_mark)) : end;
}

static noinline char *pack_faults(struct scratch *scratch, char *end, const struct outlet *outlet,
				  const struct tapline_record *record)
{
	const struct registry_event *event = outlet->event;
	const char *start = end;

	for (unsigned int i = 0; end && i < event->slot_count; i++) {
		const struct tapline_slot *slot = &event->slots[i];

		if (!tapline_record_has_fault(record, i) ||
		    (!outlet->names_faults && slot->type == TAPLINE_SLOT_STRING))
			continue;
		/* A probe that joined the event later has no way to say it. */
		if (!outlet->names_faults)
			return NULL;
		if (end != start)
			end[-1] = ' ';
		end = pack_text(scratch, end, slot->name, sizeof(slot->name));
	}
	return outlet->names_faults && end == start ? pack_text(scratch, end, "", 0) : end;
}

static __always_inline char *pack_record(struct scratch *scratch, const struct outlet *outlet,
					 const struct tapline_record *record)
{
	const struct tapline_slot *slot = outlet->event->slots;
	unsigned int count = outlet->event->slot_count;
	char *end = scratch->payload;

	for (unsigned int i = 0; i < count; i++, slot++) {
		const struct tapline_ref *ref = registry_ref(record, i);

		if (likely(slot->size && !slot->count)) {
			end = pack_integer(end, record->field[i], slot->size);
			continue;
		}
		if (likely(slot->type == TAPLINE_SLOT_STRING && !ref->flags))
			end = pack_text(scratch, end, registry_data(record, ref), ref->size);
		else
			end = pack_ref(scratch, end, slot, record, ref);
		if (!end)
			return NULL;
	}
	if (unlikely(tapline_record_faults(record)))
		return pack_faults(scratch, end, outlet, record);
	return outlet->names_faults ? pack_text(scratch, end, "", 0) : end;
}

static noinline enum registry_outcome write_record(struct registry_consumer *consumer,
						   const struct hit *hit,
						   const struct tapline_record *record)
{
	const struct outlet *outlet = container_of(consumer, struct outlet, consumer);
	struct scratch *scratch = scratch_enter();
	const char *end = scratch ? pack_record(scratch, outlet, record) : NULL;
	enum registry_outcome outcome = descriptor_write(outlet->producer.descriptor, scratch, end);

	scratch_leave();
	return outcome;
}

static enum registry_outcome write_words(struct registry_consumer *consumer, const struct hit *hit,
					 const struct tapline_record *record)
{
	const struct outlet *outlet = container_of(consumer, struct outlet, consumer);

	if (unlikely(tapline_record_faults(record)))
		return write_record(consumer, hit, record);
	return descriptor_write_words(outlet->producer.descriptor, record->field);
}

static bool has_only_words(const struct outlet *outlet)
{
	const struct registry_event *event = outlet->event;

	for (unsigned int i = 0; i < event->slot_count; i++)
		if (!event->slots[i].size || event->slots[i].count)
			return false;
	return event->slot_count <= MOST_WORDS && !outlet->names_faults;
}

static int start_outlet(struct producer *producer)
{
	struct outlet *outlet = container_of(producer, struct outlet, producer);

	return tapline_registry_attach(outlet->event, &outlet->consumer);
}

static void stop_outlet(struct producer *producer)
{
	tapline_registry_detach(&container_of(producer, struct outlet, producer)->consumer);
}

static int publish(struct outlet *outlet, struct tapline_objection *objection)
{
	const struct registry_event *event = outlet->event;
	struct tapline_slot *slots = kvcalloc(event->slot_count + 1, sizeof(*slots), GFP_KERNEL);
	int error;

	if (!slots)
		return -ENOMEM;
	memcpy(slots, event->slots, event->slot_count * sizeof(*slots));
	slots[event->slot_count] = unreadable_slot;
	error = bridge_publish(&outlet->producer, event->group, event->name, slots,
			       event->slot_count + outlet->names_faults, objection);
	kvfree(slots);
	return error;
}

static int add_event(struct registry_event *event, const struct registry_probe *first,
		     struct tapline_objection *objection)
{
	struct outlet *outlet = kmalloc(sizeof(*outlet), GFP_KERNEL);
	int error;

	if (!outlet)
		return -ENOMEM;
	*outlet = (struct outlet){
		.producer = { start_outlet, stop_outlet },
		.consumer = {
			.reason = "an LTTng session or trigger is using it; stop or remove that first",
		},
		.event = event,
		.names_faults = needs_unreadable_slot(event),
	};
	outlet->consumer.write = has_only_words(outlet) ? write_words : write_record;
	error = publish(outlet, objection);
	if (error)
		kfree(outlet);
	else
		event->backend_data = outlet;
	/* Not yet: once started it could not be taken back, should another of the batch fail. */
	bridge_settle_later();
	return error;
}

/* With no consumer it has no hits, so there is no need to wait. */
static int remove_event(struct registry_event *event, struct tapline_objection *objection)
{
	struct outlet *outlet = event->backend_data;

	bridge_withdraw(&outlet->producer);
	kfree(outlet);
	bridge_settle_later();
	return 0;
}

static const struct registry_backend backend = {
	.name = "lttng",
	.module = THIS_MODULE,
	.add = add_event,
	.remove = remove_event,
};

int backend_init(void)
{
	return tapline_registry_register(TAPLINE_BACKEND_LTTNG, &backend);
}

void backend_exit(void)
{
	tapline_registry_unregister(TAPLINE_BACKEND_LTTNG);
}
