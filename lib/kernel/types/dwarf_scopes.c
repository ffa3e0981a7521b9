// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which function, and which inlined copy within it, a point belongs to. */
#include <fnmatch.h>

#include "kernel/types/code_point.h"
#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"

static bool is_scope(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_inlined_subroutine ||
	       dwarf_tag(die) == DW_TAG_lexical_block;
}

enum reach scope_reach(Dwarf_Die *scope, Dwarf_Addr address)
{
	enum reach reach = REACH_NONE;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;) {
		if (start <= address && address < end)
			return REACH_INSIDE;
		if (address == end)
			reach = REACH_EDGE;
	}
	return reach;
}

const char *point_function_name(const struct code_point *point)
{
	Dwarf_Die function = point->function;

	return function.addr ? die_name(&function) : "";
}

Dwarf_Addr point_outer_entry(const struct code_point *point)
{
	Dwarf_Die outer = point->outer;
	Dwarf_Addr base, start, end;

	return outer.addr && dwarf_ranges(&outer, 0, &base, &start, &end) > 0 ? start : 0;
}

struct type point_function_type(const struct code_point *point)
{
	struct debug_function function = { .die = point->function };

	if (!function.die.addr)
		return (struct type){};
	/* With LTO, a function is inlined into other units than its own. */
	function.die = die_origin(&function.die);
	function.unit = debug_unit_of(point->info, &function.die);
	return function.unit ? debug_function_type(&function) : (struct type){};
}

bool point_find_outer(struct code_point *point)
{
	struct debug_unit *unit = point->unit;
	Dwarf_Addr base, start, end;

	/* Callers go through addresses in order, so the last answer is the likeliest. */
	if (!point->outer.addr || scope_reach(&point->outer, point->address) != REACH_INSIDE) {
		size_t i = 0;

		point->outer = (Dwarf_Die){};
		if (!debug_unit_list_instances(unit))
			return false;
		while (i < unit->instance_count &&
		       scope_reach(&unit->instances[i].die, point->address) != REACH_INSIDE)
			i++;
		if (i == unit->instance_count)
			return false;
		point->outer = unit->instances[i].die;
	}
	point->is_cold = dwarf_ranges(&point->outer, 0, &base, &start, &end) > 0 &&
			 (point->address < start || point->address >= end);
	return true;
}

static Dwarf_Die innermost_function(const struct code_point *point)
{
	Dwarf_Die function = point->outer, scope = point->outer, child;

	for (unsigned int depth = 0; depth < SCOPE_DEPTH_MAX; depth++) {
		bool is_found = false;

		for_each_child(&child, &scope)
		{
			is_found = is_scope(&child) &&
				   scope_reach(&child, point->address) == REACH_INSIDE;
			if (is_found)
				break;
		}
		if (!is_found)
			break;
		scope = child;
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			function = scope;
	}
	return function;
}

/* Only gcc says where an inlined copy is entered. clang leaves its first instruction to go by. */
static Dwarf_Addr entry_of(Dwarf_Die *copy, unsigned int *view)
{
	Dwarf_Addr base, start, end;

	*view = die_unsigned(copy, DW_AT_GNU_entry_view);
	if (!dwarf_entrypc(copy, &start) || dwarf_ranges(copy, 0, &base, &start, &end) > 0)
		return start;
	return 0;
}

/*
 * gcc marks a statement even if it takes no instruction, so the instruction there may be another
 * function's. Of those that reach the address, the statement's is the last one that the file
 * defines before its line.
 */
struct owner {
	Dwarf_Die die;
	unsigned int line;
	unsigned int rank; /* among copies of one function that meet at the address */
};

static void consider_owner(const struct code_point *point, Dwarf_Die *function, enum reach reach,
			   struct owner *best)
{
	struct owner owner = { *function, die_unsigned(function, DW_AT_decl_line), reach };
	const char *file = die_file(function, DW_AT_decl_file);
	unsigned int view;

	if (!file || owner.line > point->line || owner.line < best->line ||
	    strcmp(source_base_name(file), source_base_name(point->file)) != 0)
		return;
	if (function->addr != point->outer.addr && entry_of(function, &view) == point->address) {
		if (view > point->view)
			return;
		owner.rank = REACH_INSIDE + 1 + view;
	}
	if (owner.line > best->line || owner.rank >= best->rank)
		*best = owner;
}

static void seek_owner(const struct code_point *point, Dwarf_Die *scope, unsigned int depth,
		       struct owner *best)
{
	Dwarf_Die child;

	for_each_child(&child, scope)
	{
		enum reach reach = is_scope(&child) ? scope_reach(&child, point->address) :
						      REACH_NONE;

		if (reach == REACH_NONE || depth == SCOPE_DEPTH_MAX)
			continue;
		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
			consider_owner(point, &child, reach, best);
		seek_owner(point, &child, depth + 1, best);
	}
}

bool point_find_function(struct code_point *point)
{
	struct owner best = {};

	if (debug_unit_clang_version(point->unit)) {
		point->function = innermost_function(point);
		return true;
	}
	consider_owner(point, &point->outer, REACH_INSIDE, &best);
	seek_owner(point, &point->outer, 0, &best);
	point->function = best.die;
	return best.die.addr;
}

bool debug_info_point_at(struct debug_info *info, uint64_t address, struct code_point *point)
{
	struct debug_unit *unit = debug_unit_at(info, address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int line;

	if (!row || dwarf_lineno(row, &line))
		return false;
	*point = (struct code_point){ .info = info,
				      .unit = unit,
				      .address = address,
				      .file = dwarf_linesrc(row, NULL, NULL),
				      .line = line };
	if (point_find_outer(point))
		point->function = innermost_function(point);
	return true;
}

static void become_entry(struct code_point *point, Dwarf_Die *function)
{
	point->function = *function;
	point->file = die_file(function, DW_AT_decl_file);
	point->line = die_unsigned(function, DW_AT_decl_line);
	point->column = die_unsigned(function, DW_AT_decl_column);
	point->is_entry = true;
}

struct code_point debug_function_entry(struct debug_info *info,
				       const struct debug_function *function)
{
	struct code_point point = { info, function->unit, function->die,
				    .address = function->entry };

	become_entry(&point, &point.outer);
	return point;
}

struct inlined_search {
	const char *name;
	bool is_glob;
	struct code_point point; /* its outer function is the one being searched */
	struct code_points *points;
};

/* gcc may split a function in two, and inline the second half back. That is no call of its own. */
static bool is_second_half(Dwarf_Die *copy, Dwarf_Die *caller)
{
	unsigned int line = die_unsigned(copy, DW_AT_call_line);

	return die_origin(copy).addr == die_origin(caller).addr &&
	       (!line || line == die_unsigned(copy, DW_AT_decl_line));
}

static int add_if_wanted(struct inlined_search *search, Dwarf_Die *copy, Dwarf_Die *caller)
{
	const char *name = die_name(copy);
	struct code_point *point;

	if ((search->is_glob ? fnmatch(search->name, name, 0) : strcmp(search->name, name)) != 0 ||
	    is_second_half(copy, caller))
		return 0;
	point = APPEND(search->points->items, search->points->count);
	if (!point)
		return -ENOMEM;
	*point = search->point;
	point->address = entry_of(copy, &point->view);
	become_entry(point, copy);
	return 0;
}

static int seek_inlined(struct inlined_search *search, Dwarf_Die *scope, Dwarf_Die *caller,
			unsigned int depth)
{
	Dwarf_Die child;

	for_each_child(&child, scope)
	{
		bool is_copy = dwarf_tag(&child) == DW_TAG_inlined_subroutine;

		if (!is_scope(&child) || depth == SCOPE_DEPTH_MAX)
			continue;
		if ((is_copy && add_if_wanted(search, &child, caller)) ||
		    seek_inlined(search, &child, is_copy ? &child : caller, depth + 1))
			return -ENOMEM;
	}
	return 0;
}

int debug_info_find_inlined(struct debug_info *info, const char *name, struct code_points *points)
{
	struct inlined_search search = { name, strpbrk(name, "*?["), { .info = info }, points };

	for (size_t i = 0; i < info->unit_count; i++) {
		struct debug_unit *unit = search.point.unit = &info->units[i];
		size_t first = points->count;

		if (!debug_unit_list_instances(unit))
			return -ENOMEM;
		for (size_t n = 0; n < unit->instance_count; n++) {
			Dwarf_Die *outer = &unit->instances[n].die;

			search.point.outer = *outer;
			if (seek_inlined(&search, outer, outer, 0))
				return -ENOMEM;
		}
		if (points->count > first && add_repeated_entries(points, first))
			return -ENOMEM;
	}
	return 0;
}

/* An entry's descendants follow it, up to its next sibling. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *descendant)
{
	Dwarf_Die child, holder = {};

	for_each_child(&child, scope)
	{
		if (child.addr > descendant->addr)
			break;
		holder = child;
	}
	*scope = holder;
	return holder.addr;
}

static void place_frame(const struct code_point *point, const char *file, unsigned int line,
			struct source_frame *frame)
{
	const char *own = die_name(&point->unit->die);
	size_t directory = source_base_name(own) - own;

	frame->file = file ? source_path(point->info, point->unit, file) : "";
	/* A module that is built outside the kernel's tree has the whole path of its directory. */
	if (*own == '/' && !strncmp(frame->file, own, directory))
		frame->file += directory;
	frame->line = line;
}

size_t point_frames(const struct code_point *point, struct source_frame frames[SOURCE_FRAMES_MAX])
{
	Dwarf_Die scope = point->outer;
	size_t last = 0;

	frames[0].function = scope.addr ? die_name(&scope) : "";
	while (scope.addr != point->function.addr && step_towards(&scope, &point->function)) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		place_frame(point, die_file(&scope, DW_AT_call_file),
			    die_unsigned(&scope, DW_AT_call_line), &frames[last]);
		if (++last == SOURCE_FRAMES_MAX)
			return last;
		frames[last].function = die_name(&scope);
	}
	place_frame(point, point->file, point->line, &frames[last]);
	return last + 1;
}
