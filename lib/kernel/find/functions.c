// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a name to the code that f, p and r hook. */
#include "kernel/find/functions.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <search.h>

#include "kernel/symbols/symbols.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/order.h"

/* Finding where a function is inlined walks its whole unit, so a wider glob skips that. */
#define INLINING_MATCHES_MAX 256

static bool is_present_code(struct candidate from, const struct symbol *symbol)
{
	return symbol->is_code && !(symbol->is_init && from.object->is_loaded);
}

/* A name with a dot means that very symbol; one without means the function, whatever its suffix. */
static int gather_named(struct search *search, struct candidate from)
{
	bool is_exact = strchr(search->name, '.');
	const struct symbol *kin = NULL;

	while ((kin = symbol_next_kin(from.table, search->name, kin))) {
		if (!is_present_code(from, kin) ||
		    !(is_exact ? !strcmp(kin->name, search->name) :
				 stands_for_function(from.table, kin)))
			continue;
		if (search_add(search, from, kin))
			return -ENOMEM;
	}
	return 0;
}

static bool matches_glob(const char *glob, struct candidate from, const struct symbol *symbol)
{
	size_t length = stem_length(symbol->name);
	char stem[SYMBOL_NAME_MAX];

	if (!symbol->name[length])
		return !fnmatch(glob, symbol->name, 0);
	if (strchr(glob, '.'))
		return !fnmatch(glob, symbol->name, 0) &&
		       variant_of(symbol->name) != VARIANT_FRAGMENT;
	snprintf(stem, sizeof(stem), "%.*s", (int)length, symbol->name);
	return !fnmatch(glob, stem, 0) && stands_for_function(from.table, symbol);
}

/* These lie in code sections but are no functions: static calls, and aliases of init and exit. */
static bool is_no_function(const char *name)
{
	return symbol_is_filler(name) || after_prefix(name, "__SCT__") ||
	       !strcmp(name, "init_module") || !strcmp(name, "cleanup_module");
}

static int gather_matching(struct search *search, struct candidate from)
{
	for (size_t i = 0; i < from.table->count; i++) {
		const struct symbol *symbol = &from.table->items[i];

		if (!is_present_code(from, symbol) || !matches_glob(search->name, from, symbol) ||
		    is_no_function(symbol->name) ||
		    ftrace_lacks(search->target, from.object, from.table, symbol))
			continue;
		if (search_add(search, from, symbol))
			return -ENOMEM;
	}
	return 0;
}

int gather_functions(struct search *search, struct candidate from)
{
	return search->is_glob ? gather_matching(search, from) : gather_named(search, from);
}

int pick_original(const struct search *search)
{
	const struct candidate *candidates = search->candidates;
	int original = -1;

	for (size_t i = 0; i < search->count; i++) {
		if (search->count > 1 && variant_of(candidates[i].symbol->name) != VARIANT_ORIGINAL)
			continue;
		if (original >= 0)
			return -1;
		original = (int)i;
	}
	/* If the kernel has only foo.isra.0 and a module has foo, the user must say which. */
	if (original >= 0 && !object_is_kernel(candidates[original].object) &&
	    candidates[0].object != candidates[search->count - 1].object)
		return -1;
	return original;
}

static bool are_copies_of_one(const struct search *search)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->candidates[i].object != search->candidates[0].object ||
		    !is_sole_source(&search->candidates[i]))
			return false;
	return true;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return ORDER((uintptr_t)a->object, (uintptr_t)b->object) ?:
		       ORDER(a->symbol->address, b->symbol->address);
}

/* A module lists its symbols in no order, so aliases need not be neighbours. */
int drop_aliases(struct search *search, struct tapline_error **error)
{
	bool has_memory = true;
	void *seen = NULL;
	size_t kept = 0;

	for (size_t i = 0; has_memory && i < search->count; i++) {
		struct candidate *next = &search->candidates[kept], **first = &next;

		*next = search->candidates[i];
		if (next->symbol->address)
			first = tsearch(next, &seen, compare_addresses);
		has_memory = first;
		kept += first && *first == next;
	}
	search->count = kept;
	while (kept)
		tdelete(&search->candidates[--kept], &seen, compare_addresses);
	return has_memory ? 0 : error_no_memory(error);
}

static int narrow(struct search *search, uint64_t offset, struct tapline_error **error)
{
	int original;

	if (search->is_glob || search->choice == CHOICE_ALL)
		return drop_aliases(search, error);
	original = search->choice ? -1 : pick_original(search);
	if (original >= 0)
		search->choice = original + 1;
	if (!search->choice && (offset || !are_copies_of_one(search)))
		return search_fail_ambiguous(search, "function", true, error);
	return search_apply_choice(search, "function", error);
}

static bool is_among(const struct search *search, const struct symbol *symbol)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->candidates[i].symbol == symbol)
			return true;
	return false;
}

/* A copy that takes some of the function's calls, and is not being hooked. */
static const struct symbol *unhooked_copy(const struct search *search,
					  const struct candidate *candidate)
{
	const struct symbol *kin = NULL;

	while ((kin = symbol_next_kin(candidate->table, candidate->symbol->name, kin))) {
		enum variant variant = variant_of(kin->name);

		if (kin->is_code && (variant == VARIANT_CLONE || variant == VARIANT_PART) &&
		    !is_among(search, kin))
			break;
	}
	return kin;
}

/* The format's address identifies the warning, so that a glob can sum up those that are alike. */
#define WARN(arena, site, format, ...)                                    \
	do {                                                              \
		static const char kind[] = format;                        \
		(site)->warning_kind = kind;                              \
		(site)->warning = arena_format(arena, kind, __VA_ARGS__); \
	} while (0)

static void warn_of_copies(const struct search *search, const struct candidate *candidate,
			   struct site *site)
{
	const struct symbol *copy = search->is_glob ? NULL : unhooked_copy(search, candidate);
	struct arena *arena = &search->target->arena;
	enum variant variant = variant_of(site->symbol);

	if (variant == VARIANT_PART)
		WARN(arena, site,
		     "%s is only the later part of %s, whose start was inlined: calls that end before it are missed",
		     site->symbol, site->name);
	else if (strchr(search->name, '.'))
		return;
	else if (variant == VARIANT_CLONE)
		WARN(arena, site, "attaching to %s, the compiler's copy of %s", site->symbol,
		     site->name);
	else if (copy)
		WARN(arena, site,
		     "calls of %s may be missed: some go straight to the compiler's copy %s, which can be probed by that name",
		     site->name, copy->name);
	else if (strchr(site->symbol, '.'))
		WARN(arena, site, "attaching to %s, the compiler's name for %s", site->symbol,
		     site->name);
}

static const char *describe_inlining(struct arena *arena, const struct site *site,
				     const struct inlining *inlining)
{
	const char *callers = inlining->callers[0];

	for (size_t i = 1; i < inlining->caller_count; i++)
		callers = arena_format(arena, "%s, %s", callers, inlining->callers[i]);
	return arena_format(
		arena,
		"%s is also inlined in %zu place%s of its source file, where calls of it are missed: in %s%s",
		site->name, inlining->count, inlining->count == 1 ? "" : "s", callers,
		inlining->has_more_callers ? " and others" : "");
}

static void warn_of_inlining(const struct search *search, const struct candidate *candidate,
			     struct site *site)
{
	struct tapline_target *target = search->target;
	struct debug_function function;
	struct inlining inlining;

	if (site->offset || variant_of(site->symbol) > VARIANT_CLONE ||
	    syscall_wrapper_type(target, candidate).id)
		return;
	site->may_be_inlined = true;
	if (search->count > INLINING_MATCHES_MAX ||
	    !object_debug_function(target, candidate->object, candidate->table, candidate->symbol,
				   &function))
		return;
	inlining = debug_function_inlining(&function);
	site->may_be_inlined = inlining.may_be_elsewhere;
	if (inlining.count)
		site->inlining = describe_inlining(&target->arena, site, &inlining);
}

int add_function_site(const struct search *search, const struct candidate *candidate,
		      uint64_t offset, struct sites *sites, struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	const struct symbol *symbol = candidate->symbol;
	struct site *site = APPEND(sites->items, sites->count);
	int result;

	if (!site)
		return error_no_memory(error);
	if (symbol->size && offset >= symbol->size)
		return error_usage(error, -ERANGE,
				   "offset %" PRIu64 " is past the end of %s, which has %u bytes",
				   offset, symbol->name, symbol->size);
	result = candidate_place_to_hook(target, candidate, &site->place, error);
	if (result)
		return result;
	site->place.offset += offset;
	site->offset = offset;
	site->symbol = site->place.symbol;
	site->name = arena_copy_part(&target->arena, symbol->name, stem_length(symbol->name));
	warn_of_copies(search, candidate, site);
	describe_function(target, candidate, site);
	warn_of_inlining(search, candidate, site);
	return 0;
}

/* The init code of a loaded module is gone, but will be back when the module is loaded again. */
static int gather_init_code(struct search *search)
{
	struct object *loaded = search->objects.count == 1 ? search->objects.items[0] : NULL, *file;

	if (!loaded || !loaded->is_loaded || !object_file(search->target, loaded) ||
	    target_module_file(search->target, loaded->name, &file, NULL))
		return 0;
	return gather_named(search, (struct candidate){ file, &file->file->symbols, NULL });
}

static int find_code(struct search *search, uint64_t offset, struct tapline_error **error)
{
	int result = search_everywhere(search, gather_functions, error);

	if (!result && !search->count && search->lookup->wait && gather_init_code(search))
		return error_no_memory(error);
	if (result)
		return result;
	return search->count ? narrow(search, offset, error) : fail_no_function(search, error);
}

static int add_sites(struct search *search, uint64_t offset, struct sites *sites,
		     struct tapline_error **error)
{
	int result = 0;

	sites->from_glob = search->is_glob || search->choice == CHOICE_ALL;
	for (size_t i = 0; !result && i < search->count; i++)
		result = add_function_site(search, &search->candidates[i], offset, sites, error);
	return result;
}

int target_find_functions(struct tapline_target *target, const struct lookup *lookup,
			  struct sites *sites, struct tapline_error **error)
{
	AUTO(search_release) struct search search;
	int result = search_init(&search, target, lookup, error);

	*sites = (struct sites){};
	if (!result)
		result = find_code(&search, 0, error);
	if (!result && variant_of(search.candidates[0].symbol->name) == VARIANT_FRAGMENT)
		result = error_usage(
			error, -EINVAL,
			"%s is no function, but a piece of one that is jumped into; probe %.*s",
			search.name, (int)stem_length(search.name), search.name);
	if (!result)
		result = add_sites(&search, 0, sites, error);
	return finish_sites(target, result, sites, error);
}

bool site_is_at_entry(const struct site *site)
{
	return !site->offset && !(site->symbol && strstr(site->symbol, ".cold"));
}

/* perf writes every address of the kernel as an offset from _text. */
static bool reaches_past_kernel_symbol(const struct search *search, uint64_t offset)
{
	const struct candidate *only = &search->candidates[0];

	return search->count == 1 && search->target->is_live && object_is_kernel(only->object) &&
	       only->symbol->address && offset && offset >= only->symbol->size &&
	       (!strcmp(search->name, "_text") || !strcmp(search->name, "_stext"));
}

int target_find_kprobes(struct tapline_target *target, const struct lookup *lookup, uint64_t offset,
			struct sites *sites, struct tapline_error **error)
{
	AUTO(search_release) struct search search;
	int result = search_init(&search, target, lookup, error);

	*sites = (struct sites){};
	if (!result)
		result = find_code(&search, offset, error);
	if (!result && reaches_past_kernel_symbol(&search, offset))
		return target_find_kprobe_at(target, search.candidates[0].symbol->address + offset,
					     sites, error);
	if (!result)
		result = add_sites(&search, offset, sites, error);
	return finish_sites(target, result, sites, error);
}

static int add_unnamed_site(struct tapline_target *target, uint64_t address, struct sites *sites,
			    struct tapline_error **error)
{
	struct site *site = APPEND(sites->items, sites->count);

	if (!site)
		return error_no_memory(error);
	site->name = site->symbol = arena_format(&target->arena, "0x%" PRIx64, address);
	site->place = (struct place){ .module = "", .symbol = "", .offset = address };
	site->no_prototype = "BTF has no addresses, so there is no telling which function that is";
	return 0;
}

static int add_site_at(struct tapline_target *target, uint64_t address, struct sites *sites,
		       struct tapline_error **error)
{
	struct search search = { .target = target, .name = "" };
	struct candidate candidate = {};
	struct symbol_match match;
	int result = target_refresh(target, error);

	if (!result)
		result = symbols_load(target->symbols, error);
	if (result)
		return result;
	if (symbols_find(target->symbols, address, &match))
		candidate.object = match.module ? target_loaded_module(target, match.module) :
						  &target->kernel;
	if (candidate.object && !object_symbols(target, candidate.object, &candidate.table, NULL))
		while ((candidate.symbol = symbol_next_kin(candidate.table, match.name,
							   candidate.symbol)))
			if (candidate.symbol->address == address - match.offset &&
			    is_present_code(candidate, candidate.symbol))
				return add_function_site(&search, &candidate, match.offset, sites,
							 error);
	return error_usage(error, -ENOENT,
			   "0x%" PRIx64 " is in no function of the kernel or of a loaded module",
			   address);
}

int target_find_kprobe_at(struct tapline_target *target, uint64_t address, struct sites *sites,
			  struct tapline_error **error)
{
	*sites = (struct sites){};
	return finish_sites(target,
			    target->is_live ? add_site_at(target, address, sites, error) :
					      add_unnamed_site(target, address, sites, error),
			    sites, error);
}

/* ---- The wrappers of system calls ---- */

static const char *const wrapper_prefixes[] = {
	"__x64_sys_",	     "__ia32_sys_",  "__ia32_compat_sys_",  "__x64_compat_sys_",
	"__x32_compat_sys_", "__arm64_sys_", "__arm64_compat_sys_",
};

/* The inner functions, which are mostly inlined, and the names from before Linux 4.17. */
static const char *const other_prefixes[] = { "sys_", "SyS_", "__se_sys_", "__do_sys_" };

static const char *after_any(const char *name, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (after_prefix(name, prefixes[i]))
			return after_prefix(name, prefixes[i]);
	return NULL;
}

static const char *native_prefix(const struct tapline_target *target)
{
	return target->arch == ARCH_X86_64 ? "__x64_sys_" : "__arm64_sys_";
}

/*
 * All wrappers have one prototype, but BTF and DWARF get many wrong: they omit a call that has no
 * arguments, which is only an alias, and may describe an optional call by its weak stub. Neither
 * happens to read(), so its wrapper's type is used for all.
 */
struct type syscall_wrapper_type(struct tapline_target *target, const struct candidate *candidate)
{
	const char *symbol = candidate->symbol->name;
	char model[32];

	if (!object_is_kernel(candidate->object) || strchr(symbol, '.') ||
	    !after_any(symbol, wrapper_prefixes, ARRAY_SIZE(wrapper_prefixes)))
		return (struct type){};
	snprintf(model, sizeof(model), "%sread", native_prefix(target));
	return object_find(target, &target->kernel, model, KIND_BIT(BTF_KIND_FUNC));
}

const char *syscall_wrapper_for(struct tapline_target *target, const char *name, const char **call)
{
	const struct symbol_table *table;
	const struct symbol *found;
	char wrapper[SYMBOL_NAME_MAX + 32];

	*call = after_any(name, wrapper_prefixes, ARRAY_SIZE(wrapper_prefixes))	    ?:
			after_any(name, other_prefixes, ARRAY_SIZE(other_prefixes)) ?:
										      name;
	snprintf(wrapper, sizeof(wrapper), "%s%s", native_prefix(target), *call);
	if (object_symbols(target, &target->kernel, &table, NULL))
		return NULL;
	found = symbol_find(table, wrapper, 0);
	return found ? found->name : NULL;
}
