// SPDX-License-Identifier: GPL-2.0
/* A client as a consumer of an event in the registry. */
#include "sink/callback/client.h"
#include "sink/registry/registry.h"

struct subscription {
	struct tapline_hook hook;
	struct registry_consumer consumer;
	bool is_attached;
	void (*callback)(void *data, const struct tapline_sample *sample);
	const struct tapline_field *wanted; /* only while subscribing */
	unsigned int field_count;
	u8 slots[TAPLINE_MAX_FIELDS]; /* of each field that it asked for */
	u8 kinds[TAPLINE_MAX_FIELDS];
	u64 missed_before;
	char reason[MODULE_NAME_LEN + 32];
};

struct tapline_sample {
	const struct subscription *subscription;
	const struct tapline_record *record;
};

static struct subscription *subscription_of(struct registry_consumer *consumer)
{
	return container_of(consumer, struct subscription, consumer);
}

/* -1 if the field is not of that kind, or could not be read. */
static int readable_slot(const struct tapline_sample *sample, unsigned int field,
			 enum tapline_field_kind kind)
{
	const struct subscription *self = sample->subscription;

	if (field >= self->field_count || self->kinds[field] != kind ||
	    tapline_record_has_fault(sample->record, self->slots[field]))
		return -1;
	return self->slots[field];
}

bool tapline_sample_integer(const struct tapline_sample *sample, unsigned int field, u64 *value)
{
	int slot = readable_slot(sample, field, TAPLINE_FIELD_INTEGER);

	if (slot >= 0)
		*value = sample->record->field[slot];
	return slot >= 0;
}
EXPORT_SYMBOL_GPL(tapline_sample_integer);

static const void *sample_data(const struct tapline_sample *sample, int slot, size_t *size,
			       bool *cut)
{
	const struct tapline_ref *ref;

	if (slot < 0)
		return NULL;
	ref = registry_ref(sample->record, slot);
	if (size)
		*size = ref->size;
	if (cut)
		*cut = ref->flags & TAPLINE_REF_CUT;
	return registry_data(sample->record, ref);
}

const char *tapline_sample_string(const struct tapline_sample *sample, unsigned int field,
				  bool *cut)
{
	return sample_data(sample, readable_slot(sample, field, TAPLINE_FIELD_STRING), NULL, cut);
}
EXPORT_SYMBOL_GPL(tapline_sample_string);

const void *tapline_sample_array(const struct tapline_sample *sample, unsigned int field,
				 size_t *size, bool *cut)
{
	return sample_data(sample, readable_slot(sample, field, TAPLINE_FIELD_ARRAY), size, cut);
}
EXPORT_SYMBOL_GPL(tapline_sample_array);

/* Context: see struct registry_consumer. */
static enum registry_outcome call_subscriber(struct registry_consumer *consumer,
					     const struct hit *hit,
					     const struct tapline_record *record)
{
	const struct tapline_sample sample = { subscription_of(consumer), record };

	if (!callback_enter())
		return REGISTRY_LOST;
	sample.subscription->callback(sample.subscription->hook.data, &sample);
	callback_leave();
	return REGISTRY_RECORDED;
}

static bool slot_is_of_kind(const struct tapline_slot *slot, enum tapline_field_kind kind)
{
	if (slot->type == TAPLINE_SLOT_STRING)
		return !slot->count && kind == TAPLINE_FIELD_STRING;
	if (slot->count)
		return !slot->bit_count && kind == TAPLINE_FIELD_ARRAY;
	return kind == TAPLINE_FIELD_INTEGER;
}

static int find_fields(struct registry_consumer *consumer, const struct registry_event *event)
{
	struct subscription *self = subscription_of(consumer);

	for (unsigned int i = 0; i < self->field_count; i++) {
		int slot = tapline_registry_find_slot(event, self->wanted[i].name);

		if (slot < 0 || !slot_is_of_kind(&event->slots[slot], self->wanted[i].kind))
			return -ENOMSG;
		self->slots[i] = slot;
		self->kinds[i] = self->wanted[i].kind;
	}
	self->missed_before = owner_lost(&event->owner);
	return 0;
}

static void unsubscribe(struct tapline_hook *hook)
{
	struct subscription *self = container_of(hook, struct subscription, hook);

	if (!self->is_attached)
		return;
	tapline_registry_detach(&self->consumer);
	tapline_registry_settle();
}

static u64 subscription_missed(struct tapline_hook *hook)
{
	const struct subscription *self = container_of(hook, struct subscription, hook);

	return owner_lost(&self->consumer.event->owner) - self->missed_before;
}

static const struct hook_kind subscription_kind = {
	.size = sizeof(struct subscription),
	.stop = unsubscribe,
	.missed = subscription_missed,
};

struct tapline_hook *__tapline_subscribe(const char *event, const struct tapline_field *fields,
					 unsigned int field_count,
					 void (*callback)(void *data,
							  const struct tapline_sample *sample),
					 void *data, struct module *client)
{
	struct subscription *self;
	struct tapline_hook *hook;
	int error;

	if (!event || !callback || field_count > TAPLINE_MAX_FIELDS)
		return ERR_PTR(-EINVAL);
	hook = hook_create(&subscription_kind, client, data);
	if (!hook)
		return ERR_PTR(-ENOMEM);
	self = container_of(hook, struct subscription, hook);
	self->callback = callback;
	self->wanted = fields;
	self->field_count = field_count;
	snprintf(self->reason, sizeof(self->reason), "module %.*s subscribes to it",
		 (int)MODULE_NAME_LEN, hook->owner.name);
	self->consumer.reason = self->reason;
	self->consumer.write = call_subscriber;
	error = tapline_registry_attach_by_name(event, &self->consumer, find_fields);
	self->is_attached = !error;
	tapline_registry_settle();
	return hook_finish(hook, error);
}
EXPORT_SYMBOL_GPL(__tapline_subscribe);
