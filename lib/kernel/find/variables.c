// SPDX-License-Identifier: LGPL-2.1-or-later
/* From @SYM to a place. */
#include "kernel/find/scope.h"
#include "kernel/find/search.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/suggest.h"

static int gather_where(struct search *search, struct candidate from, bool is_exact)
{
	const struct symbol *kin = NULL;

	while ((kin = symbol_next_kin(from.table, search->name, kin))) {
		bool is_match = is_exact ? !strcmp(kin->name, search->name) : !kin->is_code;

		if (is_match && !(kin->is_init && from.object->is_loaded) &&
		    search_add(search, from, kin))
			return -ENOMEM;
	}
	return 0;
}

/* A function's static variable has a number after its name, which may be left out. */
static int gather_variables(struct search *search, struct candidate from)
{
	size_t before = search->count;
	int result = gather_where(search, from, true);

	if (result || search->count > before || strchr(search->name, '.'))
		return result;
	return gather_where(search, from, false);
}

/* Drops the other candidates, if @object has any. */
static bool prefer(struct search *search, const struct object *object)
{
	size_t kept = 0;

	for (size_t i = 0; i < search->count; i++)
		if (search->candidates[i].object == object)
			search->candidates[kept++] = search->candidates[i];
	if (kept)
		search->count = kept;
	return kept;
}

static bool has_variables(struct tapline_target *target)
{
	const struct symbol_table *table;

	return !target->is_live || (!object_symbols(target, &target->kernel, &table, NULL) &&
				    symbol_find(table, "init_task", 0));
}

static int fail_no_variable(struct search *search, struct tapline_error **error)
{
	struct suggestion near;

	/* A suggestion takes a pass over every symbol. */
	if (!error)
		return -ENOENT;
	suggest_init(&near, search->name);
	for (size_t i = 0; i < search->objects.count; i++) {
		const struct symbol_table *table;

		if (object_symbols(search->target, search->objects.items[i], &table, NULL))
			continue;
		for (size_t at = 0; at < table->count; at++)
			suggest_offer(&near, table->items[at].name);
	}
	error_usage(error, -ENOENT, "there is no symbol \"%s\"%s%s", search->name,
		    search_scope_phrase(search), suggest_phrase(&near));
	if (!suggest_best(&near) && !has_variables(search->target))
		error_add_line(error, "Variables have symbols only with CONFIG_KALLSYMS_ALL.");
	else if (!suggest_best(&near))
		error_add_line(
			error,
			"It may be a macro, or a static variable that the compiler did away with.");
	return -ENOENT;
}

static int find_candidates(struct search *search, const char *scope, struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	struct object *own = search->lookup->module ? NULL : scope_object(target, scope);
	int result;

	/* A module that is being waited for is in none of the lists that a search goes through. */
	if (own && !own->is_loaded) {
		if (gather_variables(search, (struct candidate){ own, &own->file->symbols, NULL }))
			return error_no_memory(error);
		if (search->count)
			return 0;
	}
	result = search_everywhere(search, gather_variables, error);
	if (!result && !prefer(search, scope_object(target, scope)))
		prefer(search, &target->kernel);
	return result;
}

/* gcc calls a function's static variable NAME.NUMBER. */
static bool may_name_member(const char *name)
{
	const char *dot = strchr(name, '.');

	return dot && (dot[1] < '0' || dot[1] > '9');
}

static int find_variable(struct search *search, const char *scope, struct variable *variable,
			 struct tapline_error **error)
{
	struct tapline_target *target = search->target;
	const struct candidate *only;
	int result;

	if (search->is_glob || search->choice == CHOICE_ALL)
		return error_usage(error, -EINVAL,
				   "a value is read from one symbol, not from \"%s\"",
				   search->lookup->name);
	result = find_candidates(search, scope, error);
	if (result)
		return result;
	/* BTF leaves out most variables, so against a file any name may be the kernel's. */
	if (!search->count && !target->is_live && search->objects.count &&
	    object_is_kernel(search->objects.items[0]) && !may_name_member(search->name)) {
		variable->object = &target->kernel;
		variable->place = object_place(target, &target->kernel, search->name);
		return 0;
	}
	if (!search->count)
		return fail_no_variable(search, error);
	if (search->count > 1 && !search->choice)
		return search_fail_ambiguous(search, "symbol", false, error);
	result = search_apply_choice(search, "symbol", error);
	if (result)
		return result;
	only = &search->candidates[0];
	variable->object = only->object;
	if (!only->symbol->is_code && !symbol_find(only->table, only->symbol->name, 1))
		variable->type = object_find(target, only->object, only->symbol->name,
					     KIND_BIT(BTF_KIND_VAR));
	return candidate_place(target, only, &variable->place, error);
}

int target_find_variable(struct tapline_target *target, const struct lookup *lookup,
			 const char *scope, struct variable *variable, struct tapline_error **error)
{
	AUTO(search_release) struct search search;
	int result = search_init(&search, target, lookup, error);

	*variable = (struct variable){};
	if (!result)
		result = find_variable(&search, scope, variable, error);
	return !result && target->arena.is_exhausted ? error_no_memory(error) : result;
}

static bool take_first(struct type type, void *found)
{
	*(struct type *)found = type;
	return true;
}

struct type target_variable_type(struct tapline_target *target, const struct variable *variable)
{
	struct debug_info *info = object_debug_info(target, variable->object);
	const char *name = variable->place.symbol;
	struct type type = {};

	if (info && debug_info_has_symbol(info, name, 0) && !debug_info_has_symbol(info, name, 1))
		debug_info_visit(info, name, KIND_BIT(BTF_KIND_VAR), take_first, &type);
	return type.id ? type : variable->type;
}
