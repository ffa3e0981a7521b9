// SPDX-License-Identifier: LGPL-2.1-or-later
/* From lines of a file to the places where their statements start. */
#include <limits.h>

#include "kernel/types/code_point.h"
#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"

/* A function that the file defines. */
struct definition {
	unsigned int line;
	unsigned int latest; /* of its lines, the last one that the table has started */
};

struct definitions {
	struct definition *items; /* the first stands for whatever precedes them all */
	size_t count;
};

struct line_search {
	struct debug_info *info;
	const struct line_query *query;
	struct line_matches *matches;
};

static int list_definitions(struct debug_unit *unit, const char *file, struct definitions *list)
{
	Dwarf_Die die;

	if (!APPEND(list->items, list->count))
		return -ENOMEM;
	for_each_child(&die, &unit->die)
	{
		struct definition *slot;
		const char *own;

		if (dwarf_tag(&die) != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		own = die_file(&die, DW_AT_decl_file);
		if (!own || !source_path_matches(unit, own, file))
			continue;
		slot = APPEND(list->items, list->count);
		if (!slot)
			return -ENOMEM;
		slot->line = die_unsigned(&die, DW_AT_decl_line);
	}
	return 0;
}

static struct definition *definition_of(const struct definitions *list, unsigned int line)
{
	struct definition *found = list->items;

	for (size_t i = 1; i < list->count; i++)
		if (list->items[i].line <= line && list->items[i].line > found->line)
			found = &list->items[i];
	return found;
}

unsigned int point_next_function_line(const struct code_point *point)
{
	struct definitions list = {};
	unsigned int next = UINT_MAX;

	if (!list_definitions(point->unit, source_path(point->info, point->unit, point->file), &list))
		for (size_t i = 0; i < list.count; i++)
			if (list.items[i].line > point->line && list.items[i].line < next)
				next = list.items[i].line;
	free(list.items);
	return next;
}

static int note_path(struct line_search *search, struct debug_unit *unit, const char *file)
{
	struct line_matches *matches = search->matches;
	const char *path = source_path(search->info, unit, file), **slot;

	for (size_t i = 0; i < matches->path_count; i++)
		if (!strcmp(matches->paths[i], path))
			return 0;
	slot = APPEND(matches->paths, matches->path_count);
	if (!slot)
		return -ENOMEM;
	*slot = path;
	return 0;
}

static bool is_c(struct debug_unit *unit)
{
	int language = dwarf_srclang(&unit->die);

	return language != DW_LANG_Mips_Assembler && language != DW_LANG_Rust;
}

static bool find_scopes(const struct line_query *query, const struct definition *definition,
			struct code_point *point)
{
	if (!is_c(point->unit))
		return true;
	if (!point_find_outer(point) ||
	    (query->within && query->within->outer.addr != point->outer.addr) ||
	    !point_find_function(point))
		return false;
	if (query->within && query->within->function.addr != point->function.addr)
		return false;
	/* If the line's own function is not described here, an earlier one has been found. */
	return die_unsigned(&point->function, DW_AT_decl_line) >= definition->line;
}

static int add_statement(struct line_search *search, struct definitions *list,
			 struct code_point *point)
{
	struct definition *definition = definition_of(list, point->line);
	struct line_matches *matches = search->matches;
	const struct line_query *query = search->query;
	struct code_point *slot;

	point->is_resumed = definition->latest == point->line;
	definition->latest = point->line;
	if (point->line < query->first || point->line > query->last) {
		bool is_before = point->line < query->first;
		unsigned int *nearest = is_before ? &matches->before : &matches->after;

		if ((!*nearest || (is_before ? point->line > *nearest : point->line < *nearest)) &&
		    find_scopes(query, definition, point))
			*nearest = point->line;
		return 0;
	}
	if (!find_scopes(query, definition, point))
		return 0;
	slot = APPEND(matches->points.items, matches->points.count);
	if (!slot)
		return -ENOMEM;
	*slot = *point;
	return 0;
}

/* Moves @point on to @row, and says whether a statement starts there. */
static bool read_row(Dwarf_Line *row, struct code_point *point, unsigned int *next_view)
{
	bool is_statement = false, is_end = false;
	Dwarf_Addr address = 0;
	int line = 0, column = 0;

	dwarf_lineaddr(row, &address);
	dwarf_lineendsequence(row, &is_end);
	point->view = address == point->address ? *next_view : 0;
	point->address = address;
	*next_view = is_end ? 0 : point->view + 1;
	dwarf_linebeginstatement(row, &is_statement);
	dwarf_lineno(row, &line);
	dwarf_linecol(row, &column);
	point->file = dwarf_linesrc(row, NULL, NULL);
	point->line = line;
	point->column = column;
	return is_statement && !is_end && line > 0 && point->file;
}

static int search_unit(struct debug_unit *unit, void *context)
{
	struct line_search *search = context;
	struct code_point point = { .info = search->info, .unit = unit };
	const char *wanted = NULL, *other = NULL;
	struct definitions list = {};
	unsigned int next_view = 0;
	Dwarf_Lines *rows;
	size_t count;
	int err = 0;

	if (dwarf_getsrclines(&unit->die, &rows, &count))
		return 0;
	for (size_t i = 0; !err && i < count; i++) {
		if (!read_row(dwarf_onesrcline(rows, i), &point, &next_view) || point.file == other)
			continue;
		if (point.file != wanted) {
			if (!source_path_matches(unit, point.file, search->query->file)) {
				other = point.file;
				continue;
			}
			wanted = point.file;
			err = note_path(search, unit, wanted);
		}
		if (!err && !list.count)
			err = list_definitions(unit, search->query->file, &list);
		err = err ?: add_statement(search, &list, &point);
	}
	free(list.items);
	return err;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * gcc marks where each statement begins, so the leftmost comes first, as the first clause of a
 * "for" does. clang marks instructions, whose columns say nothing of their order.
 */
static int compare_points(const void *left, const void *right)
{
	const struct code_point *a = left, *b = right;
	int order = COMPARE(a->line, b->line) ?: COMPARE(a->function.addr, b->function.addr);

	if (!order && a->function.addr && !debug_unit_clang_version(a->unit))
		order = COMPARE(a->column, b->column);
	return order				       ?:
		       COMPARE(a->is_cold, b->is_cold) ?:
		       COMPARE(a->address, b->address) ?:
							 COMPARE(a->view, b->view);
}

/* Assembly has no functions to go by, and each use of a macro's line is a copy of its own. */
static bool are_of_one_copy(const struct code_point *a, const struct code_point *b)
{
	return a->line == b->line && a->function.addr == b->function.addr &&
	       (a->function.addr || a->address == b->address);
}

static void keep_first_starts(struct code_points *points, bool takes_every_start)
{
	size_t kept = 0, first = 0;

	for (size_t i = 0; i < points->count; i++) {
		const struct code_point *point = &points->items[i];
		bool is_wanted = true;

		if (!kept || !are_of_one_copy(&points->items[first], point)) {
			first = kept;
		} else if (takes_every_start) {
			for (size_t n = first; n < kept; n++)
				is_wanted &= points->items[n].address != point->address;
		} else {
			is_wanted = false;
			points->items[first].other_starts +=
				!point->is_resumed && point->column == points->items[first].column &&
				point->address != points->items[first].address;
		}
		if (is_wanted)
			points->items[kept++] = *point;
	}
	points->count = kept;
}

int debug_info_find_lines(struct debug_info *info, const struct line_query *query,
			  struct line_matches *matches)
{
	struct line_search search = { info, query, matches };
	struct code_points *points = &matches->points;
	int err;

	*matches = (struct line_matches){};
	err = query->within ? search_unit(query->within->unit, &search) :
			      visit_units_with_file(info, source_base_name(query->file),
						    search_unit, &search);
	if (err || info->strings.is_exhausted)
		return -ENOMEM;
	if (points->count)
		qsort(points->items, points->count, sizeof(*points->items), compare_points);
	keep_first_starts(points, query->takes_every_start);
	return 0;
}

void line_matches_release(struct line_matches *matches)
{
	free(matches->points.items);
	free(matches->paths);
	*matches = (struct line_matches){};
}
