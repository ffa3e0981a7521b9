// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/points.h"

#include "kernel/find/debug_files.h"
#include "kernel/symbols/symbols.h"
#include "util/cleanup.h"

#define ANCHOR_SYMBOL "_stext"

/* How far KASLR has moved the kernel. Going by that needs no symbol in kallsyms for a variable. */
static bool find_slide(struct tapline_target *target, uint64_t *slide)
{
	const struct symbol_table *table;
	const struct symbol *anchor;
	uint64_t linked;

	*slide = 0;
	if (!target->is_live)
		return true;
	if (object_symbols(target, &target->kernel, &table, NULL))
		return false;
	anchor = symbol_find(table, ANCHOR_SYMBOL, 0);
	if (!anchor || !anchor->address ||
	    !debug_info_symbol_address(target->kernel.debug_info, ANCHOR_SYMBOL, 0, &linked))
		return false;
	*slide = anchor->address - linked;
	return true;
}

/* Before Linux 6.15, a per-CPU variable of x86-64 has a small offset for its address. */
static uint64_t moved_by(uint64_t address, uint64_t slide)
{
	return address >> 63 ? address + slide : address;
}

bool object_place_at(struct tapline_target *target, struct object *object, uint64_t address,
		     const char *name, struct place *place, struct debug_symbol *symbol)
{
	uint64_t slide;

	if (!debug_info_symbol_at(object->debug_info, address, name, symbol))
		return false;
	*place = object_place(target, object, symbol->symbol->name);
	if (!object_is_kernel(object)) {
		place->ordinal = symbol->ordinal;
		place->offset = symbol->offset;
		return true;
	}
	if (!find_slide(target, &slide))
		return false;
	place->offset = moved_by(address, slide);
	return true;
}

bool object_debug_address(struct tapline_target *target, struct object *object,
			  const struct place *place, uint64_t *address)
{
	uint64_t slide;

	if (object_is_kernel(object) && target->is_live) {
		if (!find_slide(target, &slide))
			return false;
		*address = moved_by(place->offset, -slide);
		return true;
	}
	if (!debug_info_symbol_address(object->debug_info, place->symbol, place->ordinal, address))
		return false;
	*address += place->offset;
	return true;
}

static const char *outer_name(const struct code_point *point)
{
	struct code_point outer = *point;

	outer.function = outer.outer;
	return point_function_name(&outer);
}

bool point_is_present(const struct object *object, const struct code_point *point)
{
	struct debug_symbol found;

	/* The linker leaves the address 0 for code that it has discarded. */
	if (!point->address ||
	    !debug_info_symbol_at(point->info, point->address, outer_name(point), &found) ||
	    !found.symbol->is_code)
		return false;
	return !found.symbol->is_init || !object->is_loaded;
}

/* Its parameters are read by name, from wherever they are at the point. */
static const struct prototype *describe_parameters(struct tapline_target *target,
						   const struct code_point *point)
{
	struct type type = point_function_type(point);
	struct prototype *prototype;

	if (!type.id)
		return NULL;
	prototype = prototype_create(&target->arena, target->arch, type,
				     type_format(type, point_function_name(point)));
	if (!prototype)
		return NULL;
	prototype->words_known = prototype->is_variadic = false;
	for (size_t i = 0; i < prototype->argument_count; i++)
		if (prototype->arguments[i].location.kind != LOCATION_NONE)
			prototype->arguments[i].location =
				(struct location){ LOCATION_UNKNOWN, .reason = OPTIMISED_OUT };
	return prototype;
}

void copies_add(struct copies *copies, struct site_point *point)
{
	point->copies = copies;
	point->next = copies->first;
	copies->first = point;
	copies->count++;
}

int add_point_site(struct tapline_target *target, struct object *object,
		   const struct code_point *point, struct copies *copies, struct sites *sites,
		   struct tapline_error **error)
{
	struct site_point *own = arena_allocate(&target->arena, 1, sizeof(*own));
	struct site *site = own ? APPEND(sites->items, sites->count) : NULL;
	struct debug_symbol symbol;
	int result;

	if (!site)
		return error_no_memory(error);
	result = object_is_kernel(object) && target->is_live ?
			 symbols_load(target->symbols, error) :
			 0;
	if (result)
		return result;
	if (!object_place_at(target, object, point->address, outer_name(point), &site->place,
			     &symbol))
		return error_usage(
			error, -ENOENT,
			"the kernel's DWARF and its kallsyms do not both have " ANCHOR_SYMBOL
			", so there is no telling where its code is");
	*own = (struct site_point){ .code = *point, .object = object };
	copies_add(copies, own);
	site->point = own;
	site->is_at_point = true;
	site->symbol = site->place.symbol;
	site->name = point->function.addr ? point_function_name(point) : site->symbol;
	site->offset = symbol.offset;
	site->prototype = describe_parameters(target, point);
	site->no_prototype = site->irregular = "DWARF describes no function of C there";
	return 0;
}

bool site_is_function_start(const struct site *site)
{
	return site->point->code.is_entry && !point_is_inlined(&site->point->code);
}

/* ---- From addresses to lines ---- */

const char *target_lacks_lines(struct tapline_target *target, const char *module)
{
	struct object *object = &target->kernel;

	if (module && module[0]) {
		object = target_loaded_module(target, module);
		if (!object && target_module_file(target, module, &object, NULL))
			return "its module has gone";
	}
	if (object_debug_info(target, object))
		return NULL;
	return arena_format(&target->arena, "no DWARF was found for %s. %s",
			    object_title(target, object), object_debug_advice(target, object));
}

static struct source_frames keep_frames(struct tapline_target *target,
					const struct code_point *point)
{
	struct source_frame frames[SOURCE_FRAMES_MAX], *kept;
	size_t count = point_frames(point, frames);

	kept = arena_allocate(&target->arena, count, sizeof(*kept));
	if (!kept)
		return (struct source_frames){};
	return (struct source_frames){ memcpy(kept, frames, count * sizeof(*kept)), count };
}

/* Finds the load of a module that has @match, and makes @place relative to its symbol. */
static struct object *find_loaded(struct tapline_target *target, const struct symbol_match *match,
				  struct place *place)
{
	uint64_t start = place->offset - match->offset;
	const struct symbol_table *table;
	const struct symbol *symbol;
	struct object *object;

	if (match->is_gone || target_refresh(target, NULL))
		return NULL;
	object = target_loaded_module(target, match->module);
	if (!object || object_symbols(target, object, &table, NULL))
		return NULL;
	place->offset = match->offset;
	while ((symbol = symbol_find(table, match->name, place->ordinal)) &&
	       symbol->address != start)
		place->ordinal++;
	return symbol ? object : NULL;
}

struct source_frames target_frames_at(struct tapline_target *target, uint64_t address,
				      const struct symbol_match *match, unsigned int back)
{
	struct place place = { .symbol = match->name, .offset = address };
	struct object *object = match->module ? find_loaded(target, match, &place) :
						&target->kernel;
	struct code_point point;

	if (!object || !object_local_debug_info(target, object) ||
	    !object_debug_address(target, object, &place, &address) ||
	    !debug_info_point_at(object->debug_info, address - back, &point))
		return (struct source_frames){};
	return keep_frames(target, &point);
}

struct source_frames target_frames_of_site(struct tapline_target *target, const struct site *site)
{
	return keep_frames(target, &site->point->code);
}
