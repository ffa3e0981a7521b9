// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/types.h"

#include <dwarf.h>

#include "kernel/types/debug_info.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

/* DWARF 6 has a number for C17, which older headers lack. */
#define LANGUAGE_C17 0x2c

static struct debug_info *debug_info_of(struct user_file *file)
{
	if (!file->has_sought_debug_info && file->debug_path &&
	    debug_info_open(file->debug_path, &file->build_id, &file->debug_info) == -ENOMEM)
		file->arena.is_exhausted = true;
	file->has_sought_debug_info = true;
	return file->debug_info;
}

static bool has_struct_by_value(const struct prototype *prototype)
{
	bool has_one = type_kind(prototype->result.type) == TYPE_STRUCT;

	for (size_t i = 0; i < prototype->argument_count; i++)
		has_one |= type_kind(prototype->arguments[i].type) == TYPE_STRUCT;
	return has_one;
}

static int language_of(struct debug_function *function)
{
	Dwarf_Die unit;

	return dwarf_diecu(&function->die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

/* C++ passes a struct by its address if it has a constructor to run. */
static bool is_called_as_in_c(struct debug_function *function, const struct prototype *prototype)
{
	switch (language_of(function)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANGUAGE_C17:
		return true;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return !has_struct_by_value(prototype);
	default:
		return false;
	}
}

/* Where the calling convention does not tell, only what DWARF says of the entry counts. */
static void locate_arguments(const struct user_file *file, struct debug_function *function,
			     const char *irregular, struct prototype *prototype)
{
	const struct location unknown = { .kind = LOCATION_UNKNOWN, .reason = irregular };

	prototype->words_known = false;
	if (irregular && prototype->result.location.kind != LOCATION_NONE)
		prototype->result.location = unknown;
	for (size_t i = 0; i < prototype->argument_count; i++) {
		struct argument *argument = &prototype->arguments[i];
		struct debug_parameter found = debug_function_parameter(function, file->arch,
									argument);

		if (irregular)
			argument->location = unknown;
		if (argument->location.kind == LOCATION_UNKNOWN &&
		    found.location.kind != LOCATION_UNKNOWN)
			argument->location = found.location;
		else if (function->clang_version && !found.is_used && !irregular)
			argument->location.doubt =
				"the function does not use it, so clang may not pass it";
	}
}

static const char *describe_inlining(struct user_file *file, struct debug_function *function,
				     const char *name)
{
	struct inlining inlining = debug_function_inlining(function);

	if (!inlining.count)
		return NULL;
	return arena_format(&file->arena,
			    "%s is also inlined, as in %s, and the probe misses those calls", name,
			    inlining.callers[0]);
}

struct user_function user_function_describe(struct user_file *file,
					    const struct user_symbol *symbol)
{
	struct user_function described = { 0 };
	struct debug_function function;
	struct prototype *prototype = NULL;
	struct type type = { 0 };

	if (file->is_go)
		described.irregular = "Go passes arguments and results in its own way";
	else if (strstr(symbol->name, ".isra") || strstr(symbol->name, ".constprop") ||
		 strstr(symbol->name, ".part") || strstr(symbol->name, ".specialized"))
		described.irregular = arena_format(
			&file->arena,
			"%s is a compiler's copy, in which arguments and the result may be moved, replaced or dropped",
			symbol->name);
	/* The assembler describes every function as one with no arguments. */
	if (!file->is_go && debug_info_of(file) &&
	    debug_info_function_starting_at(file->debug_info, symbol->address, &function) &&
	    language_of(&function) != DW_LANG_Mips_Assembler)
		type = debug_function_type(&function);
	if (type.id)
		prototype = prototype_create(&file->arena, file->arch, type,
					     type_format(type, symbol->name));
	if (!prototype) {
		described.no_prototype = arena_format(
			&file->arena,
			file->debug_info ?
				"the DWARF of %s does not describe it" :
				"%s has no DWARF; build it with -g, or install its debug package",
			file->name);
		return described;
	}
	if (!described.irregular &&
	    (function.is_irregular || !is_called_as_in_c(&function, prototype)))
		described.irregular = arena_format(&file->arena,
						   "%s need not be called as a function of C is",
						   symbol->name);
	locate_arguments(file, &function, described.irregular, prototype);
	described.prototype = prototype;
	described.inlining = describe_inlining(file, &function, symbol->name);
	return described;
}

static bool take_first(struct type type, void *found)
{
	*(struct type *)found = type;
	return true;
}

struct type user_variable_type(struct user_file *file, const struct user_symbol *symbol)
{
	struct type type = { 0 };

	if (debug_info_of(file))
		debug_info_visit(file->debug_info, symbol->name, KIND_BIT(BTF_KIND_VAR), take_first,
				 &type);
	/* Another unit may have had a variable of that name, which the compiler did away with. */
	return type_size(type) == symbol->size ? type : (struct type){ 0 };
}

struct struct_search {
	struct type type;
	bool is_disputed;
};

/* Each unit may have its own struct of one name. */
static bool note_struct(struct type type, void *context)
{
	struct struct_search *search = context;

	if (type_kind(type) != TYPE_STRUCT)
		return false;
	if (!search->type.id)
		search->type = type;
	search->is_disputed = type_size(type) != type_size(search->type);
	return search->is_disputed;
}

struct type user_find_struct(struct user_file *file, const char *name)
{
	uint32_t kinds = KIND_BIT(BTF_KIND_STRUCT) | KIND_BIT(BTF_KIND_UNION) |
			 KIND_BIT(BTF_KIND_TYPEDEF);
	struct struct_search search = { 0 };

	if (debug_info_of(file))
		debug_info_visit(file->debug_info, name, kinds, note_struct, &search);
	return search.is_disputed ? (struct type){ 0 } : search.type;
}

bool user_file_holds_type(const struct user_file *file, struct type type)
{
	return debug_info_holds(file->debug_info, type);
}
