// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists what can be probed, each as a probe that means just that. */
#include "kernel/find/events.h"
#include "kernel/find/functions.h"
#include "kernel/find/system_calls.h"
#include "kernel/find/list_types.h"
#include "kernel/find/points.h"
#include "util/cleanup.h"
#include "util/order.h"
#include "util/text.h"

struct lister {
	struct tapline_target *target;
	struct lookup lookup; /* its module doubles as the events' system */
	bool names_only;
	tapline_list_fn callback;
	void *context;
	size_t count;
	int stop; /* what the callback ended the list with */
};

static int emit(struct lister *lister, enum tapline_listing_kind kind, const char *name,
		const char *module, const char *declaration)
{
	static const char *const heads[] = {
		[TAPLINE_LIST_FUNCTIONS] = "f ",
		[TAPLINE_LIST_TRACEPOINTS] = "t ",
		[TAPLINE_LIST_EVENTS] = "",
		[TAPLINE_LIST_SYSTEM_CALLS] = "syscall ",
	};
	AUTO_FREE char *probe = text_format("%s%s", heads[kind], name);

	if (!probe)
		return -ENOMEM;
	lister->count++;
	lister->stop = lister->callback(
		&(struct tapline_listing){ .kind = kind,
					   .probe = probe,
					   .name = name,
					   .module = module && module[0] ? module : NULL,
					   .declaration = declaration },
		lister->context);
	return 0;
}

/* The @N that this function needs among those of @objects; 0 if it needs none, or -ENOMEM. */
static int choice_among(const struct search *listed, const struct candidate *candidate,
			struct object *const *objects, size_t count, bool *is_shared)
{
	struct search rivals = { .target = listed->target,
				 .name = (char *)candidate->symbol->name };
	int choice = 0, original;

	for (size_t i = 0; i < count; i++) {
		struct candidate from = { .object = objects[i] };
		int result = object_symbols(listed->target, from.object, &from.table, NULL);

		if ((result ? result : gather_functions(&rivals, from)) == -ENOMEM) {
			free(rivals.candidates);
			return -ENOMEM;
		}
	}
	original = pick_original(&rivals);
	*is_shared = false;
	for (size_t i = 0; i < rivals.count; i++) {
		if (rivals.candidates[i].symbol == candidate->symbol && (int)i != original)
			choice = (int)i + 1;
		*is_shared |= rivals.candidates[i].object != candidate->object;
	}
	free(rivals.candidates);
	return choice;
}

static int list_function(struct lister *lister, const struct search *search,
			 const struct candidate *candidate)
{
	const char *symbol = candidate->symbol->name, *module = candidate->object->name;
	AUTO_FREE char *declaration = NULL;
	AUTO_FREE char *stem = strndup(symbol, stem_length(symbol));
	struct type type = {};
	char name[700], suffix[16] = "";
	bool is_shared;
	int choice = choice_among(search, candidate, &candidate->object, 1, &is_shared);

	if (choice < 0 || !stem)
		return -ENOMEM;
	if (choice)
		snprintf(suffix, sizeof(suffix), "@%d", choice);
	if (!module[0] && choice_among(search, candidate, lister->target->loaded.items,
				       lister->target->loaded.count, &is_shared) < 0)
		return -ENOMEM;
	if (is_shared)
		module = "vmlinux";
	snprintf(name, sizeof(name), "%s%s%s%s", module, module[0] ? ":" : "", symbol, suffix);
	if (!lister->names_only)
		type = function_type(lister->target, candidate);
	if (type.id)
		declaration = type_format(type, stem);
	if (type.id && !declaration)
		return -ENOMEM;
	return emit(lister, TAPLINE_LIST_FUNCTIONS, name, candidate->object->name, declaration);
}

static int list_tracepoint(struct lister *lister, const struct candidate *candidate)
{
	const char *tracepoint = after_prefix(candidate->symbol->name, TRACEPOINT_PREFIX);
	const char *module = candidate->object->name;
	AUTO_FREE char *declaration = NULL;
	struct type type = {};
	char name[700];

	if (check_taint(lister->target, candidate->object, NULL))
		return 0;
	snprintf(name, sizeof(name), "%s%s%s", module, module[0] ? ":" : "", tracepoint);
	if (!lister->names_only)
		type = tracepoint_type(lister->target, candidate->object, tracepoint);
	if (type.id)
		declaration = type_format_tracepoint(type, tracepoint);
	if (type.id && !declaration)
		return -ENOMEM;
	return emit(lister, TAPLINE_LIST_TRACEPOINTS, name, module, declaration);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = strcmp(a->object->name, b->object->name);

	if (!order)
		order = strcmp(a->symbol->name, b->symbol->name);
	return order ? order : ORDER(a->symbol, b->symbol);
}

static int list_symbols(struct lister *lister, enum tapline_listing_kind kind,
			struct tapline_error **error)
{
	bool is_function = kind == TAPLINE_LIST_FUNCTIONS;
	AUTO(search_release) struct search search;
	int result = search_init(&search, lister->target, &lister->lookup, error);

	/* Even a plain name is matched as a glob is, so that only what can be hooked is listed. */
	search.is_glob = true;
	if (!result)
		result = search_present(&search,
					is_function ? gather_functions : gather_tracepoints, error);
	if (result || !search.count)
		return result;
	qsort(search.candidates, search.count, sizeof(*search.candidates), compare_candidates);
	for (size_t i = 0; !result && !lister->stop && i < search.count; i++)
		result = is_function ? list_function(lister, &search, &search.candidates[i]) :
				       list_tracepoint(lister, &search.candidates[i]);
	return result ? error_no_memory(error) : 0;
}

/* "{ char comm[16]; pid_t pid; }". The caller frees it. */
static char *format_fields(const struct event *event)
{
	struct text text;
	FILE *out = text_open(&text);

	if (!out)
		return NULL;
	fputs("{ ", out);
	for (size_t i = 0; i < event->field_count; i++) {
		const struct event_field *field = &event->fields[i];
		const char *type = field->type_name, *bounds = strchrnul(type, '[');

		if (field->is_common)
			continue;
		if (field->kind == EVENT_FIELD_DATA_LOC || field->kind == EVENT_FIELD_REL_LOC)
			type = strchr(type, ' ') && strchr(type, ' ') < bounds ?
				       strchr(type, ' ') + 1 :
				       type;
		fprintf(out, "%.*s%s%s%s; ", (int)(bounds - type), type,
			bounds > type && bounds[-1] == '*' ? "" : " ", field->name, bounds);
	}
	fputs("}", out);
	return text_close(&text);
}

static int list_events(struct lister *lister, struct tapline_error **error)
{
	struct events events;
	int result = find_event_names(lister->target, lister->lookup.module, lister->lookup.name,
				      &events, error);

	for (size_t i = 0; !result && !lister->stop && i < events.count; i++) {
		struct event *event = &events.items[i];
		bool has_fields = !lister->names_only && !read_event(lister->target, event, NULL);
		AUTO_FREE char *declaration = has_fields ? format_fields(event) : NULL;
		char name[700];

		snprintf(name, sizeof(name), "%s:%s", event->system, event->name);
		if ((has_fields && !declaration) ||
		    emit(lister, TAPLINE_LIST_EVENTS, name, event->place.module, declaration))
			result = error_no_memory(error);
	}
	free(events.items);
	return result;
}

static int list_system_calls(struct lister *lister, struct tapline_error **error)
{
	struct sites sites = {};
	int result = lister->lookup.module ?
			     0 :
			     find_system_call_names(lister->target, lister->lookup.name, &sites,
						    error);

	for (size_t i = 0; !result && !lister->stop && i < sites.count; i++) {
		struct site *site = &sites.items[i];

		if (!lister->names_only)
			result = read_system_call(lister->target, site, error);
		if (!result && emit(lister, TAPLINE_LIST_SYSTEM_CALLS, site->name, NULL,
				    site->prototype ? site->prototype->text : NULL))
			result = error_no_memory(error);
	}
	free(sites.items);
	return result;
}

/* Keeps the first failure, which matters only if nothing at all is listed. */
static int list_kinds(struct lister *lister, unsigned int kinds, struct tapline_error **error)
{
	int failure = 0;

	for (unsigned int kind = 1; kind <= TAPLINE_LIST_SYSTEM_CALLS && !lister->stop; kind *= 2) {
		struct tapline_error **report = failure ? NULL : error;
		int result;

		if (!(kinds & kind))
			continue;
		if (kind == TAPLINE_LIST_SYSTEM_CALLS)
			result = list_system_calls(lister, report);
		else if (kind == TAPLINE_LIST_EVENTS)
			result = list_events(lister, report);
		else
			result = list_symbols(lister, kind, report);
		if (result == -ENOMEM || !failure)
			failure = result;
	}
	return failure;
}

int tapline_target_list(struct tapline_target *target, const struct tapline_list_options *options,
			tapline_list_fn callback, void *context, struct tapline_error **error)
{
	struct lister lister = { .target = target, .callback = callback, .context = context };
	struct tapline_error *failure = NULL;
	struct tapline_list_options ours;
	AUTO_FREE char *module = NULL;
	const char *pattern, *colon;
	int result = copy_options(&ours, sizeof(ours), options);

	if (result)
		return error_usage(error, result, "the list's options need a newer libtapline");
	pattern = ours.pattern ? ours.pattern : "*";
	if (pattern_names_types(pattern))
		return list_types(target, &ours, callback, context, error);
	if (ours.kinds & TAPLINE_LIST_LINES || pattern_names_source(pattern))
		return list_lines(target, &ours, callback, context, error);
	colon = strchr(pattern, ':');
	module = colon ? strndup(pattern, colon - pattern) : NULL;
	if (colon && !module)
		return error_no_memory(error);
	lister.names_only = ours.names_only;
	lister.lookup = (struct lookup){ module, colon ? colon + 1 : pattern, .wait = ours.wait };
	if (!lister.lookup.name[0])
		lister.lookup.name = "*";
	if (!ours.kinds)
		ours.kinds = TAPLINE_LIST_FUNCTIONS | TAPLINE_LIST_TRACEPOINTS |
			     (target->is_live ? TAPLINE_LIST_EVENTS : 0);

	result = list_kinds(&lister, ours.kinds, &failure);
	if (result && (!lister.count || result == -ENOMEM) && error)
		*error = TAKE(failure);
	tapline_error_destroy(failure);
	if (lister.count && result != -ENOMEM)
		return lister.stop;
	if (result)
		return result;
	error_usage(error, -ENOENT, "nothing that can be probed matches \"%s\"", pattern);
	if (!lookup_is_glob(pattern) && !colon)
		error_add_line(error, "To match part of a name, write '*%s*'.", pattern);
	return -ENOENT;
}
