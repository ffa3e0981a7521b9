// SPDX-License-Identifier: LGPL-2.1-or-later
/* Structs, enumerators and variables by name, as seen from the module that is being probed. */

#include "kernel/find/points.h"
#include "kernel/types/raw.h"
#include "kernel/find/user_sites.h"
#include "user/types.h"
#include "util/cleanup.h"
#include "util/suggest.h"

#define COMPOSITE_KINDS (KIND_BIT(BTF_KIND_STRUCT) | KIND_BIT(BTF_KIND_UNION))

/* The module that a site lies in; NULL for the kernel proper. */
static struct object *scope_object(struct tapline_target *target, const char *scope)
{
	struct object *object;

	if (!scope || !scope[0])
		return NULL;
	object = target_loaded_module(target, scope);
	return object || !target_module_file(target, scope, &object, NULL) ? object : NULL;
}

bool types_are_laid_out_alike(struct type a, struct type b)
{
	a = type_strip(a);
	b = type_strip(b);
	if (a.btf == b.btf && a.id == b.id)
		return true;
	if (type_kind(a) != type_kind(b) || type_size(a) != type_size(b))
		return false;
	if (type_kind(a) != TYPE_STRUCT && type_kind(a) != TYPE_ENUM)
		return true;
	if (btf_vlen(raw_type(a)) != btf_vlen(raw_type(b)))
		return false;
	for (uint32_t i = 0; i < type_enumerator_count(a); i++) {
		int64_t x, y;

		if (strcmp(type_enumerator(a, i, &x), type_enumerator(b, i, &y)) != 0 || x != y)
			return false;
	}
	for (uint32_t i = 0; type_kind(a) == TYPE_STRUCT && i < btf_vlen(raw_type(a)); i++) {
		struct member x = raw_member(a, i), y = raw_member(b, i);

		if (strcmp(x.name, y.name) != 0 || x.bit_offset != y.bit_offset ||
		    x.bit_count != y.bit_count || type_size(x.type) != type_size(y.type) ||
		    strcmp(type_name(x.type), type_name(y.type)) != 0 ||
		    strcmp(type_name(type_inner(x.type)), type_name(type_inner(y.type))) != 0)
			return false;
	}
	return true;
}

struct definition {
	struct type type;
	bool is_disputed;
};

static bool note_definition(struct type type, void *context)
{
	struct definition *definition = context;

	if (!definition->type.id)
		definition->type = type;
	definition->is_disputed |= !types_are_laid_out_alike(type, definition->type);
	return definition->is_disputed;
}

static struct definition find_nearby(struct tapline_target *target, const char *scope,
				     const char *name, uint32_t kinds)
{
	struct object *object = scope_object(target, scope);
	struct definition definition = {};

	if (object)
		object_visit(target, object, name, kinds, note_definition, &definition);
	if (!definition.type.id)
		object_visit(target, &target->kernel, name, kinds, note_definition, &definition);
	return definition;
}

struct type scope_find_type(struct tapline_target *target, const char *scope, const char *name,
			    uint32_t kinds)
{
	struct definition definition = find_nearby(target, scope, name, kinds);

	return definition.is_disputed ? (struct type){} : definition.type;
}

/* The last resort, since it reads the types of every module. */
static struct definition find_in_modules(struct tapline_target *target, const char *name,
					 uint32_t kinds)
{
	struct definition definition = {};

	for (size_t i = 0; i < target->files.count; i++)
		if (target->files.items[i]->is_given)
			object_visit(target, target->files.items[i], name, kinds, note_definition,
				     &definition);
	if (definition.type.id || target_refresh(target, NULL))
		return definition;
	for (size_t i = 0; i < target->loaded.count; i++)
		object_visit(target, target->loaded.items[i], name, kinds, note_definition,
			     &definition);
	return definition;
}

void suggest_types(const struct catalog *catalog, uint32_t kinds, struct suggestion *near)
{
	for (uint32_t id = catalog->first_id; id < catalog->end_id; id++) {
		struct type type = { catalog->btf, id };

		if (kinds & KIND_BIT(btf_kind(raw_type(type))))
			suggest_offer(near, raw_name(type));
	}
}

static int fail_no_struct(struct tapline_target *target, const char *scope, const char *name,
			  uint32_t kinds, struct tapline_error **error)
{
	struct object *object = scope_object(target, scope);
	const char *lack = object_lacks_types(target, object ? object : &target->kernel);
	struct suggestion near;

	suggest_init(&near, name);
	if (object)
		suggest_types(object_catalog(target, object), kinds, &near);
	suggest_types(object_catalog(target, &target->kernel), kinds, &near);
	error_usage(error, -ENOENT, "there is no %s \"%s\"%s",
		    kinds == KIND_BIT(BTF_KIND_UNION) ? "union" : "struct", name,
		    suggest_phrase(&near));
	if (lack)
		error_add_line(error, "Note that %s.", lack);
	return -ENOENT;
}

/* Takes "struct " or "union " off the name, and returns the kinds that it allows. */
static uint32_t take_keyword(const char **name)
{
	const char *as_struct = after_prefix(*name, "struct ");
	const char *as_union = after_prefix(*name, "union ");

	if (!as_struct && !as_union)
		return COMPOSITE_KINDS;
	*name = as_struct ? as_struct : as_union;
	*name += strspn(*name, " ");
	return KIND_BIT(as_struct ? BTF_KIND_STRUCT : BTF_KIND_UNION);
}

int target_find_struct(struct tapline_target *target, const char *scope, const char *name,
		       struct type *type, struct tapline_error **error)
{
	uint32_t kinds = take_keyword(&name);
	uint32_t alias = kinds == COMPOSITE_KINDS ? KIND_BIT(BTF_KIND_TYPEDEF) : 0;
	struct definition definition = find_nearby(target, scope, name, kinds);

	if (!definition.type.id && alias)
		definition = find_nearby(target, scope, name, alias);
	if (!definition.type.id)
		definition = find_in_modules(target, name, kinds | alias);
	if (!definition.type.id)
		return fail_no_struct(target, scope, name, kinds, error);
	if (definition.is_disputed) {
		error_usage(error, -ENOTUNIQ, "several different types are named %s", name);
		error_add_line(error,
			       "Reach it through a typed argument, or by offset: +OFFSET(...).");
		return -ENOTUNIQ;
	}
	*type = target_complete_type(target, scope, definition.type);
	if (type_kind(*type) != TYPE_STRUCT)
		return error_usage(error, -EINVAL, "%s is not a struct or a union", name);
	return 0;
}

struct type target_complete_type(struct tapline_target *target, const char *scope, struct type type)
{
	uint32_t kinds = KIND_BIT(type_is_union(type) ? BTF_KIND_UNION : BTF_KIND_STRUCT);
	struct definition definition;
	struct user_file *file;

	if (type_kind(type) != TYPE_FORWARD)
		return type;
	/* A program's struct file is not the kernel's. */
	file = target_user_file_of(target, type);
	if (file) {
		struct type whole = user_find_struct(file, type_name(type));

		return whole.id ? whole : type;
	}
	definition = find_nearby(target, scope, type_name(type), kinds);
	if (!definition.type.id)
		definition = find_in_modules(target, type_name(type), kinds);
	return definition.type.id && !definition.is_disputed ? definition.type : type;
}

static struct object *find_definer(const struct objects *objects, struct type type)
{
	for (size_t i = 0; i < objects->count; i++) {
		struct object *object = objects->items[i];

		if ((object->catalog.btf == type.btf && type.id >= object->catalog.first_id) ||
		    debug_info_holds(object->debug_info, type))
			return object;
	}
	return NULL;
}

bool target_type_module(struct tapline_target *target, struct type type, struct place *place)
{
	struct object *object;

	if (!type.btf || type.btf == target->kernel.catalog.btf)
		return false;
	object = find_definer(&target->loaded, type) ?: find_definer(&target->files, type);
	if (!object)
		object = find_definer(&target->departed, type);
	if (object)
		*place = object_place(target, object, "");
	return object;
}

/* The object whose BTF defines @type; NULL if it is from DWARF. */
static struct object *btf_definer(struct tapline_target *target, struct type type)
{
	const struct catalog *kernel = &target->kernel.catalog;
	struct object *object;

	if (!type.btf)
		return NULL;
	if (type.btf == kernel->btf ||
	    (kernel->btf && btf__base_btf(type.btf) == kernel->btf && type.id < kernel->end_id))
		return &target->kernel;
	object = find_definer(&target->loaded, type) ?: find_definer(&target->files, type);
	return object && object->catalog.btf == type.btf ? object : NULL;
}

bool target_type_may_be_flat(struct tapline_target *target, struct type type)
{
	uint32_t length = type_length(type);
	uint32_t rows = 2;

	while ((uint64_t)rows * rows <= length && length % rows)
		rows++;
	return (uint64_t)rows * rows <= length && btf_definer(target, type);
}

/* Types inside the two differ in their names, such as those of arrays' elements. */
static bool has_same_members(struct type a, struct type b)
{
	a = type_strip(a);
	b = type_strip(b);
	if (type_kind(b) != TYPE_STRUCT || type_size(a) != type_size(b) ||
	    btf_vlen(raw_type(a)) != btf_vlen(raw_type(b)))
		return false;
	for (uint32_t i = 0; i < btf_vlen(raw_type(a)); i++) {
		struct member x = raw_member(a, i), y = raw_member(b, i);

		if (strcmp(x.name, y.name) != 0 || x.bit_offset != y.bit_offset ||
		    type_size(x.type) != type_size(y.type))
			return false;
	}
	return true;
}

static bool take_if_twin(struct type type, void *context)
{
	struct twin *twin = context;

	if (has_same_members(twin->btf, type))
		twin->dwarf = type;
	return twin->dwarf.id;
}

static void seek_twin(struct tapline_target *target, struct object *object, struct twin *twin)
{
	struct debug_info *info = object ? object_debug_info(target, object) : NULL;
	struct type named = type_name(twin->btf)[0] ? type_strip(twin->btf) : twin->btf;

	for (int depth = 0; depth < TYPE_DEPTH_MAX && btf_is_mod(raw_type(named)); depth++)
		named = raw_referent(named);
	if (info && !twin->dwarf.id && raw_name(named)[0])
		debug_info_visit(info, raw_name(named), KIND_BIT(btf_kind(raw_type(named))),
				 take_if_twin, twin);
}

struct type target_dwarf_twin(struct tapline_target *target, const char *scope, struct type type)
{
	struct object *definer = btf_definer(target, type_strip(type));
	struct twin twin = { .btf = type }, *slot;

	if (!definer)
		return twin.dwarf;
	for (size_t i = 0; i < target->twin_count; i++)
		if (target->twins[i].btf.btf == type.btf && target->twins[i].btf.id == type.id)
			return target->twins[i].dwarf;
	/* A module's DWARF has the kernel's types that it uses, too. */
	seek_twin(target, definer, &twin);
	seek_twin(target, scope_object(target, scope), &twin);
	slot = APPEND(target->twins, target->twin_count);
	if (slot)
		*slot = twin;
	return twin.dwarf;
}

static void visit_enums(struct tapline_target *target, struct object *object,
			const char *enumerator, type_fn visit, void *context)
{
	const struct catalog *catalog = object_catalog(target, object);

	if (!catalog->btf && object_debug_types(target, object))
		debug_info_visit_enums(object->debug_info, enumerator, visit, context);
	for (uint32_t id = catalog->first_id; id < catalog->end_id; id++) {
		struct type type = { catalog->btf, id };

		if (btf_is_any_enum(raw_type(type)) && visit(type, context))
			return;
	}
}

struct constant {
	const char *name;
	int64_t value;
	int result;
};

static bool note_constant(struct type type, void *context)
{
	struct constant *constant = context;
	int64_t value;

	if (!type_find_enumerator(type, constant->name, &value))
		return false;
	constant->result = !constant->result && value != constant->value ? -ENOTUNIQ : 0;
	constant->value = value;
	return constant->result;
}

/* Events' formats can name thousands of enumerators, too many to search all types for each. */
struct indexed_enumerator {
	uint32_t hash; /* of its name */
	uint32_t enum_id;
};

static uint32_t hash_enumerator(const char *name)
{
	uint32_t hash = 0;

	while (*name)
		hash = 31 * hash + (unsigned char)*name++;
	return hash;
}

/* If memory runs out, it leaves no index. */
static bool index_enum(struct type type, void *context)
{
	struct tapline_target *target = context;
	int64_t value;

	for (size_t i = 0; i < type_enumerator_count(type); i++) {
		struct indexed_enumerator *entry = APPEND(target->enumerators,
							  target->enumerator_count);

		if (!entry) {
			free(TAKE(target->enumerators));
			target->enumerator_count = 0;
			return true;
		}
		entry->hash = hash_enumerator(type_enumerator(type, i, &value));
		entry->enum_id = type.id;
	}
	return false;
}

/* Visits at least those that have @enumerator. */
static void visit_kernel_enums(struct tapline_target *target, const char *enumerator, type_fn visit,
			       void *context)
{
	const struct btf *btf = object_catalog(target, &target->kernel)->btf;
	uint32_t hash = hash_enumerator(enumerator);

	if (btf && !target->enumerators)
		visit_enums(target, &target->kernel, NULL, index_enum, target);
	if (!target->enumerators) {
		visit_enums(target, &target->kernel, enumerator, visit, context);
		return;
	}
	for (size_t i = 0; i < target->enumerator_count; i++)
		if (target->enumerators[i].hash == hash &&
		    visit((struct type){ btf, target->enumerators[i].enum_id }, context))
			return;
}

struct enum_search {
	const char *enumerator;
	struct type found;
};

static bool note_enum(struct type type, void *context)
{
	struct enum_search *search = context;
	int64_t value;

	if (type_find_enumerator(type, search->enumerator, &value))
		search->found = type;
	return search->found.id;
}

struct type target_enum_with(struct tapline_target *target, const char *enumerator)
{
	struct enum_search search = { .enumerator = enumerator };

	visit_kernel_enums(target, enumerator, note_enum, &search);
	return search.found;
}

int target_find_enumerator(struct tapline_target *target, const char *scope, const char *name,
			   int64_t *value)
{
	struct constant constant = { .name = name, .result = -ENOENT };
	struct object *object = scope_object(target, scope);

	if (object)
		visit_enums(target, object, name, note_constant, &constant);
	if (constant.result == -ENOENT)
		visit_kernel_enums(target, name, note_constant, &constant);
	*value = constant.value;
	return constant.result;
}

static bool offer_enumerators(struct type type, void *suggestion)
{
	int64_t value;

	for (size_t i = 0; i < type_enumerator_count(type); i++)
		suggest_offer(suggestion, type_enumerator(type, i, &value));
	return false;
}

void target_suggest_enumerator(struct tapline_target *target, const char *scope,
			       struct suggestion *suggestion)
{
	struct object *object = scope_object(target, scope);

	if (object)
		visit_enums(target, object, NULL, offer_enumerators, suggestion);
	visit_enums(target, &target->kernel, NULL, offer_enumerators, suggestion);
}

/* ---- From @SYM to a place ---- */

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
	struct debug_info *info = variable->is_user ? NULL :
						      object_debug_info(target, variable->object);
	const char *name = variable->place.symbol;
	struct type type = {};
	uint64_t address;

	if (info && debug_info_has_symbol(info, name, 0) && !debug_info_has_symbol(info, name, 1))
		debug_info_visit(info, name, KIND_BIT(BTF_KIND_VAR), take_first, &type);
	/* A function's static variable, and one of several with a name, go by their address. */
	if (info && !type.id && (strchr(name, '.') || debug_info_has_symbol(info, name, 1)) &&
	    (target->is_live || !object_is_kernel(variable->object) || strchr(name, '.')) &&
	    object_debug_address(target, variable->object, &variable->place, &address))
		type = debug_info_type_at(info, address);
	return type.id ? type : variable->type;
}
