// SPDX-License-Identifier: GPL-2.0
/* Consumers come and go, and an event's plans are armed while it has one. */
#include <linux/rculist.h>

#include "sink/registry/private.h"
#include "source/source.h"

static int arm_probe(struct registry_probe *probe)
{
	return owner_arm(&probe->event->owner, probe->plan);
}

static void remove_consumer(struct registry_event *event, struct registry_consumer *consumer)
{
	/* The last one stays on the list until the hooks are gone, so that no hit finds nobody. */
	if (!--event->consumer_count) {
		owner_disarm(&event->owner, NULL);
		list_del(&consumer->node);
		return;
	}
	list_del_rcu(&consumer->node);
	synchronize_rcu();
}

static int add_consumer(struct registry_event *event, struct registry_consumer *consumer)
{
	struct registry_probe *probe;

	lockdep_assert_held(&registry_consumer_lock);
	if (event->is_closed)
		return -ENOENT;
	consumer->event = event;
	list_add_tail_rcu(&consumer->node, &event->consumers);
	if (event->consumer_count++)
		return 0;
	list_for_each_entry(probe, &event->probes, event_node) {
		int error = probe->is_staged ? 0 : arm_probe(probe);

		if (error) {
			remove_consumer(event, consumer);
			return error;
		}
	}
	return 0;
}

int tapline_registry_attach(struct registry_event *event, struct registry_consumer *consumer)
{
	int error;

	mutex_lock(&registry_consumer_lock);
	error = add_consumer(event, consumer);
	mutex_unlock(&registry_consumer_lock);
	return error;
}
EXPORT_SYMBOL_GPL(tapline_registry_attach);

static bool has_name(const struct registry_event *event, const char *name)
{
	size_t length = strlen(event->group);

	if (!strncmp(name, event->group, length) && name[length] == '/')
		name += length + 1;
	return !strcmp(name, event->name);
}

static struct registry_event *find_open_event(const char *name)
{
	struct registry_event *event, *found = ERR_PTR(-ENOENT);

	list_for_each_entry(event, &registry_events, node) {
		if (event->is_closed || !has_name(event, name))
			continue;
		if (!IS_ERR(found))
			return ERR_PTR(-ENOTUNIQ);
		found = event;
	}
	return found;
}

int tapline_registry_attach_by_name(const char *name, struct registry_consumer *consumer,
				    int (*prepare)(struct registry_consumer *consumer,
						   const struct registry_event *event))
{
	struct registry_event *event;
	int error;

	mutex_lock(&registry_consumer_lock);
	event = find_open_event(name);
	error = PTR_ERR_OR_ZERO(event);
	if (!error && prepare)
		error = prepare(consumer, event);
	if (!error)
		error = add_consumer(event, consumer);
	mutex_unlock(&registry_consumer_lock);
	return error;
}
EXPORT_SYMBOL_GPL(tapline_registry_attach_by_name);

void tapline_registry_detach(struct registry_consumer *consumer)
{
	mutex_lock(&registry_consumer_lock);
	remove_consumer(consumer->event, consumer);
	mutex_unlock(&registry_consumer_lock);
}
EXPORT_SYMBOL_GPL(tapline_registry_detach);

/* Whoever changes a count calls this afterwards, so a stale look at one is put right. */
void tapline_registry_settle(void)
{
	struct registry_probe *probe;

	mutex_lock(&registry_list_lock);
	list_for_each_entry(probe, &registry_probes, node)
		if (probe->plan->source->pause)
			probe->plan->source->pause(probe->plan,
						   !READ_ONCE(probe->event->consumer_count));
	mutex_unlock(&registry_list_lock);
}
EXPORT_SYMBOL_GPL(tapline_registry_settle);

/* Only hooking an instruction shows whether the kernel allows it, and add is the time to say. */
static int try_hook(struct registry_probe *probe)
{
	struct plan *plan = probe->plan;
	int cpu, error = owner_arm(plan->owner, plan);

	owner_disarm(plan->owner, plan);
	mutex_lock(&control_lock);
	plan->missed = 0;
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(plan->program.counters, cpu) = (struct program_counters){};
	mutex_unlock(&control_lock);
	return error;
}

int registry_activate(struct registry_probe *probe)
{
	int error = 0;

	mutex_lock(&registry_consumer_lock);
	if (probe->event->consumer_count)
		error = arm_probe(probe);
	else if (probe->event->source == TAPLINE_SOURCE_KPROBE ||
		 probe->event->source == TAPLINE_SOURCE_UPROBE ||
		 probe->event->source == TAPLINE_SOURCE_URETPROBE)
		error = try_hook(probe);
	probe->is_staged = error != 0;
	mutex_unlock(&registry_consumer_lock);
	return error;
}

int registry_close(struct registry_event *event, struct tapline_objection *objection)
{
	const struct registry_consumer *consumer;

	mutex_lock(&registry_consumer_lock);
	consumer = list_first_entry_or_null(&event->consumers, struct registry_consumer, node);
	if (consumer)
		strscpy(objection->reason, consumer->reason, sizeof(objection->reason));
	else
		event->is_closed = true;
	mutex_unlock(&registry_consumer_lock);
	return consumer ? -EBUSY : 0;
}

void registry_open(struct registry_event *event)
{
	mutex_lock(&registry_consumer_lock);
	event->is_closed = false;
	mutex_unlock(&registry_consumer_lock);
}
