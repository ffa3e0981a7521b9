// SPDX-License-Identifier: GPL-2.0
/* The registry's lists: of backends, events and probes. */
#include "sink/registry/private.h"

DEFINE_MUTEX(registry_change_lock);
DEFINE_MUTEX(registry_list_lock);
DEFINE_MUTEX(registry_consumer_lock);
LIST_HEAD(registry_events);
LIST_HEAD(registry_probes);

static const struct registry_backend *backends[TAPLINE_BACKEND_COUNT];
static unsigned int probe_count;

int tapline_registry_register(enum tapline_backend which, const struct registry_backend *backend)
{
	int error = -EEXIST;

	mutex_lock(&registry_change_lock);
	if (!backends[which]) {
		backends[which] = backend;
		error = 0;
	}
	mutex_unlock(&registry_change_lock);
	return error;
}
EXPORT_SYMBOL_GPL(tapline_registry_register);

void tapline_registry_unregister(enum tapline_backend which)
{
	mutex_lock(&registry_change_lock);
	backends[which] = NULL;
	mutex_unlock(&registry_change_lock);
}
EXPORT_SYMBOL_GPL(tapline_registry_unregister);

const struct registry_backend *registry_get_backend(enum tapline_backend which)
{
	return backends[which] && try_module_get(backends[which]->module) ? backends[which] : NULL;
}

enum tapline_backend registry_backend_number(const struct registry_backend *backend)
{
	enum tapline_backend which = 0;

	while (backends[which] != backend)
		which++;
	return which;
}

static void lock_lists(void)
{
	lockdep_assert_held(&registry_change_lock);
	mutex_lock(&registry_list_lock);
	mutex_lock(&registry_consumer_lock);
}

static void unlock_lists(void)
{
	mutex_unlock(&registry_consumer_lock);
	mutex_unlock(&registry_list_lock);
}

int registry_parse_name(const char *text, struct registry_event *event)
{
	const char *slash = strchr(text, '/');

	if (!slash || slash - text >= sizeof(event->group) ||
	    strscpy_pad(event->name, slash + 1, sizeof(event->name)) < 0)
		return -EINVAL;
	memcpy(event->group, text, slash - text);
	return name_is_good(event->group, "-") && name_is_good(event->name, "") ? 0 : -EINVAL;
}

struct registry_event *registry_find_event(const char *group, const char *name)
{
	struct registry_event *event;

	list_for_each_entry(event, &registry_events, node)
		if (!strcmp(event->name, name) && !strcmp(event->group, group))
			return event;
	return NULL;
}

/* Each event is an owner of its own, so arming one never walks the others' plans. */
void registry_insert_event(struct registry_event *event)
{
	INIT_LIST_HEAD(&event->consumers);
	INIT_LIST_HEAD(&event->probes);
	event->is_closed = true;
	event->owner.kind = TAPLINE_OWNER_REGISTRY;
	strscpy(event->owner.name, event->backend->name, sizeof(event->owner.name));
	owner_register(&event->owner);
	/* A backend in another module holds this one in turn. */
	__module_get(event->backend->module);

	lock_lists();
	list_add_tail(&event->node, &registry_events);
	unlock_lists();
}

void registry_destroy_event(struct registry_event *event)
{
	lock_lists();
	list_del(&event->node);
	unlock_lists();

	owner_unregister(&event->owner);
	module_put(event->backend->module);
	kvfree(event->slots);
	kfree(event);
}

int registry_insert_probe(struct registry_probe *probe)
{
	if (probe_count == TAPLINE_MAX_DEFINITIONS)
		return -ENOSPC;
	probe_count++;
	probe->is_staged = true;
	lock_lists();
	list_add_tail(&probe->event_node, &probe->event->probes);
	list_add_tail(&probe->node, &registry_probes);
	unlock_lists();
	return 0;
}

void registry_destroy_probe(struct registry_probe *probe)
{
	lock_lists();
	list_del(&probe->event_node);
	list_del(&probe->node);
	owner_disarm(&probe->event->owner, probe->plan);
	unlock_lists();

	probe_count--;
	plan_destroy(probe->plan);
	kfree(probe->line);
	kfree(probe);
}
