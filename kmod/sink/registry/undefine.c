// SPDX-License-Identifier: GPL-2.0
/* Listing probes, and deleting them. */
#include "sink/registry/private.h"

static struct registry_probe *first_probe_from(u64 serial)
{
	struct registry_probe *probe;

	list_for_each_entry(probe, &registry_probes, node)
		if (probe->plan->serial >= serial)
			return probe;
	return NULL;
}

static int describe(const struct registry_probe *probe, struct tapline_next_definition *request)
{
	const struct registry_event *event = probe->event;

	request->serial = probe->plan->serial;
	request->backend = registry_backend_number(event->backend);
	request->consumers = READ_ONCE(event->consumer_count);
	snprintf(request->name, sizeof(request->name), "%s/%s", event->group, event->name);
	if (copy_to_user(u64_to_user_ptr(request->line), probe->line, strlen(probe->line) + 1))
		return -EFAULT;
	return 0;
}

int registry_next_definition(struct session *session, void *argument)
{
	struct tapline_next_definition *request = argument;
	const struct registry_probe *probe;
	int error = mutex_lock_killable(&registry_change_lock);

	if (error)
		return error;
	probe = first_probe_from(request->serial + 1);
	error = probe ? describe(probe, request) : -ENOENT;
	mutex_unlock(&registry_change_lock);
	return error;
}

static bool is_wholly_doomed(const struct registry_event *event)
{
	const struct registry_probe *probe;

	list_for_each_entry(probe, &event->probes, event_node)
		if (!probe->is_doomed)
			return false;
	return true;
}

/* Finds a probe, and makes sure that it can go. */
static int doom(u64 serial, struct registry_probe **found, struct tapline_objection *objection)
{
	struct registry_probe *probe = first_probe_from(serial);
	struct registry_event *event;
	int error;

	if (!probe || probe->plan->serial != serial || probe->is_doomed)
		return -ENOENT;
	*found = probe;
	probe->is_doomed = true;
	event = probe->event;
	error = registry_close(event, objection);
	if (!error && event->is_published && event->backend->check_removal &&
	    is_wholly_doomed(event))
		error = event->backend->check_removal(event, objection);
	return error;
}

static int delete_probe(struct registry_probe *probe, struct tapline_objection *objection)
{
	struct registry_event *event = probe->event;
	bool is_last = list_is_singular(&event->probes);
	int error = is_last && event->is_published ? event->backend->remove(event, objection) : 0;

	if (error)
		return error;
	registry_destroy_probe(probe);
	if (is_last)
		registry_destroy_event(event);
	return 0;
}

static void spare_the_rest(void)
{
	struct registry_probe *probe;

	list_for_each_entry(probe, &registry_probes, node) {
		probe->is_doomed = false;
		if (probe->event->is_closed)
			registry_open(probe->event);
	}
}

static int delete_probes(struct tapline_undefine *request, struct registry_probe **probes)
{
	const u64 __user *serials = u64_to_user_ptr(request->serials);
	struct tapline_objection *objection = &request->objection;
	int error = 0;

	for (u32 i = 0; !error && i < request->count; i++) {
		u64 serial;

		objection->index = i;
		error = get_user(serial, &serials[i]) ?: doom(serial, &probes[i], objection);
		cond_resched();
	}
	for (u32 i = 0; !error && i < request->count; i++) {
		objection->index = i;
		error = delete_probe(probes[i], objection);
		cond_resched();
	}
	spare_the_rest();
	return error;
}

int registry_undefine(struct session *session, void *argument)
{
	struct tapline_undefine *request = argument;
	struct registry_probe **probes;
	int error;

	request->objection = (struct tapline_objection){ .index = TAPLINE_NO_PLAN };
	if (request->reserved || request->count > TAPLINE_MAX_DEFINITIONS)
		return -EINVAL;
	probes = kvcalloc(request->count, sizeof(*probes), GFP_KERNEL);
	if (!probes)
		return -ENOMEM;
	error = mutex_lock_killable(&registry_change_lock);
	if (!error) {
		error = delete_probes(request, probes);
		mutex_unlock(&registry_change_lock);
	}
	kvfree(probes);
	return error;
}
