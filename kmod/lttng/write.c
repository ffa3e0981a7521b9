// SPDX-License-Identifier: GPL-2.0
/*
 * Hands a hit to LTTng. It leaves all that decides whether a session or a trigger wants one to the
 * probe, so that is here too. Context: see bridge.h.
 */
#include <linux/cpu.h>
#include <linux/cred.h>
#include <linux/tracepoint.h>

#include "lttng/bridge.h"
#include "lttng/versions.h"

DEFINE_PER_CPU(struct scratch_stack, scratch_stack);

void user_mark(void)
{
}

char *pack_array(struct scratch *scratch, char *end, const struct tapline_slot *slot,
		 const void *data, size_t size)
{
	size_t count = slot->count == TAPLINE_SLOT_DYNAMIC ? size / slot->size : slot->count;

	if (slot->count == TAPLINE_SLOT_DYNAMIC)
		end = pack_integer(end, count, sizeof(u32));
	size = count * slot->size;
	if (!has_room(scratch, end, size))
		return NULL;
	if (data)
		memcpy(end, data, size);
	else
		memset(end, 0, size);
	return end + size;
}

static u64 unpack_integer(const char *at, unsigned int size, bool is_signed)
{
	unsigned int shift = BITS_PER_BYTE * (sizeof(u64) - size);
	u64 word;

	__builtin_memcpy(&word, at, sizeof(word));
	return is_signed ? (u64)((s64)(word << shift) >> shift) : word << shift >> shift;
}

/* Filters and captures read an integer whole, text by address, and an array by count and address. */
static noinline const char *unpack(const struct descriptor *descriptor, struct scratch *scratch)
{
	const char *at = scratch->payload;
	u64 *value = scratch->values;

	for (unsigned int i = 0; i < descriptor->slot_count; i++) {
		const struct tapline_slot *slot = &descriptor->slots[i];
		size_t count = slot->count;

		if (slot->type == TAPLINE_SLOT_STRING) {
			*value++ = (unsigned long)at;
			at += strlen(at) + 1;
			continue;
		}
		if (!count) {
			*value++ = unpack_integer(at, slot->size,
						  slot->type == TAPLINE_SLOT_SIGNED);
			at += slot->size;
			continue;
		}
		if (count == TAPLINE_SLOT_DYNAMIC) {
			count = unpack_integer(at, sizeof(u32), false);
			at += sizeof(u32);
		}
		*value++ = count;
		*value++ = (unsigned long)at;
		at += count * slot->size;
	}
	return (const char *)scratch->values;
}

/* A tracker with no table takes every id, and then @id is not worked out. */
#define TRACKS(tracker, id)                                                         \
	({                                                                          \
		struct lttng_kernel_id_tracker_rcu *table = READ_ONCE((tracker).p); \
		likely(!table) || lttng_id_tracker_lookup(table, id);               \
	})

static __always_inline bool channel_is_open(const struct lttng_kernel_channel_common *channel)
{
	const struct lttng_kernel_session *session = channel->session;

	return likely(READ_ONCE(session->active) && READ_ONCE(channel->enabled)) &&
	       TRACKS(session->pid_tracker, current->tgid) &&
	       TRACKS(session->vpid_tracker, task_tgid_vnr(current)) &&
	       TRACKS(session->uid_tracker, from_kuid_munged(&init_user_ns, current_uid())) &&
	       TRACKS(session->vuid_tracker, from_kuid_munged(current_user_ns(), current_uid())) &&
	       TRACKS(session->gid_tracker, from_kgid_munged(&init_user_ns, current_gid())) &&
	       TRACKS(session->vgid_tracker, from_kgid_munged(current_user_ns(), current_gid()));
}

/* @values is worked out only if there is a filter. */
#define FILTER_ACCEPTS(context, values)                                           \
	(likely(!READ_ONCE((context)->event->eval_filter)) ||                     \
	 (context)->event->run_filter((context)->event, values, context, NULL) == \
		 LTTNG_KERNEL_EVENT_FILTER_ACCEPT)

static __always_inline struct lttng_kernel_event_recorder *recorder_of(
	struct lttng_kernel_event_common *user)
{
	return container_of(user, struct lttng_kernel_event_recorder, parent);
}

static __always_inline enum registry_outcome put_payload(
	struct lttng_kernel_event_recorder *recorder, struct lttng_kernel_probe_ctx *context,
	const char *payload, size_t size)
{
	struct lttng_kernel_channel_buffer *channel = recorder->chan;
	struct lttng_kernel_ring_buffer_ctx reservation;

	lib_ring_buffer_ctx_init(&reservation, recorder, size, 1, context);
	if (channel->ops->event_reserve(&reservation) < 0)
		return REGISTRY_LOST;
	channel->ops->event_write(&reservation, payload, size, 1);
	channel->ops->event_commit(&reservation);
	return REGISTRY_RECORDED;
}

static __always_inline enum registry_outcome record(struct lttng_kernel_probe_ctx *context,
						    const struct descriptor *descriptor,
						    struct scratch *scratch, const char *end)
{
	struct lttng_kernel_event_recorder *recorder = recorder_of(context->event);
	struct lttng_kernel_channel_buffer *channel = recorder->chan;

	if (!channel_is_open(&channel->parent))
		return REGISTRY_FILTERED;
	if (unlikely(!end)) {
		channel->ops->lost_event_too_big(channel);
		return REGISTRY_LOST;
	}
	if (!FILTER_ACCEPTS(context, unpack(descriptor, scratch)))
		return REGISTRY_FILTERED;
	return put_payload(recorder, context, scratch->payload, end - scratch->payload);
}

static noinline enum registry_outcome notify(struct lttng_kernel_probe_ctx *context,
					     const struct descriptor *descriptor,
					     struct scratch *scratch, const char *end)
{
	struct lttng_kernel_event_notifier *notifier =
		container_of(context->event, struct lttng_kernel_event_notifier, parent);
	struct lttng_kernel_notification_ctx notification = {
		.eval_capture = end && READ_ONCE(notifier->eval_capture),
	};

	if (!end && (READ_ONCE(notifier->parent.eval_filter) || READ_ONCE(notifier->eval_capture)))
		return REGISTRY_LOST;
	if (end && !FILTER_ACCEPTS(context, unpack(descriptor, scratch)))
		return REGISTRY_FILTERED;
	notifier->notification_send(notifier,
				    notification.eval_capture ? unpack(descriptor, scratch) : NULL,
				    context, &notification);
	return REGISTRY_RECORDED;
}

static noinline enum registry_outcome count(struct lttng_kernel_probe_ctx *context,
					    const struct descriptor *descriptor,
					    struct scratch *scratch, const char *end)
{
	const struct lttng_kernel_channel_common *channel = counter_channel(context->event);
	bool reads_fields;

	if (!channel)
		return REGISTRY_LOST;
	if (!channel_is_open(channel))
		return REGISTRY_FILTERED;
	reads_fields = counter_reads_fields(context->event);
	if (!end && (READ_ONCE(context->event->eval_filter) || reads_fields))
		return REGISTRY_LOST;
	if (end && !FILTER_ACCEPTS(context, unpack(descriptor, scratch)))
		return REGISTRY_FILTERED;
	return counter_hit(context, reads_fields ? unpack(descriptor, scratch) : NULL) ?
		       REGISTRY_LOST :
		       REGISTRY_RECORDED;
}

/* LTTng waits for a grace period between taking a user off the tracepoint and freeing it. */
enum registry_outcome descriptor_write(const struct descriptor *descriptor, struct scratch *scratch,
				       const char *end)
{
	const struct tracepoint_func *probe = rcu_dereference_raw(descriptor->tracepoint->funcs);
	struct lttng_kernel_probe_ctx context = { .interruptible = !raw_irqs_disabled() };
	enum registry_outcome outcome = REGISTRY_FILTERED, one;
	const void *function;

	if (unlikely(!probe))
		return outcome;
	for (; (function = READ_ONCE(probe->func)); probe++) {
		context.event = probe->data;
		if (unlikely(function != user_mark || !READ_ONCE(context.event->enabled)))
			continue;
		if (likely(context.event->type == LTTNG_KERNEL_EVENT_TYPE_RECORDER))
			one = record(&context, descriptor, scratch, end);
		else if (context.event->type == LTTNG_KERNEL_EVENT_TYPE_NOTIFIER)
			one = notify(&context, descriptor, scratch, end);
		else
			one = count(&context, descriptor, scratch, end);
		outcome = max(outcome, one);
	}
	return outcome;
}

static __always_inline char *pack_words(char *end, const struct descriptor *descriptor,
					const u64 *words)
{
	const struct tapline_slot *slot = descriptor->slots;

	for (const u64 *last = words + descriptor->slot_count; words != last; words++, slot++)
		end = pack_integer(end, *words, slot->size);
	return end;
}

/* As unpack() would give them: a slot may be signed where its value is not, as for an enum. */
static __always_inline const char *words_for_filter(u64 *values,
						    const struct descriptor *descriptor,
						    const u64 *words)
{
	const struct tapline_slot *slot = descriptor->slots;

	for (unsigned int i = 0; i < descriptor->slot_count; i++, slot++)
		values[i] = unpack_integer((const char *)&words[i], slot->size,
					   slot->type == TAPLINE_SLOT_SIGNED);
	return (const char *)values;
}

static noinline enum registry_outcome write_words_to_all(const struct descriptor *descriptor,
							 const u64 *words)
{
	struct scratch *scratch = scratch_enter();
	const char *end = scratch ? pack_words(scratch->payload, descriptor, words) : NULL;
	enum registry_outcome outcome = descriptor_write(descriptor, scratch, end);

	scratch_leave();
	return outcome;
}

/* For a lone session this needs no scratch memory, and packs only what the filter accepts. */
enum registry_outcome descriptor_write_words(const struct descriptor *descriptor, const u64 *words)
{
	const struct tracepoint_func *probe = rcu_dereference_raw(descriptor->tracepoint->funcs);
	struct lttng_kernel_event_recorder *recorder;
	struct lttng_kernel_event_common *user;
	struct lttng_kernel_probe_ctx context;
	u64 buffer[MOST_WORDS];
	char *payload = (char *)buffer;

	if (unlikely(!probe || READ_ONCE(probe[0].func) != user_mark || READ_ONCE(probe[1].func)))
		return write_words_to_all(descriptor, words);
	user = probe->data;
	if (unlikely(user->type != LTTNG_KERNEL_EVENT_TYPE_RECORDER))
		return write_words_to_all(descriptor, words);
	recorder = recorder_of(user);
	if (!READ_ONCE(user->enabled) || !channel_is_open(&recorder->chan->parent))
		return REGISTRY_FILTERED;
	context = (struct lttng_kernel_probe_ctx){ .event = user,
						   .interruptible = !raw_irqs_disabled() };
	if (!FILTER_ACCEPTS(&context, words_for_filter(buffer, descriptor, words)))
		return REGISTRY_FILTERED;
	return put_payload(recorder, &context, payload,
			   pack_words(payload, descriptor, words) - payload);
}

static int hotplug_state;

static int create_scratch(unsigned int cpu)
{
	struct scratch_stack *stack = per_cpu_ptr(&scratch_stack, cpu);

	if (!stack->levels)
		stack->levels = kvzalloc_node(TAPLINE_LEVELS * sizeof(*stack->levels), GFP_KERNEL,
					      cpu_to_node(cpu));
	return stack->levels ? 0 : -ENOMEM;
}

/* For the CPUs that are present, and for any other just before it comes online. */
int scratch_init(void)
{
	int cpu, error = 0;

	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "tapline/lttng:prepare",
						  create_scratch, NULL);
	if (hotplug_state < 0)
		return hotplug_state;
	cpus_read_lock();
	for_each_present_cpu(cpu)
		error = error ?: create_scratch(cpu);
	cpus_read_unlock();
	if (error)
		scratch_exit();
	return error;
}

void scratch_exit(void)
{
	int cpu;

	cpuhp_remove_state_nocalls(hotplug_state);
	for_each_possible_cpu(cpu)
		kvfree(per_cpu(scratch_stack, cpu).levels);
}
