// SPDX-License-Identifier: LGPL-2.1-or-later
/* Variables by name at a point: parameters, locals, statics and globals. */
#include <limits.h>

#include "kernel/find/debug_files.h"
#include "kernel/find/points.h"
#include "util/cleanup.h"
#include "util/suggest.h"

#define NO_SYMBOL "it is at an address that has no symbol to find it by"

static void start_at_place(struct local *local, uint64_t address)
{
	local->placement = (struct placement){
		.pieces = { { .size = UINT32_MAX, .is_in_memory = true, .op_count = 1 } },
		.piece_count = 1,
		.ops = { { TAPLINE_OP_PLACE, .operand = address } },
		.op_count = 1,
	};
}

/* The symbol of a per-CPU variable leads to no CPU's copy, and its name can only mean this CPU's. */
static void note_static(struct local *local, bool is_per_cpu)
{
	struct placement *placement = &local->placement;

	local->is_static = placement->op_count == 1 && placement->pieces->is_in_memory;
	if (local->is_static && is_per_cpu) {
		placement->ops[placement->op_count++] =
			(struct tapline_op){ .code = TAPLINE_OP_THIS_CPU };
		placement->pieces->op_count++;
	}
}

static void refuse(struct local *local, const char *problem)
{
	local->placement.piece_count = local->placement.op_count = local->place_count = 0;
	local->placement.problem = problem;
}

static void resolve_addresses(struct tapline_target *target, struct object *object,
			      const char *name, struct local *local)
{
	for (size_t i = 0; i < local->placement.op_count; i++) {
		struct tapline_op *op = &local->placement.ops[i];
		struct debug_symbol symbol;

		if (op->code != TAPLINE_OP_PLACE)
			continue;
		if (local->place_count == LOCAL_PLACES_MAX ||
		    !object_place_at(target, object, op->operand, name,
				     &local->places[local->place_count], &symbol)) {
			refuse(local, NO_SYMBOL);
			return;
		}
		*op = (struct tapline_op){ TAPLINE_OP_PLACE, .index = local->place_count++ };
		note_static(local, symbol.is_per_cpu);
	}
}

static bool is_per_cpu_in_kernel(struct tapline_target *target, uint64_t address)
{
	const struct symbol *start, *end;
	const struct symbol_table *table;

	if (!target->is_live || object_symbols(target, &target->kernel, &table, NULL))
		return false;
	start = symbol_find(table, "__per_cpu_start", 0);
	end = symbol_find(table, "__per_cpu_end", 0);
	return start && end && address >= start->address && address < end->address;
}

static bool find_defined(const struct object *object, const char *name, uint64_t *address)
{
	return object->debug_info && !debug_info_has_symbol(object->debug_info, name, 1) &&
	       debug_info_symbol_address(object->debug_info, name, 0, address);
}

static void locate_external(struct tapline_target *target, struct object *object, const char *name,
			    struct local *local)
{
	struct variable variable = { .object = object };
	uint64_t address;

	if (!find_defined(object, name, &address) &&
	    target_find_variable(target, &(struct lookup){ .name = name }, object->name, &variable,
				 NULL)) {
		refuse(local, "it is declared, but no one symbol has that name");
	} else if (object_local_debug_info(target, variable.object) &&
		   find_defined(variable.object, name, &address)) {
		start_at_place(local, address);
		resolve_addresses(target, variable.object, name, local);
	} else if (object_is_kernel(variable.object)) {
		start_at_place(local, 0);
		local->places[local->place_count++] = variable.place;
		note_static(local, is_per_cpu_in_kernel(target, variable.place.offset));
	} else {
		refuse(local, "it is in another module, which has no DWARF; put @ before its name");
	}
}

bool site_has_local(const struct site *site, const char *name)
{
	struct debug_variable variable;

	/* A lack of memory shows when the variable is evaluated. */
	return point_find_variable(&site->point->code, name, &variable) != -ENOENT;
}

struct local *target_find_local(struct tapline_target *target, const struct site *site,
				const char *name)
{
	struct local *local = arena_allocate(&target->arena, 1, sizeof(*local));
	const struct site_point *point = site->point;
	struct debug_variable variable;
	int result = local ? point_find_variable(&point->code, name, &variable) : -ENOMEM;

	if (result == -ENOMEM)
		return NULL;
	if (result || point->is_opaque) {
		refuse(local, OPTIMISED_OUT);
		return local;
	}
	local->type = debug_variable_type(point->code.info, &variable);
	if (debug_variable_is_external(&variable)) {
		locate_external(target, point->object, name, local);
	} else {
		debug_variable_locate(&point->code, &variable, target->arch,
				      site->is_at_point ? FRAME_REGISTERS : FRAME_ARGUMENTS,
				      &local->placement);
		resolve_addresses(target, point->object, name, local);
	}
	return target->arena.is_exhausted ? NULL : local;
}

bool variable_is_readable(struct tapline_target *target, const struct code_point *point,
			  struct debug_variable *variable)
{
	struct placement placement;

	debug_variable_locate(point, variable, target->arch, FRAME_REGISTERS, &placement);
	return placement.piece_count && type_size(debug_variable_type(point->info, variable));
}

static bool is_readable_at(struct tapline_target *target, const struct code_point *point,
			   const char *name)
{
	struct debug_variable variable;

	return !point_find_variable(point, name, &variable) &&
	       variable_is_readable(target, point, &variable);
}

bool site_has_copies(const struct site *site)
{
	const struct copies *copies = site->point->copies;

	return copies && copies->count > 1;
}

bool target_copies_have_local(struct tapline_target *target, const struct site *site,
			      const char *name)
{
	struct copies *copies = site->point->copies;
	struct known_local *known;
	bool is_readable;

	if (!site_has_copies(site))
		return false;
	for (known = copies->known; known; known = known->next)
		if (!strcmp(known->name, name))
			return known->is_readable;
	is_readable = copies->has_function;
	for (const struct site_point *copy = copies->first; copy && !is_readable; copy = copy->next)
		is_readable = !copy->is_opaque && is_readable_at(target, &copy->code, name);
	known = arena_allocate(&target->arena, 1, sizeof(*known));
	if (known) {
		*known = (struct known_local){ copies->known, arena_copy(&target->arena, name),
					       is_readable };
		copies->known = known;
	}
	return is_readable;
}

void target_explain_local(struct tapline_target *target, const struct site *site, const char *name,
			  struct tapline_error **error)
{
	const struct code_point *own = &site->point->code;
	struct line_query query = { .last = UINT_MAX, .within = own };
	AUTO(line_matches_release) struct line_matches matches = {};
	unsigned int before = 0, after = 0;

	if (!error || !own->file)
		return;
	query.file = source_path(own->info, own->unit, own->file);
	if (debug_info_find_lines(own->info, &query, &matches))
		return;
	for (size_t i = 0; !after && i < matches.points.count; i++) {
		const struct code_point *point = &matches.points.items[i];

		if (point->line != own->line && is_readable_at(target, point, name))
			*(point->line < own->line ? &before : &after) = point->line;
	}
	if (before && after)
		error_add_line(error, "The nearest lines of %s that have it are %u and %u.",
			       source_base_name(own->file), before, after);
	else if (before || after)
		error_add_line(error, "The nearest line of %s that has it is %u.",
			       source_base_name(own->file), before ?: after);
	else
		error_add_line(error, "No line of %s has it.", site->name);
}

void site_suggest_local(const struct site *site, struct suggestion *suggestion)
{
	struct debug_variables variables;

	point_list_variables(&site->point->code, &variables);
	for (size_t i = 0; i < variables.count; i++)
		suggest_offer(suggestion, variables.items[i].name);
	free(variables.items);
}

const char *target_list_locals(struct tapline_target *target, const struct site *site)
{
	struct debug_variables variables;
	const char *list = "";

	point_list_variables(&site->point->code, &variables);
	for (size_t i = 0; i < variables.count; i++)
		if (variable_is_readable(target, &site->point->code, &variables.items[i]))
			list = arena_format(&target->arena, "%s%s%s", list, *list ? ", " : "",
					    variables.items[i].name);
	free(variables.items);
	return list;
}
