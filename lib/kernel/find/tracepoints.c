// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a name to tracepoints. Each has a function, __traceiter_NAME, with its arguments. */
#include <fnmatch.h>
#include <limits.h>

#include "kernel/find/functions.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/suggest.h"

/* Since Linux 6.16, this is added to the name of a tracepoint that has no TRACE_EVENT. */
#define BARE_SUFFIX "_tp"

/*
 * Proprietary and forced: every kernel hides the tracepoints of such a module. Distributions differ
 * about other taints, so tapline.ko asks the kernel.
 */
#define HARMFUL_TAINTS "PF"

static const char *prefixed(char buffer[SYMBOL_NAME_MAX], const char *prefix, const char *name)
{
	snprintf(buffer, SYMBOL_NAME_MAX, "%s%s", prefix, name);
	return buffer;
}

struct type tracepoint_type(struct tapline_target *target, struct object *object, const char *name)
{
	/* BTF may leave out any of these, when the compiler has merged it with an identical function. */
	static const char *const prefixes[] = { TRACEPOINT_PREFIX, "__probestub_", "__bpf_trace_" };
	char buffer[SYMBOL_NAME_MAX];
	struct type type = {};

	for (size_t i = 0; !type.id && i < ARRAY_SIZE(prefixes); i++)
		type = object_find(target, object, prefixed(buffer, prefixes[i], name),
				   KIND_BIT(BTF_KIND_FUNC));
	/* This one has no names for the arguments. */
	if (!type.id)
		type = type_inner(object_find(target, object, prefixed(buffer, "btf_trace_", name),
					      KIND_BIT(BTF_KIND_TYPEDEF)));
	type = type_strip(type);
	return type_kind(type) == TYPE_FUNCTION && btf_vlen(raw_type(type)) ? type :
									      (struct type){};
}

bool kernel_has_tracepoint(struct tapline_target *target, const char *name)
{
	struct object *kernel = &target->kernel;
	char buffer[SYMBOL_NAME_MAX];

	/* The symbols tell sooner than DWARF does. */
	if (!object_catalog(target, kernel)->btf)
		return false;
	return object_find(target, kernel, prefixed(buffer, TRACEPOINT_PREFIX, name),
			   KIND_BIT(BTF_KIND_FUNC))
		       .id ||
	       object_find(target, kernel, prefixed(buffer, "btf_trace_", name),
			   KIND_BIT(BTF_KIND_TYPEDEF))
		       .id;
}

/* The tracepoint that a symbol stands for, or NULL. */
static const char *tracepoint_of(const struct symbol *symbol)
{
	const char *name = after_prefix(symbol->name, TRACEPOINT_PREFIX);

	return name && symbol->is_code && !strchr(name, '.') ? name : NULL;
}

static bool matches_glob(const char *glob, const char *name)
{
	size_t length = strlen(name), suffix = strlen(BARE_SUFFIX);
	char stem[SYMBOL_NAME_MAX];

	if (!fnmatch(glob, name, 0))
		return true;
	if (length <= suffix || strcmp(name + length - suffix, BARE_SUFFIX) != 0)
		return false;
	snprintf(stem, sizeof(stem), "%.*s", (int)(length - suffix), name);
	return !fnmatch(glob, stem, 0);
}

static int gather_named(struct search *search, struct candidate from, const char *suffix)
{
	char name[SYMBOL_NAME_MAX];
	const struct symbol *symbol;

	snprintf(name, sizeof(name), TRACEPOINT_PREFIX "%s%s", search->name, suffix);
	symbol = symbol_find(from.table, name, 0);
	return symbol && tracepoint_of(symbol) ? search_add(search, from, symbol) : 0;
}

int gather_tracepoints(struct search *search, struct candidate from)
{
	size_t before = search->count;
	int result = 0;

	if (!search->is_glob) {
		result = gather_named(search, from, "");
		return result || search->count > before ? result :
							  gather_named(search, from, BARE_SUFFIX);
	}
	for (size_t i = 0; !result && i < from.table->count; i++) {
		const char *name = tracepoint_of(&from.table->items[i]);

		if (name && matches_glob(search->name, name))
			result = search_add(search, from, &from.table->items[i]);
	}
	return result;
}

char loaded_module_harmful_taint(const char *module)
{
	struct first_line taints;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/taint", module);
	taints = first_line(path);
	return taints.text[strcspn(taints.text, HARMFUL_TAINTS)];
}

int check_taint(struct tapline_target *target, struct object *object, struct tapline_error **error)
{
	char taint = '\0';

	if (object_is_kernel(object))
		return 0;
	if (object->is_loaded)
		taint = loaded_module_harmful_taint(object->name);
	else if (module_file_is_proprietary(object_file(target, object)))
		taint = 'P';
	if (!taint)
		return 0;
	if (taint == 'P')
		error_usage(
			error, -ENOTRECOVERABLE,
			"module %s has no tracepoints: the kernel ignores them in a module whose licence is not GPL-compatible (taint P)",
			object->name);
	else
		error_usage(
			error, -ENOTRECOVERABLE,
			"module %s has no tracepoints: the kernel ignores them in a module with taint %c",
			object->name, taint);
	error_add_line(
		error,
		"Probe its functions instead, with 'f %s:FUNCTION'; see tapline list '%s:*'.",
		object->name, object->name);
	return -ENOTRECOVERABLE;
}

static void describe_tracepoint(struct tapline_target *target, struct object *object,
				struct site *site)
{
	struct type type = tracepoint_type(target, object, site->symbol);
	struct prototype *prototype;

	if (!type.id) {
		site->no_prototype = object_lacks_types(target, object);
		if (!site->no_prototype)
			site->no_prototype =
				arena_format(&target->arena, "the types of %s do not describe %s",
					     object_title(target, object), site->symbol);
		return;
	}
	prototype = prototype_create(&target->arena, target->arch, type,
				     type_format_tracepoint(type, site->name));
	if (prototype && prototype->argument_count) {
		prototype->arguments++;
		prototype->argument_count--;
		prototype->result = (struct argument){ .name = "", .location.kind = LOCATION_NONE };
	}
	site->prototype = prototype;
}

static int add_site(const struct search *search, struct object *object, const char *tracepoint,
		    struct sites *sites, struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	struct site *site = APPEND(sites->items, sites->count);

	if (!site)
		return error_no_memory(error);
	site->place = object_place(target, object, tracepoint);
	site->symbol = site->place.symbol;
	site->name = search->is_glob ? site->symbol : arena_copy(&target->arena, search->name);
	describe_tracepoint(target, object, site);
	return 0;
}

static int fail_no_tracepoint(struct search *search, struct tapline_error **error)
{
	const char *scope = search_scope_phrase(search);
	bool is_function = false;
	struct suggestion near;

	if (search->is_glob)
		return error_usage(error, -ENOENT, "no tracepoint%s matches \"%s\"", scope,
				   search->name);
	suggest_init(&near, search->name);
	for (size_t i = 0; i < search->objects.count; i++) {
		const struct symbol_table *table;
		const struct symbol *namesake;

		if (object_symbols(search->target, search->objects.items[i], &table, NULL))
			continue;
		namesake = symbol_next_kin(table, search->name, NULL);
		is_function |= namesake && namesake->is_code;
		for (size_t at = 0; at < table->count; at++)
			if (tracepoint_of(&table->items[at]))
				suggest_offer(&near, tracepoint_of(&table->items[at]));
	}
	error_usage(error, -ENOENT, "there is no tracepoint \"%s\"%s%s", search->name, scope,
		    suggest_phrase(&near));
	if (is_function)
		error_add_line(error, "A function has that name: write 'f %s'.", search->name);
	else if (after_prefix(search->name, "sys_enter_") ||
		 after_prefix(search->name, "sys_exit_"))
		error_add_line(
			error,
			"A system call's event has no tracepoint of its own: write 'syscalls:%s'.",
			search->name);
	else if (!suggest_best(&near))
		search_add_module_hint(search, error);
	return -ENOENT;
}

/* A glob passes over a tainted module, unless that is all it has. */
static int drop_tainted(struct search *search, struct tapline_error **error)
{
	struct object *first = search->candidates[0].object;
	size_t kept = 0;

	for (size_t i = 0; i < search->count; i++)
		if (!check_taint(search->target, search->candidates[i].object, NULL))
			search->candidates[kept++] = search->candidates[i];
	search->count = kept;
	return kept ? 0 : check_taint(search->target, first, error);
}

static int find_by_symbol(struct search *search, struct sites *sites, struct tapline_error **error)
{
	int result = search_everywhere(search, gather_tracepoints, error);

	if (!result && search->lookup->module && search->objects.count == 1)
		result = check_taint(search->target, search->objects.items[0], error);
	if (!result)
		result = search->count ? drop_tainted(search, error) :
					 fail_no_tracepoint(search, error);
	if (!result && search->count > 1 && !search->is_glob && !search->choice)
		return search_fail_ambiguous(search, "tracepoint", true, error);
	if (!result)
		result = search_apply_choice(search, "tracepoint", error);
	for (size_t i = 0; !result && i < search->count; i++)
		result = add_site(search, search->candidates[i].object,
				  tracepoint_of(search->candidates[i].symbol), sites, error);
	return result;
}

int target_find_tracepoints(struct tapline_target *target, const struct lookup *lookup,
			    struct sites *sites, struct tapline_error **error)
{
	AUTO(search_release) struct search search;
	int result = search_init(&search, target, lookup, error);

	*sites = (struct sites){ .from_glob = search.is_glob };
	if (result)
		return result;
	if (!lookup->module && !search.is_glob && !search.choice &&
	    kernel_has_tracepoint(target, search.name))
		result = add_site(&search, &target->kernel, search.name, sites, error);
	else
		result = find_by_symbol(&search, sites, error);
	return finish_sites(target, result, sites, error);
}
