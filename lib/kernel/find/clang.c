// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Two of LLVM's passes matter. DeadArgumentElimination drops arguments and results that are unused
 * or constant. ArgumentPromotion, at -O3 and in LTO, replaces a pointer by the values that are
 * read through it, which may take more words than the prototype has.
 */
#include "kernel/find/clang.h"

#include "kernel/types/raw.h"
#include "util/cleanup.h"

/* From this version, DeadArgumentElimination marks its work DW_CC_nocall. The other pass may not. */
#define MARKS_DROPS 15

static bool has_integer(const struct catalog *catalog, const char *name)
{
	return catalog_next(catalog, name, KIND_BIT(BTF_KIND_INT), 0).id;
}

/* The two compilers name these types differently. A module's BTF leaves out the kernel's types. */
bool object_is_from_clang(struct tapline_target *target, struct object *object)
{
	const struct catalog *catalog = object_catalog(target, object);
	const struct module_file *file = object_file(target, object);

	if (file && file->is_from_clang)
		return true;
	if (has_integer(catalog, "long unsigned int"))
		return false;
	return has_integer(catalog, "unsigned long") || has_integer(catalog, "long") ||
	       (!object_is_kernel(object) && object_is_from_clang(target, &target->kernel));
}

/* Whether other files may call it, so that the compiler had to keep to the convention. */
static bool is_external(struct tapline_target *target, const struct candidate *candidate)
{
	const struct symbol *symbol = candidate->symbol;
	const struct module_file *file;

	/* ThinLTO makes a static function global, with a suffix, after it may have changed it. */
	if (strchr(symbol->name, '.'))
		return false;
	if (symbol->is_global)
		return true;
	file = object_file(target, candidate->object);
	if (file)
		symbol = symbol_find(&file->symbols, symbol->name,
				     symbol_ordinal(candidate->table, symbol));
	return symbol && symbol->is_global;
}

/* A small struct may be passed as the pointer that it holds. */
static bool may_be_promoted(const struct argument *argument)
{
	enum type_kind kind = type_kind(argument->type);

	return argument->location.kind != LOCATION_NONE && kind != TYPE_INTEGER &&
	       kind != TYPE_ENUM;
}

static void note_unused(struct argument *argument, const struct debug_parameter *parameter)
{
	if (!parameter->is_used && argument->location.kind != LOCATION_NONE)
		argument->location.doubt =
			"the function does not use it, so clang lets callers in the same file pass anything";
}

/* Given that all before it are where the convention puts them, whether this one is too. */
static bool is_in_place(const struct argument *argument, const struct debug_parameter *parameter,
			bool has_no_drops)
{
	const struct location *expected = &argument->location, *found = &parameter->location;

	if (found->kind == LOCATION_WORDS)
		return expected->kind == LOCATION_WORDS && expected->word == found->word;
	if (expected->kind == LOCATION_NONE)
		return true;
	if (may_be_promoted(argument))
		return type_kind(argument->type) == TYPE_POINTER && parameter->is_in_frame;
	return has_no_drops || parameter->is_present;
}

static bool overlap(const struct location *a, const struct location *b)
{
	return a->kind == LOCATION_WORDS && b->kind == LOCATION_WORDS &&
	       a->word < b->word + b->word_count && b->word < a->word + a->word_count;
}

/* After "a = b", which takes no instruction, DWARF puts both in the register of b. */
static void drop_shared_places(struct prototype *prototype, size_t first, struct location unknown)
{
	for (size_t i = first; i < prototype->argument_count; i++) {
		struct location own = prototype->arguments[i].location;

		for (size_t other = 0; other < prototype->argument_count; other++) {
			if (other == i || !overlap(&own, &prototype->arguments[other].location))
				continue;
			prototype->arguments[i].location = unknown;
			if (other >= first)
				prototype->arguments[other].location = unknown;
		}
	}
}

/* Returns how many arguments, from the first, are where the convention puts them. */
static size_t follow_dwarf(struct debug_function *debug, enum arch arch, struct location unknown,
			   struct prototype *prototype)
{
	bool has_no_drops = debug->clang_version >= MARKS_DROPS && !debug->is_irregular;
	size_t in_place = 0;

	for (size_t i = 0; i < prototype->argument_count; i++) {
		struct argument *argument = &prototype->arguments[i];
		struct debug_parameter parameter = debug_function_parameter(debug, arch, argument);
		bool is_located = parameter.location.kind != LOCATION_UNKNOWN;

		if (in_place == i && is_in_place(argument, &parameter, has_no_drops)) {
			note_unused(argument, &parameter);
			in_place++;
			continue;
		}
		/* A dropped argument only lowers the count of words, which is harmless. */
		if (may_be_promoted(argument) && !is_located)
			prototype->words_known = false;
		argument->location = is_located ? parameter.location : unknown;
		if (parameter.location.word + parameter.location.word_count >
		    prototype->word_count) {
			prototype->word_count = parameter.location.word +
						parameter.location.word_count;
			prototype->words_known = false;
		}
	}
	drop_shared_places(prototype, in_place, unknown);
	return in_place;
}

static void check_with_dwarf(struct tapline_target *target, struct debug_function *debug,
			     struct site *site, struct prototype *prototype)
{
	struct location unknown = { .kind = LOCATION_UNKNOWN };
	struct location *result = &prototype->result.location;

	unknown.reason = arena_format(
		&target->arena,
		"clang may have changed the way that %s is called, and DWARF does not say where this is",
		site->symbol);
	if (follow_dwarf(debug, target->arch, unknown, prototype) < prototype->argument_count &&
	    !site->irregular)
		site->irregular = unknown.reason;
	/* DW_CC_nocall may also mean another convention, whose registers the trampoline would spoil. */
	if (debug->is_irregular)
		prototype->words_known = false;
	if (result->kind == LOCATION_NONE)
		return;
	if (debug->is_irregular)
		*result = unknown;
	else if (debug->clang_version < MARKS_DROPS)
		result->doubt =
			"clang drops a static function's result if it is constant or unused, and before version 15 its DWARF does not say so";
}

static void doubt_everything(struct prototype *prototype)
{
	prototype->is_unproven = true;
	prototype->result.location.doubt =
		"clang drops a static function's result if it is constant or unused, and only DWARF can tell";
	for (size_t i = 0; i < prototype->argument_count; i++) {
		struct argument *argument = &prototype->arguments[i];

		argument->location.doubt =
			"clang may drop, move or replace a static function's arguments, and only DWARF can tell";
		if (may_be_promoted(argument))
			prototype->words_known = false;
	}
}

void clang_check_prototype(struct tapline_target *target, const struct candidate *candidate,
			   struct debug_function *debug, struct site *site,
			   struct prototype *prototype)
{
	if (site->irregular || !is_external(target, candidate)) {
		if (debug)
			check_with_dwarf(target, debug, site, prototype);
		else
			doubt_everything(prototype);
		return;
	}
	for (size_t i = 0; debug && i < prototype->argument_count; i++) {
		struct argument *argument = &prototype->arguments[i];
		struct debug_parameter parameter = debug_function_parameter(debug, target->arch,
									    argument);

		note_unused(argument, &parameter);
	}
}
