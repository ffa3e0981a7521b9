// SPDX-License-Identifier: GPL-2.0
/* Records to each consumer of a registry event. Context: see struct sink. */
#include <linux/rculist.h>

#include "run/value.h"
#include "sink/registry/private.h"

/* The plan extracts a single bitfield itself, but copies an array of them as it is. */
static void extract_bitfields(const struct tapline_slot *slot, char *elements, size_t size)
{
	for (size_t at = 0; at + slot->size <= size; at += slot->size) {
		u64 word = 0;

		memcpy(&word, elements + at, slot->size);
		word = word >> slot->bit_offset & GENMASK_ULL(slot->bit_count - 1, 0);
		memcpy(elements + at, &word, slot->size);
	}
}

static noinline void finish_arrays(const struct registry_event *event,
				   const struct program *program, struct tapline_record *record)
{
	for (unsigned int i = 0; i < event->slot_count; i++) {
		const struct tapline_ref *ref = registry_ref(record, i);

		if (program->fields[i].kind != TAPLINE_VALUE_WORD && event->slots[i].bit_count)
			extract_bitfields(&event->slots[i], (char *)record + ref->offset,
					  ref->size);
	}
}

static void registry_write(const struct hit *hit, struct tapline_record *record)
{
	const struct registry_event *event = registry_probe_of(hit->program)->event;
	enum registry_outcome outcome = REGISTRY_FILTERED;
	struct registry_consumer *consumer;

	if (unlikely(event->has_bitfield_arrays))
		finish_arrays(event, hit->program, record);
	if (unlikely(!rcu_is_watching()))
		outcome = REGISTRY_LOST;
	else
		list_for_each_entry_lockless(consumer, &event->consumers, node)
			outcome = max(outcome, consumer->write(consumer, hit, record));
	if (likely(outcome == REGISTRY_RECORDED))
		program_count(hit->program, recorded);
	else if (outcome == REGISTRY_FILTERED)
		program_count(hit->program, filtered);
	else
		program_count(hit->program, lost[TAPLINE_LOSS_SINK]);
}

static int registry_sink_open(struct program *program, const void *probe)
{
	program->sink_data = (void *)probe;
	return 0;
}

const struct sink registry_sink = {
	.name = "registry",
	.open = registry_sink_open,
	.write = registry_write,
};
