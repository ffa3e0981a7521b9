// SPDX-License-Identifier: GPL-2.0
/* Records to each consumer of a registry event. Context: see struct sink. */
#include <linux/rculist.h>

#include "plan/value.h"
#include "registry/private.h"

/* The plan extracts a single bitfield itself, but copies an array of them as it is. */
static noinline void extract_bitfields(const struct tapline_slot *slot, char *elements, size_t size)
{
	for (size_t at = 0; at + slot->size <= size; at += slot->size) {
		u64 word = 0;

		memcpy(&word, elements + at, slot->size);
		word = word >> slot->bit_offset & GENMASK_ULL(slot->bit_count - 1, 0);
		memcpy(elements + at, &word, slot->size);
	}
}

static void finish_fields(const struct plan *plan, const struct tapline_slot *slots,
			  struct tapline_record *record)
{
	for (unsigned int i = 0; i < plan->field_count; i++) {
		const struct tapline_ref *ref = registry_ref(record, i);

		if (plan->fields[i].kind == TAPLINE_VALUE_WORD)
			record->field[i] = value_narrow(&plan->fields[i], record->field[i]);
		else if (unlikely(slots[i].bit_count))
			extract_bitfields(&slots[i], (char *)record + ref->offset, ref->size);
	}
}

static void registry_write(const struct hit *hit, struct tapline_record *record)
{
	const struct registry_event *event = registry_probe_of(hit->plan)->event;
	enum registry_outcome outcome = REGISTRY_FILTERED;
	struct registry_consumer *consumer;

	if (unlikely(!rcu_is_watching())) {
		registry_count(hit->plan, REGISTRY_LOST);
		return;
	}
	finish_fields(hit->plan, event->slots, record);
	list_for_each_entry_lockless(consumer, &event->consumers, node)
		outcome = max(outcome, consumer->write(consumer, hit, record));
	registry_count(hit->plan, outcome);
}

void tapline_registry_fire_frame(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct plan *plan = plan_of(tap);
	enum registry_outcome outcome = REGISTRY_LOST;
	int level = hit_enter(plan);

	if (level < 0)
		return;
	if (likely(rcu_is_watching())) {
		struct registry_consumer *consumer = registry_specialist(plan);

		outcome = consumer->write_frame(consumer, plan, frame);
	}
	registry_count(plan, outcome);
	hit_leave(level);
}
EXPORT_SYMBOL_GPL(tapline_registry_fire_frame);

static int registry_sink_open(struct plan *plan, const void *probe, size_t size)
{
	plan->sink_data = (void *)probe;
	return 0;
}

const struct sink registry_sink = {
	.name = "registry",
	.open = registry_sink_open,
	.write = registry_write,
};
