/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a struct debug_info, for the files of this folder. */
#ifndef TAPLINE_KERNEL_TYPES_DEBUG_UNIT_H
#define TAPLINE_KERNEL_TYPES_DEBUG_UNIT_H

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "kernel/types/debug_info.h"
#include "kernel/types/dwarf_index.h"
#include "kernel/types/dwarf_types.h"
#include "kernel/types/module_file.h"

/* A landing pad and the room for ftrace take no more bytes than this. */
#define PREAMBLE_MAX 16

/* A function that has code of its own. */
struct instance {
	Dwarf_Die die;
	Dwarf_Addr entry;
};

struct debug_unit {
	Dwarf_Die die;
	struct instance *instances; /* none until needed */
	size_t instance_count;
	struct unit_types *types; /* NULL until needed */
	bool is_tried;
};

/* A run of one unit's code. */
struct extent {
	Dwarf_Addr start;
	Dwarf_Addr end;
	struct debug_unit *unit;
};

struct placed_symbol {
	Dwarf_Addr address;
	const struct symbol *symbol;
};

struct debug_info {
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf *dwarf;
	Dwarf_Addr bias;
	struct dwarf_index index;
	struct debug_unit *units;
	size_t unit_count;
	struct extent *extents; /* by address */
	size_t extent_count;
	bool is_module;
	struct symbol_table symbols; /* this file's, whose numbers a stripped copy does not share */
	struct placed_symbol *by_address; /* NULL until needed */
	size_t placed_count;
	struct arena strings;
};

/* Each of these two gives NULL if there is none. */
struct debug_unit *debug_unit_at(const struct debug_info *info, Dwarf_Addr address);
struct debug_unit *debug_unit_of(const struct debug_info *info, const Dwarf_Die *die);
/* Fills in its instances. False for lack of memory. */
bool debug_unit_list_instances(struct debug_unit *unit);
/* NULL if they cannot be converted. */
struct unit_types *debug_unit_types(struct debug_unit *unit);
/* The major one; 0 for another compiler. */
unsigned int debug_unit_clang_version(struct debug_unit *unit);
bool debug_symbol_address(const struct debug_info *info, const struct symbol *symbol,
			  Dwarf_Addr *address);
/* As libdw has it: inflated and relocated. Its data is NULL if there is no such section. */
struct bytes debug_section(const struct debug_info *info, const char *name);
/* Whether a list of locations that starts @skipped bytes into a function holds at its entry. */
bool starts_at_entry(enum arch arch, bool is_from_clang, Dwarf_Addr skipped);
/* The argument word that is passed in DWARF's register @number, or -1. */
int argument_word_of_register(enum arch arch, uint64_t number);

#endif
