// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which prototype belongs to a symbol, and how far the symbol can be trusted to follow it. */
#include "kernel/find/functions.h"
#include "kernel/find/points.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

/* ---- Functions that clang built ---- */

/*
 * When gcc changes how a function is called, it makes a copy with a suffix. clang keeps the name,
 * and BTF keeps the prototype of the source. So a function that clang built, and that only its own
 * file can call, follows that prototype only as far as DWARF proves.
 *
 * Two of LLVM's passes matter. DeadArgumentElimination drops arguments and results that are unused
 * or constant. ArgumentPromotion, at -O3 and in LTO, replaces a pointer by the values that are
 * read through it, which may take more words than the prototype has.
 */

/* From this version, DeadArgumentElimination marks its work DW_CC_nocall. The other pass may not. */
#define MARKS_DROPS 15

static bool has_integer(const struct catalog *catalog, const char *name)
{
	return catalog_next(catalog, name, KIND_BIT(BTF_KIND_INT), 0).id;
}

/* The two compilers name these types differently. A module's BTF leaves out the kernel's types. */
static bool object_is_from_clang(struct tapline_target *target, struct object *object)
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

/* Corrects the @prototype of an original, as the convention laid it out. @debug may be NULL. */
static void clang_check_prototype(struct tapline_target *target, const struct candidate *candidate,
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

/* ---- gcc's copies, and finding a function's type ---- */

/* A compiler puts a function's copies near each other, and other source files further off. */
#define SAME_FILE_DISTANCE 65536

static bool is_suffix(const char *suffix, const char *word)
{
	const char *rest = after_prefix(suffix, word);

	return rest && (!*rest || *rest == '.');
}

enum variant variant_of(const char *symbol)
{
	enum variant variant = VARIANT_ORIGINAL;

	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++) {
		if (is_suffix(dot, ".cold") || is_suffix(dot, ".localalias"))
			return VARIANT_FRAGMENT;
		if (is_suffix(dot, ".part"))
			variant = VARIANT_PART;
		else if (variant == VARIANT_ORIGINAL && (dot[1] < '0' || dot[1] > '9') &&
			 !is_suffix(dot, ".llvm") && !is_suffix(dot, ".lto_priv") &&
			 !is_suffix(dot, ".__uniq"))
			variant = VARIANT_CLONE;
	}
	return variant;
}

bool stands_for_function(const struct symbol_table *table, const struct symbol *symbol)
{
	enum variant variant = variant_of(symbol->name);
	const struct symbol *kin = NULL;

	if (variant != VARIANT_PART)
		return variant != VARIANT_FRAGMENT;
	while ((kin = symbol_next_kin(table, symbol->name, kin)))
		if (kin->is_code && variant_of(kin->name) < VARIANT_PART)
			return false;
	return true;
}

/* Where addresses are hidden, there is no telling. */
static bool is_near(const struct symbol *a, const struct symbol *b)
{
	return (a->address || b->address) &&
	       a->address - b->address + SAME_FILE_DISTANCE <= 2ULL * SAME_FILE_DISTANCE;
}

bool is_sole_source(const struct candidate *candidate)
{
	const struct symbol *symbol = candidate->symbol, *kin = NULL;
	bool is_original = variant_of(symbol->name) == VARIANT_ORIGINAL;

	while ((kin = symbol_next_kin(candidate->table, symbol->name, kin))) {
		enum variant variant = variant_of(kin->name);

		if (kin == symbol || !kin->is_code || variant == VARIANT_FRAGMENT)
			continue;
		/* Copies are numbered within their source file, so no name comes twice from one. */
		if (symbol_find(candidate->table, kin->name, 1) ||
		    (is_original && variant == VARIANT_ORIGINAL))
			return false;
		/* A part is often moved away, among the unlikely code. */
		if (variant != VARIANT_PART && !is_near(kin, symbol))
			return false;
	}
	return true;
}

static bool has_kin(const struct candidate *candidate)
{
	const struct symbol *kin = NULL;

	while ((kin = symbol_next_kin(candidate->table, candidate->symbol->name, kin)))
		if (kin != candidate->symbol && variant_of(kin->name) != VARIANT_FRAGMENT)
			return true;
	return false;
}

struct agreement {
	struct type type;
	bool is_disputed;
};

/* An optional system call has two types of one name: its own, and its weak stub's. */
static bool is_weak_stub(struct type function)
{
	const struct btf_type *raw = raw_type(function);

	return btf_vlen(raw) == 1 &&
	       !strcmp(raw_string(function, btf_params(raw)->name_off), "__unused");
}

static bool spelt_alike(struct type a, struct type b)
{
	AUTO_FREE char *a_text = type_format(a, "f");
	AUTO_FREE char *b_text = type_format(b, "f");

	return a_text && b_text && !strcmp(a_text, b_text);
}

static bool note_opinion(struct type type, void *context)
{
	struct agreement *agreement = context;

	if (!btf_is_func_proto(raw_type(type)))
		return false;
	if (!agreement->type.id || is_weak_stub(agreement->type))
		agreement->type = type;
	else if (!is_weak_stub(type) && !spelt_alike(type, agreement->type))
		agreement->is_disputed = true;
	return agreement->is_disputed;
}

struct finding {
	struct type type;
	bool is_disputed; /* several functions have this name, and the type may be another's */
	bool has_debug;
	struct debug_function debug;
};

static bool find_debug(struct tapline_target *target, const struct candidate *candidate,
		       struct finding *finding)
{
	if (!finding->has_debug)
		finding->has_debug = object_debug_function(target, candidate->object,
							   candidate->table, candidate->symbol,
							   &finding->debug);
	return finding->has_debug;
}

static bool find_by_address(struct tapline_target *target, const struct candidate *candidate,
			    struct finding *finding)
{
	if (object_debug_types(target, candidate->object) && find_debug(target, candidate, finding))
		finding->type = debug_function_type(&finding->debug);
	return finding->type.id;
}

/*
 * BTF goes by name, and may describe only one of several static functions. DWARF goes by address
 * and leaves no doubt, but is slower, so it is asked first only if there is room for doubt.
 */
static struct finding find_function(struct tapline_target *target,
				    const struct candidate *candidate)
{
	const char *symbol = candidate->symbol->name;
	bool is_plain = !strchr(symbol, '.') && !has_kin(candidate) &&
			object_catalog(target, candidate->object)->btf;
	struct agreement agreement = {};
	struct finding finding = { .type = syscall_wrapper_type(target, candidate) };
	char name[SYMBOL_NAME_MAX];

	if (finding.type.id)
		return finding;
	if (!is_plain && find_by_address(target, candidate, &finding))
		return finding;
	snprintf(name, sizeof(name), "%.*s", (int)stem_length(symbol), symbol);
	object_visit(target, candidate->object, name, KIND_BIT(BTF_KIND_FUNC), note_opinion,
		     &agreement);
	if (agreement.type.id && !agreement.is_disputed && is_sole_source(candidate))
		finding.type = agreement.type;
	else if (!is_plain || !find_by_address(target, candidate, &finding))
		finding.is_disputed = agreement.type.id;
	return finding;
}

struct type function_type(struct tapline_target *target, const struct candidate *candidate)
{
	return find_function(target, candidate).type;
}

static const char *explain_no_prototype(struct tapline_target *target,
					const struct candidate *candidate,
					const struct finding *finding, const struct site *site)
{
	const char *lack = object_lacks_types(target, candidate->object);
	const char *title = object_title(target, candidate->object);

	if (lack)
		return lack;
	if (finding->is_disputed)
		return arena_format(
			&target->arena,
			"%s has several functions named %s, and BTF does not say which prototype is whose",
			title, site->name);
	if (site->irregular)
		return arena_format(&target->arena,
				    "the types of %s leave out the compiler's copies, such as %s",
				    title, site->symbol);
	return arena_format(&target->arena, "the types of %s do not describe %s", title,
			    site->symbol);
}

/* IPA-SRA and splitting may drop a result that no caller uses; propagating constants does not. */
static bool keeps_result(const char *symbol)
{
	const char *number = after_prefix(symbol + stem_length(symbol), ".constprop.");

	return number && !strchr(number, '.');
}

static void distrust(struct tapline_target *target, struct finding *finding,
		     const struct site *site, struct prototype *prototype)
{
	struct location unknown = { .kind = LOCATION_UNKNOWN, .reason = site->irregular };

	if (prototype->result.location.kind != LOCATION_NONE && !keeps_result(site->symbol))
		prototype->result.location = unknown;
	prototype->words_known = false;
	prototype->word_count = 0;
	for (size_t i = 0; i < prototype->argument_count; i++) {
		struct argument *argument = &prototype->arguments[i];
		struct location *location = &argument->location, found = unknown;

		/* By the time that a part is called, the first half may have changed any argument. */
		if (finding->has_debug && variant_of(site->symbol) <= VARIANT_CLONE)
			found = debug_function_parameter(&finding->debug, target->arch, argument)
					.location;
		*location = found.kind == LOCATION_UNKNOWN ? unknown : found;
		if (location->word + location->word_count > prototype->word_count)
			prototype->word_count = location->word + location->word_count;
	}
}

/* A copy may take a struct in parts, or have an address for a constant, which no location can say. */
static const struct site_point *entry_point(struct tapline_target *target, struct object *object,
					    const struct debug_function *function)
{
	struct site_point *point = arena_allocate(&target->arena, 1, sizeof(*point));

	if (point)
		*point = (struct site_point){ debug_function_entry(object->debug_info, function),
					      .object = object };
	return point;
}

void describe_function(struct tapline_target *target, const struct candidate *candidate,
		       struct site *site)
{
	struct finding finding = find_function(target, candidate);
	bool is_wrapper = syscall_wrapper_type(target, candidate).id;
	bool is_original = variant_of(site->symbol) == VARIANT_ORIGINAL;
	bool is_from_clang = object_is_from_clang(target, candidate->object);
	struct prototype *prototype;

	if (finding.type.id && (is_from_clang || !is_original))
		find_debug(target, candidate, &finding);
	if (finding.has_debug)
		is_from_clang = finding.debug.clang_version;
	if (!is_original)
		site->irregular = arena_format(
			&target->arena,
			"%s is a compiler's copy, in which arguments and the result may be moved, replaced or dropped",
			site->symbol);
	else if (finding.has_debug && finding.debug.is_irregular)
		site->irregular = arena_format(&target->arena,
					       "the compiler changed the way that %s is called",
					       site->symbol);
	if (!finding.type.id) {
		site->no_prototype = explain_no_prototype(target, candidate, &finding, site);
		return;
	}
	prototype = prototype_create(&target->arena, target->arch, finding.type,
				     type_format(finding.type, site->name));
	if (prototype && is_from_clang && is_original && !is_wrapper)
		clang_check_prototype(target, candidate, finding.has_debug ? &finding.debug : NULL,
				      site, prototype);
	else if (prototype && site->irregular)
		distrust(target, &finding, site, prototype);
	if (finding.has_debug && !is_from_clang && variant_of(site->symbol) == VARIANT_CLONE)
		site->point = entry_point(target, candidate->object, &finding.debug);
	site->prototype = prototype;
}
