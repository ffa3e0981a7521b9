// SPDX-License-Identifier: LGPL-2.1-or-later
/* From SYSTEM:EVENT to events. */
#include <fnmatch.h>
#include <limits.h>
#include <tracefs.h>

#include "kernel/find/diagnose.h"
#include "kernel/find/functions.h"
#include "kernel/find/tracefs.h"
#include "util/cleanup.h"
#include "util/suggest.h"

/* A directory among the systems, with a format for each kind of entry but no events. */
#define FTRACE_ENTRIES "ftrace"

static void free_names(char ***names)
{
	tracefs_list_free(*names);
}

static int check_tracefs(struct tapline_target *target, struct tapline_error **error)
{
	char path[PATH_MAX];
	int code;

	if (!target->is_live)
		return error_usage(
			error, -EOPNOTSUPP,
			"an event's fields are described by the running kernel, not by a BTF file; check it without --btf");
	if (!tracefs_tracing_dir())
		return error_system(
			error, -ENOENT,
			"events need tracefs; as root, run: mount -t tracefs tracefs /sys/kernel/tracing");
	snprintf(path, sizeof(path), "%s/events", tracefs_tracing_dir());
	if (!access(path, R_OK))
		return 0;
	code = -errno;
	if (checkup_explain(error, code, "read tracefs", CHECKS(diagnose_lockdown)))
		return code;
	return error_system(error, code, "cannot read %s: %s%s", path, strerror(-code),
			    geteuid() ? "; run as root" : "");
}

static bool is_file_name(const char *name)
{
	return name[0] && name[0] != '.' && !strchr(name, '/');
}

static int add_event(struct tapline_target *target, const char *system, const char *name,
		     struct events *events)
{
	struct event *event = APPEND(events->items, events->count);

	if (!event)
		return -ENOMEM;
	event->system = arena_copy(&target->arena, system);
	event->name = arena_copy(&target->arena, name);
	return 0;
}

static int add_from_system(struct tapline_target *target, const char *system, const char *name,
			   struct events *events)
{
	AUTO(free_names) char **names = NULL;
	int result = 0;

	if (!is_file_name(system) || !strcmp(system, FTRACE_ENTRIES))
		return 0;
	if (!lookup_is_glob(name))
		return is_file_name(name) &&
				       tracefs_event_file_exists(NULL, system, name, "enable") ?
			       add_event(target, system, name, events) :
			       0;
	names = tracefs_system_events(NULL, system);
	for (size_t i = 0; !result && names && names[i]; i++)
		if (!fnmatch(name, names[i], 0))
			result = add_event(target, system, names[i], events);
	return result;
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	int order = strcmp(a->system, b->system);

	return order ? order : strcmp(a->name, b->name);
}

int find_event_names(struct tapline_target *target, const char *system, const char *name,
		     struct events *events, struct tapline_error **error)
{
	AUTO(free_names) char **systems = NULL;
	int result = check_tracefs(target, error);

	*events = (struct events){ .from_glob = lookup_is_glob(name) ||
						(system && lookup_is_glob(system)) };
	if (result)
		return result;
	if (system && !lookup_is_glob(system))
		result = add_from_system(target, system, name, events);
	else
		systems = tracefs_event_systems(NULL);
	for (size_t i = 0; !result && systems && systems[i]; i++)
		if (!system || !fnmatch(system, systems[i], 0))
			result = add_from_system(target, systems[i], name, events);
	if (events->count)
		qsort(events->items, events->count, sizeof(*events->items), compare_events);
	return result ? error_no_memory(error) : 0;
}

/* Two modules may each have a tracepoint of one name, but they then differ in TRACE_SYSTEM. */
static struct object *pick_owner(const struct search *search, const char *system)
{
	char marker[NAME_MAX];

	snprintf(marker, sizeof(marker), "str__%s__trace_system_name", system);
	for (size_t i = 0; i < search->count; i++)
		if (search->count == 1 || symbol_find(search->candidates[i].table, marker, 0) ||
		    module_names_equal(search->candidates[i].object->name, system))
			return search->candidates[i].object;
	return NULL;
}

static int gather_exactly(struct search *search, struct candidate from)
{
	char name[NAME_MAX + sizeof(TRACEPOINT_PREFIX)];
	const struct symbol *symbol;

	snprintf(name, sizeof(name), TRACEPOINT_PREFIX "%s", search->name);
	symbol = symbol_find(from.table, name, 0);
	return symbol ? search_add(search, from, symbol) : 0;
}

/* The kernel's own probes, synthetic and user events may be named like a tracepoint. */
static bool is_dynamic(const struct event *event, const char *format)
{
	return strstr(format, " __probe_ip;") || strstr(format, " __probe_func;") ||
	       event->is_synthetic || !strcmp(event->system, "user_events") ||
	       !strcmp(event->system, "eprobes");
}

static int find_owner(struct tapline_target *target, struct event *event, const char *format,
		      struct tapline_error **error)
{
	const struct lookup lookup = { .name = event->name };
	AUTO(search_release) struct search search = {};
	struct object *owner = &target->kernel;

	event->is_synthetic = !strcmp(event->system, "synthetic");
	event->place = (struct place){ .module = "",
				       .symbol = event->is_synthetic ? event->name : "" };
	if (!strcmp(event->system, SYSTEM_CALL_EVENTS) || is_dynamic(event, format))
		return 0;
	if (!kernel_has_tracepoint(target, event->name)) {
		int result = search_init(&search, target, &lookup, error);

		if (!result)
			result = search_present(&search, gather_exactly, error);
		if (result)
			return result;
		owner = pick_owner(&search, event->system);
	}
	if (owner)
		event->place = object_place(target, owner, event->name);
	return 0;
}

int read_event(struct tapline_target *target, struct event *event, struct tapline_error **error)
{
	AUTO_FREE char *format = tracefs_event_file_read(NULL, event->system, event->name, "format",
							 NULL);
	int result = format ? find_owner(target, event, format, error) : 0;

	if (result)
		return result;
	result = format ? parse_event_format(target, format, event) : -ENOENT;
	if (result)
		return error_system(error, result,
				    "cannot read the format of %s:%s from tracefs: %s",
				    event->system, event->name, strerror(-result));
	return 0;
}

static const char *suggest_among(struct suggestion *near, const char *typed, char **names)
{
	suggest_init(near, typed);
	for (size_t i = 0; names && names[i]; i++)
		suggest_offer(near, names[i]);
	tracefs_list_free(names);
	return suggest_phrase(near);
}

/* A module's name is often taken for its system's, and a tracepoint for an event. */
static void add_hint(struct tapline_target *target, const char *system, const char *name,
		     struct tapline_error **error)
{
	struct object *module = NULL;
	struct events elsewhere;

	if (!find_event_names(target, NULL, name, &elsewhere, NULL) && elsewhere.count &&
	    !elsewhere.from_glob)
		error_add_line(error, "There is %s:%s.", elsewhere.items[0].system, name);
	else if (kernel_has_tracepoint(target, name))
		error_add_line(error, "A bare tracepoint has that name: write 't %s'.", name);
	else if (system && !target_refresh(target, NULL) && !target_loaded_module(target, system) &&
		 !target_module_file(target, system, &module, NULL))
		error_add_line(
			error,
			"Module %s is not loaded, and its events exist only while it is. Load it, or use 't %s:%s' with --wait.",
			system, system, name);
	free(elsewhere.items);
}

static int fail_no_event(struct tapline_target *target, const char *system, const char *name,
			 struct tapline_error **error)
{
	bool is_named = system && !lookup_is_glob(system) && is_file_name(system);
	char **names = is_named ? tracefs_system_events(NULL, system) : NULL;
	struct suggestion near;

	if (is_named && !names) {
		struct object *module = target_refresh(target, NULL) ?
						NULL :
						target_loaded_module(target, system);
		int result = module ? check_taint(target, module, error) : 0;

		if (result)
			return result;
		error_usage(error, -ENOENT, "there is no event system \"%s\"%s", system,
			    suggest_among(&near, system, tracefs_event_systems(NULL)));
	} else if (is_named && !lookup_is_glob(name)) {
		error_usage(error, -ENOENT, "system %s has no event \"%s\"%s", system, name,
			    suggest_among(&near, name, names));
	} else {
		tracefs_list_free(names);
		error_usage(error, -ENOENT, "no event matches \"%s:%s\"", system ? system : "*",
			    name);
	}
	add_hint(target, system, name, error);
	return -ENOENT;
}

static int fail_ftrace_entry(const char *name, struct tapline_error **error)
{
	error_usage(
		error, -ENOENT,
		"ftrace:%s cannot be probed: that system only describes the entries that ftrace writes to its own buffer",
		name);
	error_add_line(error, "Probe the function that writes them, as in 'f tracing_mark_write'.");
	return -ENOENT;
}

int target_find_events(struct tapline_target *target, const char *system, const char *name,
		       struct events *events, struct tapline_error **error)
{
	int result = find_event_names(target, system, name, events, error);

	if (!result && system && !strcmp(system, FTRACE_ENTRIES))
		result = fail_ftrace_entry(name, error);
	if (!result && !events->count)
		result = fail_no_event(target, system, name, error);
	for (size_t i = 0; !result && i < events->count; i++)
		result = read_event(target, &events->items[i], error);
	if (result) {
		free(events->items);
		*events = (struct events){};
	}
	return result;
}

int target_find_event_sites(struct tapline_target *target, const struct lookup *lookup,
			    struct sites *sites, struct tapline_error **error)
{
	struct events events;
	int result = target_find_events(target, lookup->module, lookup->name, &events, error);

	*sites = (struct sites){};
	if (result)
		return result;
	if (arena_adopt(&target->arena, events.items))
		sites->items = reallocarray(NULL, events.count, sizeof(*sites->items));
	if (!sites->items)
		return error_no_memory(error);
	for (sites->from_glob = events.from_glob; sites->count < events.count; sites->count++)
		sites->items[sites->count] = site_of_event(&events.items[sites->count]);
	return 0;
}
