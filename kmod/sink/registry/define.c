// SPDX-License-Identifier: GPL-2.0
/*
 * Adding probes, all or none. Each is first staged, which nobody can see; then all are activated;
 * and only then do backends hear of the new events.
 */
#include "run/check.h"
#include "sink/registry/private.h"
#include "source/source.h"

struct batch {
	const struct registry_backend *backend;
	struct registry_probe **probes;
	unsigned int count;
	struct tapline_objection *objection;
};

/* A definition in kernel memory. Whoever keeps a part sets it to NULL here. */
struct draft {
	struct tapline_plan *spec;
	size_t spec_size;
	char *line;
	struct registry_event *event; /* the one that it would start */
};

static void draft_release(struct draft *draft)
{
	if (draft->event)
		kvfree(draft->event->slots);
	kfree(draft->event);
	kfree(draft->line);
	kvfree(draft->spec);
}

static char kind_of_line(const char *line)
{
	const char *colon = strchr(line, ':'), *slash = strchr(line, '/');

	/* SYSTEM:EVENT has no slash in its first word. */
	return colon && slash && slash < strchrnul(line, ' ') ? line[0] : 0;
}

static int read_event(struct draft *draft, const struct tapline_definition *definition)
{
	const struct tapline_plan *spec = draft->spec;
	struct registry_event *event = kzalloc(sizeof(*event), GFP_KERNEL);
	struct tapline_slot *slots;

	if (!event)
		return -ENOMEM;
	draft->event = event;
	slots = vmemdup_user(u64_to_user_ptr(definition->slots),
			     spec->field_count * sizeof(*slots));
	if (IS_ERR(slots))
		return PTR_ERR(slots);
	event->slots = slots;
	event->slot_count = spec->field_count;
	for (unsigned int i = 0; i < event->slot_count; i++)
		event->has_bitfield_arrays |= slots[i].bit_count && slots[i].count;
	event->source = spec->source;
	event->kind = kind_of_line(draft->line);
	return slots_check(slots, spec) ?:
		       registry_parse_name(tapline_plan_data(spec) + spec->name, event);
}

static int read_draft(struct draft *draft, const struct tapline_definition __user *user)
{
	struct tapline_definition definition;
	void *copy;

	if (copy_from_user(&definition, user, sizeof(definition)))
		return -EFAULT;
	if (definition.reserved || definition.plan_size > PLAN_SIZE_MAX)
		return -EINVAL;
	copy = strndup_user(u64_to_user_ptr(definition.line), TAPLINE_LINE_SIZE);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	draft->line = copy;
	copy = vmemdup_user(u64_to_user_ptr(definition.plan), definition.plan_size);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	draft->spec = copy;
	draft->spec_size = definition.plan_size;
	return plan_check(draft->spec, draft->spec_size) ?: read_event(draft, &definition);
}

/* One line stands for several probes where a function has several copies. */
static bool is_same_probe(const struct registry_probe *probe, const struct draft *draft)
{
	const struct tapline_place *old = tapline_plan_places(probe->plan->spec);
	const struct tapline_place *new = tapline_plan_places(draft->spec);
	const char *data = tapline_plan_data(draft->spec);

	if (strcmp(strchrnul(probe->line, ':'), strchrnul(draft->line, ':')))
		return false;
	if ((probe->plan->spec->flags | draft->spec->flags) & TAPLINE_PLAN_ANY_MODULE)
		return true;
	return old->offset == new->offset && old->ordinal == new->ordinal &&
	       !strcmp(plan_string(probe->plan, old->module), data + new->module) &&
	       !strcmp(plan_string(probe->plan, old->symbol), data + new->symbol);
}

static enum tapline_conflict find_conflict(const struct registry_event *event,
					   const struct draft *draft, u16 *field)
{
	const struct registry_event *wanted = draft->event;
	const struct registry_probe *probe;
	unsigned int same = 0;

	if (event->backend != wanted->backend)
		return TAPLINE_CONFLICT_BACKEND;
	if (event->kind != wanted->kind || event->source != wanted->source)
		return TAPLINE_CONFLICT_KIND;
	while (same < min(event->slot_count, wanted->slot_count) &&
	       !memcmp(&event->slots[same], &wanted->slots[same], sizeof(*event->slots)))
		same++;
	*field = same;
	if (same < max(event->slot_count, wanted->slot_count))
		return TAPLINE_CONFLICT_FIELDS;
	list_for_each_entry(probe, &event->probes, event_node)
		if (is_same_probe(probe, draft))
			return TAPLINE_CONFLICT_SAME;
	return TAPLINE_CONFLICT_NONE;
}

static int adopt_plan(struct registry_probe *probe, struct tapline_objection *objection)
{
	struct plan *plan = probe->plan;

	/* Events that fed each other could never be disabled or deleted. */
	if (plan->spec->source == TAPLINE_SOURCE_EVENT && event_source_is_ours(plan)) {
		strscpy(objection->reason,
			"it would probe another of tapline's events; probe that one's target instead",
			sizeof(objection->reason));
		return -EDOM;
	}
	if (plan->spec->source == TAPLINE_SOURCE_WAIT) {
		strscpy(objection->reason,
			"a wait is no event that ftrace, perf or LTTng could show; use trace, stat or record",
			sizeof(objection->reason));
		return -EDOM;
	}
	/* The first has no place for an entry to show, and the second comes from inside ftrace. */
	if (plan->source == &profile_source || plan->source == &marker_source) {
		strscpy(objection->reason,
			"perf samples by itself, and ftrace has the markers already; use trace, stat or record",
			sizeof(objection->reason));
		return -EDOM;
	}
	if (plan->source->pause)
		plan->source->pause(plan, true);
	/* Its module may well be away when someone enables the event. */
	mutex_lock(&control_lock);
	plan->spec->flags |= TAPLINE_PLAN_WAIT;
	mutex_unlock(&control_lock);
	return registry_insert_probe(probe);
}

static int stage_probe(struct batch *batch, struct registry_event *event, struct draft *draft)
{
	struct registry_probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	struct plan_request request = {
		.spec = draft->spec,
		.spec_size = draft->spec_size,
		.sink = &registry_sink,
		.config = probe,
	};
	int error;

	if (!probe)
		return -ENOMEM;
	probe->event = event;
	probe->line = draft->line;
	draft->spec = NULL;
	probe->plan = plan_create(&event->owner, &request);
	error = PTR_ERR_OR_ZERO(probe->plan) ?: adopt_plan(probe, batch->objection);
	if (error) {
		if (!IS_ERR(probe->plan))
			plan_destroy(probe->plan);
		kfree(probe);
		return error;
	}
	draft->line = NULL;
	batch->probes[batch->count++] = probe;
	return 0;
}

static int stage_draft(struct batch *batch, struct draft *draft)
{
	struct registry_event *event = registry_find_event(draft->event->group, draft->event->name);
	struct tapline_objection *objection = batch->objection;
	int error;

	draft->event->backend = batch->backend;
	if (event) {
		objection->conflict = find_conflict(event, draft, &objection->field);
		return objection->conflict ? -EEXIST : stage_probe(batch, event, draft);
	}
	event = draft->event;
	draft->event = NULL;
	registry_insert_event(event);
	error = stage_probe(batch, event, draft);
	if (error)
		registry_destroy_event(event);
	return error;
}

static int stage(struct batch *batch, const struct tapline_definition __user *definition)
{
	struct draft draft = {};
	int error = read_draft(&draft, definition) ?: stage_draft(batch, &draft);

	draft_release(&draft);
	return error;
}

static bool starts_event(const struct registry_probe *probe)
{
	return list_is_first(&probe->event_node, &probe->event->probes);
}

static int publish(struct registry_probe *probe, struct tapline_objection *objection)
{
	struct registry_event *event = probe->event;
	int error;

	if (!starts_event(probe))
		return 0;
	registry_open(event);
	error = event->backend->add(event, probe, objection);
	event->is_published = !error;
	return error;
}

/* An event that someone took up in the moment that it was there has to stay. */
static bool withdraw(struct registry_event *event)
{
	struct tapline_objection unheard;

	if (!registry_close(event, &unheard) &&
	    (!event->is_published || !event->backend->remove(event, &unheard)))
		return true;
	registry_open(event);
	return false;
}

static void roll_back(struct batch *batch)
{
	while (batch->count--) {
		struct registry_probe *probe = batch->probes[batch->count];
		struct registry_event *event = probe->event;
		bool is_last = starts_event(probe);

		if (is_last && !withdraw(event))
			continue;
		registry_destroy_probe(probe);
		if (is_last)
			registry_destroy_event(event);
	}
}

static int run_batch(struct batch *batch, const struct tapline_define *request)
{
	const struct tapline_definition __user *definitions = u64_to_user_ptr(request->definitions);
	u32 *blamed = &batch->objection->index;
	int error = 0;

	for (u32 i = 0; !error && i < request->count; i++) {
		*blamed = i;
		error = fatal_signal_pending(current) ? -EINTR : stage(batch, &definitions[i]);
		cond_resched();
	}
	for (u32 i = 0; !error && i < request->count; i++) {
		*blamed = i;
		error = fatal_signal_pending(current) ? -EINTR :
							registry_activate(batch->probes[i]);
	}
	for (u32 i = 0; !error && i < request->count; i++) {
		*blamed = i;
		error = publish(batch->probes[i], batch->objection);
		cond_resched();
	}
	if (error)
		roll_back(batch);
	tapline_registry_settle();
	return error;
}

int registry_define(struct session *session, void *argument)
{
	struct tapline_define *request = argument;
	struct batch batch = { .objection = &request->objection };
	int error;

	request->objection = (struct tapline_objection){ .index = TAPLINE_NO_PLAN };
	if (request->backend >= TAPLINE_BACKEND_COUNT)
		return -EINVAL;
	if (request->count > TAPLINE_MAX_DEFINITIONS)
		return -ENOSPC;
	batch.probes = kvcalloc(request->count, sizeof(*batch.probes), GFP_KERNEL);
	if (!batch.probes)
		return -ENOMEM;
	error = mutex_lock_killable(&registry_change_lock);
	if (error)
		goto free_probes;
	batch.backend = registry_get_backend(request->backend);
	error = batch.backend ? run_batch(&batch, request) : -ENOPKG;
	if (batch.backend)
		module_put(batch.backend->module);
	mutex_unlock(&registry_change_lock);
free_probes:
	kvfree(batch.probes);
	return error;
}
