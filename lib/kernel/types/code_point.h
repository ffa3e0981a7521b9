/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Points in the source, and the instructions that they came to.
 *
 * In optimised code, several statements can start at one address, since some take no instruction.
 * gcc numbers them, as the "views" of that address, and says where each variable is in each view.
 */
#ifndef TAPLINE_KERNEL_TYPES_CODE_POINT_H
#define TAPLINE_KERNEL_TYPES_CODE_POINT_H

#include "kernel/symbols/source_frame.h"
#include "kernel/types/debug_info.h"

struct code_point {
	struct debug_info *info;
	struct debug_unit *unit;
	Dwarf_Die outer; /* the function whose code has it. Its .addr is NULL in assembly. */
	Dwarf_Die function; /* that, or the inlined copy within it that the point belongs to */
	Dwarf_Addr address;
	unsigned int view;
	const char *file; /* as its unit spells it; NULL if unknown */
	unsigned int line;
	unsigned int column;
	bool is_entry; /* of @function, where only the parameters count */
	bool is_cold; /* in a part of @outer that was moved away */
	bool is_resumed; /* no other line of its function has begun since this one last did */
	bool may_have_copy; /* more of its line, in @function, may or may not be a copy of it */
};

/* The caller frees @items. */
struct code_points {
	struct code_point *items;
	size_t count;
};

/* "" in assembly. */
const char *point_function_name(const struct code_point *point);
/* The address at which @outer is entered; 0 in assembly. */
Dwarf_Addr point_outer_entry(const struct code_point *point);
/* As written in the source; void if unknown. */
struct type point_function_type(const struct code_point *point);

static inline bool point_is_inlined(const struct code_point *point)
{
	return point->function.addr != point->outer.addr;
}

/* ---- source_files.c ---- */

/* @file of @unit, from the top of its build if it lies below that. It lasts as long as @info. */
const char *source_path(struct debug_info *info, struct debug_unit *unit, const char *file);
/* Whether @typed is all of that file's path, or its last parts. "./" is the build's top. */
bool source_path_matches(struct debug_unit *unit, const char *file, const char *typed);
const char *source_base_name(const char *path);
/* The file that DW_AT_decl_file or DW_AT_call_file names; NULL if there is none. */
const char *die_file(Dwarf_Die *die, unsigned int attribute);
/* A number such as DW_AT_decl_line, from its origin if need be; else 0. */
unsigned int die_unsigned(Dwarf_Die *die, unsigned int attribute);

typedef int (*unit_fn)(struct debug_unit *unit, void *context);

/* Visits at least the units that have code from a file called @base_name, until one gives not 0. */
int visit_units_with_file(struct debug_info *info, const char *base_name, unit_fn visit,
			  void *context);

/* ---- dwarf_lines.c ---- */

struct line_query {
	const char *file; /* as typed */
	unsigned int first;
	unsigned int last;
	bool takes_every_start; /* and not just that of each copy of its first statement */
	const struct code_point *within; /* only that copy of that function; or NULL */
};

struct line_matches {
	struct code_points points; /* by line */
	const char **paths; /* of each file of that name that has code */
	size_t path_count;
	unsigned int before; /* the nearest lines that have code; or 0 */
	unsigned int after;
};

/* Release @matches even after a failure, which can only be a lack of memory. */
int debug_info_find_lines(struct debug_info *info, const struct line_query *query,
			  struct line_matches *matches);
void line_matches_release(struct line_matches *matches);
/*
 * gcc may copy an inlined call, as it may any statement, yet it describes only one entry. This
 * appends the others, from the line table, for the entries from @first on. Those are of one unit.
 */
int add_repeated_entries(struct code_points *points, size_t first);
/* Where the next function of that file is defined, as far as the point's unit knows. */
unsigned int point_next_function_line(const struct code_point *point);

/* ---- dwarf_scopes.c ---- */

enum reach {
	REACH_NONE,
	REACH_EDGE, /* its code ends just there, but a statement that takes no instruction may follow */
	REACH_INSIDE,
};

enum reach scope_reach(Dwarf_Die *scope, Dwarf_Addr address);
/* Sets @outer and @is_cold from the unit and address. False if no function has that address. */
bool point_find_outer(struct code_point *point);
/* Sets @function from those, the view, the file and the line. False if it has left no trace. */
bool point_find_function(struct code_point *point);
/* The point of the instruction at @address. */
bool debug_info_point_at(struct debug_info *info, uint64_t address, struct code_point *point);
struct code_point debug_function_entry(struct debug_info *info,
				       const struct debug_function *function);
/*
 * Appends the entry of each inlined copy of the functions that match @name, a name or a glob. A copy
 * of which no code is left has the address 0.
 */
int debug_info_find_inlined(struct debug_info *info, const char *name, struct code_points *points);

/* In the order of a struct source_frames. Returns how many there are. */
size_t point_frames(const struct code_point *point, struct source_frame frames[SOURCE_FRAMES_MAX]);

#endif
