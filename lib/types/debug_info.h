/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A module's DWARF. A compilation unit becomes BTF only once something in it is asked for. */
#ifndef TAPLINE_TYPES_DEBUG_INFO_H
#define TAPLINE_TYPES_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "types/elf_file.h"

struct debug_info;

/* -ESTALE if the file is not of @build_id; -ENODATA if it has no DWARF. */
int debug_info_open(const char *path, const struct build_id *build_id, struct debug_info **info);
void debug_info_close(struct debug_info *info);
/* Whether @type came from it. */
bool debug_info_holds(const struct debug_info *info, struct type type);

struct debug_function {
	struct type type; /* as written in the source */
	bool is_irregular; /* the compiler says that it does not follow the calling convention */
	Dwarf_Die die;
	Dwarf_Addr entry;
};

/* The function whose code starts at the @ordinal'th symbol of that name. */
bool debug_info_function(struct debug_info *info, const char *symbol, uint32_t ordinal,
			 struct debug_function *function);
/*
 * Puts in @prototype, laid out from function->type, where each argument is as the function is
 * entered. Those that DWARF does not place there for certain are left as they were.
 */
void debug_function_locate(struct debug_function *function, enum arch arch,
			   struct prototype *prototype);

/* Is called with each type until it returns true. */
typedef bool (*type_fn)(struct type type, void *context);

/* Visits each unit's definition of @name, as the BTF kinds in @kinds would select it. */
bool debug_info_visit(struct debug_info *info, const char *name, uint32_t kinds, type_fn visit,
		      void *context);
/* Visits the enums that have @enumerator, or for NULL those of the units converted so far. */
void debug_info_visit_enums(struct debug_info *info, const char *enumerator, type_fn visit,
			    void *context);

#endif
