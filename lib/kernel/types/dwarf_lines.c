// SPDX-License-Identifier: LGPL-2.1-or-later
/* From lines of a file to the places where their statements start. */
#include <limits.h>

#include "kernel/types/code_point.h"
#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"
#include "util/order.h"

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

	if (!list_definitions(point->unit, source_path(point->info, point->unit, point->file),
			      &list))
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
	/* gcc marks an inlined call with the place of the function's name, which is no statement. */
	if (point_is_inlined(point) && !debug_unit_clang_version(point->unit) &&
	    point->line == die_unsigned(&point->function, DW_AT_decl_line) &&
	    point->column == die_unsigned(&point->function, DW_AT_decl_column))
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

/*
 * gcc marks where each statement begins, so the leftmost comes first, as the first clause of a
 * "for" does. clang marks instructions, whose columns say nothing of their order.
 */
static int compare_points(const void *left, const void *right)
{
	const struct code_point *a = left, *b = right;
	int order = ORDER(a->line, b->line) ?: ORDER(a->function.addr, b->function.addr);

	if (!order && a->function.addr && !debug_unit_clang_version(a->unit))
		order = ORDER(a->column, b->column);
	return order				     ?:
		       ORDER(a->is_cold, b->is_cold) ?:
		       ORDER(a->address, b->address) ?:
						       ORDER(a->view, b->view);
}

/* Assembly has no functions to go by, and each use of a macro's line is a copy of its own. */
static bool are_of_one_copy(const struct code_point *a, const struct code_point *b)
{
	return a->line == b->line && a->function.addr == b->function.addr &&
	       (a->function.addr || a->address == b->address);
}

/* How many statements start at the address and the column of the first of @points. */
static size_t count_marks(const struct code_point *points, size_t count)
{
	size_t marks = 1;

	while (marks < count && points[marks].address == points->address &&
	       points[marks].column == points->column)
		marks++;
	return marks;
}

/*
 * A later start in the same column is either a copy of the statement, as when gcc gives each branch
 * its own, or more of a macro. A copy follows another line, and has as many marks as the first. With
 * only one of those signs it is in doubt, and so it always is under clang.
 */
static size_t keep_copies(struct code_point *kept, const struct code_point *points, size_t count)
{
	const struct code_point first = *points;
	size_t first_marks = count_marks(points, count), kept_count = 1;
	bool is_from_clang = debug_unit_clang_version(first.unit);

	*kept = first;
	for (size_t i = first_marks, marks; i < count; i += marks) {
		const struct code_point *point = &points[i];

		marks = count_marks(point, count - i);
		if (point->column != first.column || (is_from_clang && point->is_resumed))
			continue;
		if (!is_from_clang && !point->is_resumed && marks == first_marks)
			kept[kept_count++] = *point;
		else if (!point->is_resumed || (marks == 1 && first_marks == 1))
			kept->may_have_copy = true;
	}
	return kept_count;
}

static size_t keep_addresses(struct code_point *kept, const struct code_point *points, size_t count)
{
	size_t kept_count = 0;

	for (size_t i = 0; i < count; i++) {
		size_t same = 0;

		while (same < kept_count && kept[same].address != points[i].address)
			same++;
		if (same == kept_count)
			kept[kept_count++] = points[i];
	}
	return kept_count;
}

static void choose_starts(struct code_points *points, bool takes_every_start)
{
	struct code_point *items = points->items;
	size_t kept = 0;

	for (size_t first = 0, end = 0; first < points->count; first = end) {
		while (end < points->count && are_of_one_copy(&items[first], &items[end]))
			end++;
		kept += (takes_every_start ? keep_addresses :
					     keep_copies)(items + kept, items + first, end - first);
	}
	points->count = kept;
}

/* mm/mmap.c means just that, though arch/x86/mm/mmap.c ends with it. */
static bool needs_anchor(const struct line_matches *matches, const char *typed)
{
	for (size_t i = 0; matches->path_count > 1 && i < matches->path_count; i++)
		if (*typed != '/' && !strcmp(matches->paths[i], typed))
			return true;
	return false;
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
	if (needs_anchor(matches, query->file)) {
		struct line_query anchored = *query;

		anchored.file = arena_format(&info->strings, "./%s", query->file);
		line_matches_release(matches);
		return debug_info_find_lines(info, &anchored, matches);
	}
	if (points->count)
		qsort(points->items, points->count, sizeof(*points->items), compare_points);
	choose_starts(points, query->takes_every_start);
	return 0;
}

void line_matches_release(struct line_matches *matches)
{
	free(matches->points.items);
	free(matches->paths);
	*matches = (struct line_matches){};
}

/* ---- Inlined calls that have been copied ---- */

/* The entry among @entries whose function has its name at the point's line and column; or NULL. */
static const struct code_point *entry_marked_by(const struct code_point *point,
						const struct code_point *entries, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i].line == point->line && entries[i].column == point->column &&
		    entries[i].file && !strcmp(entries[i].file, point->file) &&
		    (!point->function.addr || point->function.addr == entries[i].function.addr))
			return &entries[i];
	return NULL;
}

/* If a macro defines the function, its statements look like entries. The first shares the address. */
static bool is_marked_twice(Dwarf_Lines *rows, size_t count, size_t index,
			    const struct code_point *point)
{
	struct code_point next = *point;
	unsigned int view = 0;

	return index + 1 < count && read_row(dwarf_onesrcline(rows, index + 1), &next, &view) &&
	       next.line == point->line && next.column == point->column && next.file == point->file;
}

static void drop_entries_of(struct code_points *points, size_t first,
			    const struct code_point *model)
{
	size_t kept = first;

	for (size_t i = first; i < points->count; i++)
		if (points->items[i].line != model->line ||
		    points->items[i].column != model->column)
			points->items[kept++] = points->items[i];
	points->count = kept;
}

int add_repeated_entries(struct code_points *points, size_t first)
{
	struct code_point point = { .info = points->items[first].info,
				    .unit = points->items[first].unit };
	size_t row_count, end = points->count;
	struct code_points doubtful = {};
	unsigned int next_view = 0;
	Dwarf_Lines *rows;
	int err = 0;

	if (debug_unit_clang_version(point.unit) ||
	    dwarf_getsrclines(&point.unit->die, &rows, &row_count))
		return 0;
	for (size_t i = 0; !err && i < row_count; i++) {
		const struct code_point *entry;
		struct code_points *list;
		struct code_point *slot;

		point.function = (Dwarf_Die){};
		if (!read_row(dwarf_onesrcline(rows, i), &point, &next_view) ||
		    !entry_marked_by(&point, points->items + first, end - first) ||
		    !point_find_outer(&point) || !point_find_function(&point))
			continue;
		entry = entry_marked_by(&point, points->items + first, end - first);
		list = is_marked_twice(rows, row_count, i, &point) ? &doubtful : points;
		if (!entry || (list == points && entry->address == point.address))
			continue;
		point.is_entry = true;
		slot = APPEND(list->items, list->count);
		if (slot)
			*slot = point;
		else
			err = -ENOMEM;
	}
	for (size_t i = 0; i < doubtful.count; i++)
		drop_entries_of(points, end, &doubtful.items[i]);
	free(doubtful.items);
	return err;
}
