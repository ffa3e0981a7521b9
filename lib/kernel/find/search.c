// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/search.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "kernel/symbols/installed.h"
#include "kernel/symbols/symbols.h"
#include "util/capability.h"
#include "util/cleanup.h"
#include "util/suggest.h"

#define KERNEL_NAME "vmlinux"
#define CANDIDATES_SHOWN 20
#define CHOICE_MAX 100000

bool lookup_is_glob(const char *name)
{
	return strpbrk(name, "*?[");
}

static int parse_choice(struct search *search, const char *text, struct tapline_error **error)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (search->is_glob)
		return error_usage(
			error, -EINVAL,
			"a glob takes every symbol that it matches, so leave out \"@%s\"", text);
	if (!strcmp(text, "all"))
		search->choice = CHOICE_ALL;
	else if (!*end && number >= 1 && number <= CHOICE_MAX)
		search->choice = (int)number;
	else
		return error_usage(
			error, -EINVAL,
			"\"@%s\" picks none of the symbols named %s: write @all, or a number from @1 up",
			text, search->name);
	return 0;
}

int search_init(struct search *search, struct tapline_target *target, const struct lookup *lookup,
		struct tapline_error **error)
{
	const char *sign = strchrnul(lookup->name, '@');

	*search = (struct search){ .target = target,
				   .lookup = lookup,
				   .name = strndup(lookup->name, sign - lookup->name) };
	if (!search->name)
		return error_no_memory(error);
	search->is_glob = lookup_is_glob(search->name);
	return *sign ? parse_choice(search, sign + 1, error) : 0;
}

void search_release(struct search *search)
{
	objects_release(&search->objects);
	free(TAKE(search->candidates));
	free(TAKE(search->name));
}

int search_add(struct search *search, struct candidate from, const struct symbol *symbol)
{
	struct candidate *slot = APPEND(search->candidates, search->count);

	if (!slot)
		return -ENOMEM;
	*slot = from;
	slot->symbol = symbol;
	return 0;
}

static int fail_no_module(struct tapline_target *target, const char *name,
			  struct tapline_error **error)
{
	struct suggestion near;

	if (target_installed(target) && installed_is_builtin(target->installed, name))
		return error_usage(error, -ENODEV,
				   "%s is built into this kernel, so leave out \"%s:\"", name,
				   name);
	suggest_init(&near, name);
	for (size_t i = 0; i < target->loaded.count; i++)
		suggest_offer(&near, target->loaded.items[i]->name);
	for (size_t i = 0; i < target->files.count; i++)
		suggest_offer(&near, target->files.items[i]->name);
	if (target->installed)
		installed_suggest(target->installed, &near);
	if (target->is_live)
		error_usage(error, -ENODEV, "no module \"%s\" is loaded or installed%s", name,
			    suggest_phrase(&near));
	else
		error_usage(error, -ENODEV, "a kernel's BTF does not describe module \"%s\"%s",
			    name, suggest_phrase(&near));
	if (!suggest_best(&near))
		error_add_line(error, "Give its file with --module FILE.ko%s.",
			       target->is_live ? ", and add --wait" : "");
	return -ENODEV;
}

static int fail_not_loaded(const struct object *object, const char *wanted,
			   struct tapline_error **error)
{
	if (wanted)
		error_usage(error, -ENODEV, "%s is in module %s, which is not loaded", wanted,
			    object->name);
	else
		error_usage(error, -ENODEV, "module %s is not loaded", object->name);
	error_add_line(error, "Load it first (%s %s), or add --wait to trace it once it comes.",
		       object->is_given ? "insmod" : "modprobe",
		       object->is_given ? object->file->path : object->name);
	return -ENODEV;
}

static int select_named(struct search *search, const char *name, struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	struct object *object = target_loaded_module(target, name);

	if (!strcmp(name, KERNEL_NAME))
		return objects_add(&search->objects, &target->kernel) ? error_no_memory(error) : 0;
	if (!object) {
		int result = target_module_file(target, name, &object, error);

		if (result)
			return result == -ENOENT ? fail_no_module(target, name, error) : result;
		if (target->is_live && !search->lookup->wait)
			return fail_not_loaded(object, NULL, error);
	}
	return objects_add(&search->objects, object) ? error_no_memory(error) : 0;
}

static int select_matching(struct search *search, const char *pattern, struct object *object)
{
	const char *name = object_is_kernel(object) ? KERNEL_NAME : object->name;

	return pattern && fnmatch(pattern, name, 0) ? 0 : objects_add(&search->objects, object);
}

int search_select_objects(struct search *search, struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	const char *module = search->lookup->module;
	int result = target_refresh(target, error);

	if (result)
		return result;
	if (module && !lookup_is_glob(module))
		return select_named(search, module, error);
	result = select_matching(search, module, &target->kernel);
	for (size_t i = 0; !result && i < target->loaded.count; i++)
		result = select_matching(search, module, target->loaded.items[i]);
	for (size_t i = 0; !result && i < target->files.count; i++) {
		struct object *file = target->files.items[i];

		if (file->is_given && (search->lookup->wait || !target->is_live) &&
		    !target_loaded_module(target, file->name))
			result = select_matching(search, module, file);
	}
	return result ? error_no_memory(error) : 0;
}

static int gather_from(struct search *search, const struct objects *objects, gather_fn gather,
		       struct tapline_error **error)
{
	for (size_t i = 0; i < objects->count; i++) {
		struct candidate from = { .object = objects->items[i] };
		int result = object_symbols(search->target, from.object, &from.table, error);

		if (result)
			return result;
		if (gather(search, from))
			return error_no_memory(error);
	}
	return 0;
}

int search_present(struct search *search, gather_fn gather, struct tapline_error **error)
{
	int result = search->objects.count ? 0 : search_select_objects(search, error);

	return result ? result : gather_from(search, &search->objects, gather, error);
}

struct guesses {
	struct tapline_target *target;
	struct objects objects;
};

static int add_guess(const char *module, void *context)
{
	struct guesses *guesses = context;
	struct object *object;

	/* An unreadable file is no reason to fail a search that never named it. */
	if (target_loaded_module(guesses->target, module) ||
	    target_module_file(guesses->target, module, &object, NULL))
		return 0;
	for (size_t i = 0; i < guesses->objects.count; i++)
		if (guesses->objects.items[i] == object)
			return 0;
	return objects_add(&guesses->objects, object);
}

static int search_absent(struct search *search, gather_fn gather, struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	struct guesses guesses = { .target = target };
	int result = 0;

	for (size_t i = 0; !result && i < target->files.count; i++)
		if (target->files.items[i]->is_given)
			result = add_guess(target->files.items[i]->name, &guesses);
	if (!result && target_installed(target))
		result = installed_visit_likely(target->installed, search->name, add_guess,
						&guesses);
	result = result ? error_no_memory(error) :
			  gather_from(search, &guesses.objects, gather, error);
	objects_release(&guesses.objects);
	if (!result && search->count && !search->lookup->wait)
		return fail_not_loaded(search->candidates[0].object, search->name, error);
	return result;
}

int search_everywhere(struct search *search, gather_fn gather, struct tapline_error **error)
{
	int result = search_present(search, gather, error);

	if (result || search->count || search->lookup->module || !search->target->is_live)
		return result;
	return search_absent(search, gather, error);
}

/* A neighbour with a name of its own tells a reader which source file a static symbol is from. */
static const char *unique_neighbour(const struct candidate *candidate)
{
	const struct symbol_table *table = candidate->table;

	for (const struct symbol *next = candidate->symbol + 1;
	     next < table->items + table->count && next < candidate->symbol + CANDIDATES_SHOWN;
	     next++)
		if (next->is_code == candidate->symbol->is_code && !symbol_is_filler(next->name) &&
		    !symbol_find(table, next->name, 1))
			return next->name;
	return NULL;
}

static void list_candidates(struct search *search, struct tapline_error **error)
{
	const char *module = search->lookup->module;

	for (size_t i = 0; i < search->count && i < CANDIDATES_SHOWN; i++) {
		const struct candidate *candidate = &search->candidates[i];
		const char *neighbour = unique_neighbour(candidate);
		char address[32] = "";

		if (candidate->object->is_loaded && candidate->symbol->address)
			snprintf(address, sizeof(address), " at 0x%" PRIx64,
				 candidate->symbol->address);
		error_add_line(error, "%s%s%s@%zu  %s%s in %s%s%s", module ? module : "",
			       module ? ":" : "", search->name, i + 1, candidate->symbol->name,
			       address, object_title(search->target, candidate->object),
			       neighbour ? ", near " : "", neighbour ? neighbour : "");
	}
	if (search->count > CANDIDATES_SHOWN)
		error_add_line(error, "and %zu more", search->count - CANDIDATES_SHOWN);
}

int search_apply_choice(struct search *search, const char *noun, struct tapline_error **error)
{
	if (search->choice <= CHOICE_NONE)
		return 0;
	if ((size_t)search->choice > search->count) {
		error_usage(error, -ENOENT, "there is no %s@%d: only %zu %s%s that name",
			    search->name, search->choice, search->count, noun,
			    search->count > 1 ? "s have" : " has");
		list_candidates(search, error);
		return -ENOENT;
	}
	search->candidates[0] = search->candidates[search->choice - 1];
	search->count = 1;
	return 0;
}

int search_fail_ambiguous(struct search *search, const char *noun, bool offer_all,
			  struct tapline_error **error)
{
	const struct object *first = search->candidates[0].object;
	const struct object *last = search->candidates[search->count - 1].object;

	error_usage(error, -ENOTUNIQ, "%zu %ss are named %s; pick one with %s@N%s%s%s",
		    search->count, noun, search->name, search->name,
		    offer_all ? ", or all with " : "", offer_all ? search->name : "",
		    offer_all ? "@all" : "");
	list_candidates(search, error);
	if (first != last)
		error_add_line(error, "Or name the module: %s:%s or %s:%s.",
			       object_is_kernel(first) ? KERNEL_NAME : first->name, search->name,
			       last->name, search->name);
	return -ENOTUNIQ;
}

const char *search_scope_phrase(struct search *search)
{
	struct tapline_target *target = search->target;

	if (search->lookup->module && search->objects.count == 1)
		return arena_format(&target->arena, " in %s",
				    object_title(target, search->objects.items[0]));
	return target->is_live ? "" : " in this BTF";
}

void search_add_module_hint(struct search *search, struct tapline_error **error)
{
	if (search->lookup->module)
		return;
	if (search->target->is_live)
		error_add_line(error, "If it is in a module that is not loaded, write MODULE:%s%s.",
			       search->name, search->lookup->wait ? "" : " and add --wait");
	else
		error_add_line(error, "If it is in a module, give that with --module FILE.ko.");
}

int candidate_place(struct tapline_target *target, const struct candidate *candidate,
		    struct place *place, struct tapline_error **error)
{
	*place = object_place(target, candidate->object, candidate->symbol->name);
	if (!object_is_kernel(candidate->object)) {
		place->ordinal = symbol_ordinal(candidate->table, candidate->symbol);
		return 0;
	}
	place->offset = candidate->symbol->address;
	return target->is_live ? symbols_load(target->symbols, error) : 0;
}

int candidate_place_to_hook(struct tapline_target *target, const struct candidate *candidate,
			    struct place *place, struct tapline_error **error)
{
	/* Such a process can only use eBPF, which has the kernel find a hook by its name. */
	if (!candidate->symbol->address && has_capability(CAP_BPF) &&
	    !has_capability(CAP_SYS_ADMIN) &&
	    candidate_place(target, candidate, place, NULL) == -EPERM)
		return 0;
	return candidate_place(target, candidate, place, error);
}

int finish_sites(struct tapline_target *target, int result, struct sites *sites,
		 struct tapline_error **error)
{
	if (!result && target->arena.is_exhausted)
		result = error_no_memory(error);
	if (result) {
		free(sites->items);
		*sites = (struct sites){};
	}
	return result;
}
