/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The variables that can be named at a point, and where each of them is there. */
#ifndef TAPLINE_KERNEL_TYPES_DWARF_VARIABLES_H
#define TAPLINE_KERNEL_TYPES_DWARF_VARIABLES_H

#include "kernel/types/code_point.h"
#include "kernel/types/placement.h"

struct debug_variable {
	Dwarf_Die die;
	const char *name;
	unsigned int line;
	enum reach reach; /* of its block; REACH_NONE also before its declaration */
	bool is_ambiguous; /* another of that name may be the one in scope */
};

/* The caller frees @items. */
struct debug_variables {
	struct debug_variable *items;
	size_t count;
};

/* The parameters and locals of the point's function, each name once. */
int point_list_variables(const struct code_point *point, struct debug_variables *variables);
/* One of those or, at a line, one that the function's unit defines or declares. Or -ENOENT. */
int point_find_variable(const struct code_point *point, const char *name,
			struct debug_variable *variable);
/* It is only declared here, so its symbol has to be found. */
bool debug_variable_is_external(struct debug_variable *variable);
/* Void if unknown. */
struct type debug_variable_type(struct debug_info *info, struct debug_variable *variable);
/* The type of the global or static variable at one of DWARF's addresses. It reads every unit. */
struct type debug_info_type_at(struct debug_info *info, uint64_t address);

/* What a hit can read. */
enum frame_kind {
	FRAME_REGISTERS,
	FRAME_ARGUMENTS, /* only the words of the calling convention, as they were on entry */
};

void debug_variable_locate(const struct code_point *point, struct debug_variable *variable,
			   enum arch arch, enum frame_kind frame, struct placement *placement);

/* ---- dwarf_expression.c ---- */

struct expression_context {
	const struct code_point *point;
	enum arch arch;
	enum frame_kind frame;
	Dwarf_Attribute *attribute; /* that the expression came from */
	uint64_t size; /* of the variable, in bytes */
};

void translate_location(const struct expression_context *context, const Dwarf_Op *ops, size_t count,
			struct placement *placement);
/* For DW_AT_const_value. */
void translate_constant(const struct expression_context *context, struct placement *placement);
/* The expression of @die's attribute that holds at the point. False if there is none. */
bool point_select_location(const struct code_point *point, enum arch arch, Dwarf_Die *die,
			   Dwarf_Attribute *attribute, Dwarf_Op **ops, size_t *count);

#endif
