/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The DWARF of a module or the kernel. A compilation unit becomes BTF only once something in it is asked for. */
#ifndef TAPLINE_KERNEL_TYPES_DEBUG_INFO_H
#define TAPLINE_KERNEL_TYPES_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "kernel/types/elf_file.h"

struct debug_info;
struct debug_unit;

/* -ESTALE if the file is not of @build_id; -ENODATA if it has no DWARF. */
int debug_info_open(const char *path, const struct build_id *build_id, struct debug_info **info);
void debug_info_close(struct debug_info *info);
/* Whether @type came from it. */
bool debug_info_holds(const struct debug_info *info, struct type type);

struct debug_function {
	struct debug_unit *unit;
	unsigned int clang_version; /* the major one; 0 for another compiler */
	bool is_irregular; /* the compiler says that it does not follow the calling convention */
	Dwarf_Die die;
	Dwarf_Addr entry;
};

bool debug_info_has_symbol(const struct debug_info *info, const char *symbol, uint32_t ordinal);
/* In DWARF's own addresses. Those of a module are made up, and those of a kernel lack KASLR. */
bool debug_info_symbol_address(const struct debug_info *info, const char *symbol, uint32_t ordinal,
			       uint64_t *address);

struct debug_symbol {
	const struct symbol *symbol;
	uint32_t ordinal; /* in a module */
	uint64_t offset; /* of the address that was asked for */
	bool is_per_cpu;
};

/* The last symbol at or before @address in its section. Of aliases, it prefers one called @name. */
bool debug_info_symbol_at(struct debug_info *info, uint64_t address, const char *name,
			  struct debug_symbol *found);
/* The function whose code starts at the @ordinal'th symbol of that name. */
bool debug_info_function(struct debug_info *info, const char *symbol, uint32_t ordinal,
			 struct debug_function *function);
/* The same by its address, whatever its name. */
bool debug_info_function_starting_at(struct debug_info *info, uint64_t address,
				     struct debug_function *function);
/* As written in the source; void if unknown. */
struct type debug_function_type(struct debug_function *function);

/* What DWARF says of a parameter as its function is entered. */
struct debug_parameter {
	struct location location; /* LOCATION_UNKNOWN, with no reason, unless it is certain */
	bool is_used; /* it has a value somewhere in the function */
	bool is_present; /* it has one at the entry, if not in a form that a probe could read */
	bool is_in_frame; /* that is on the stack */
};

struct debug_parameter debug_function_parameter(struct debug_function *function, enum arch arch,
						const struct argument *argument);

#define INLINING_CALLERS 3

/* The places in a function's own compilation unit where other functions have it inlined. */
struct inlining {
	size_t count;
	const char *callers[INLINING_CALLERS]; /* the first few, each once */
	size_t caller_count;
	bool has_more_callers;
	bool may_be_elsewhere; /* there are none, yet it was inlined somewhere */
};

struct inlining debug_function_inlining(struct debug_function *function);
/* Whether any unit has inlined a function of that name. */
bool debug_info_has_inlined(struct debug_info *info, const char *name);

/* Is called with each type until it returns true. */
typedef bool (*type_fn)(struct type type, void *context);

/* Visits the definitions of @name, a name or a glob, as the BTF @kinds would select it. */
bool debug_info_visit(struct debug_info *info, const char *name, uint32_t kinds, type_fn visit,
		      void *context);
/* Visits the enums that have @enumerator, or for NULL those of the units converted so far. */
void debug_info_visit_enums(struct debug_info *info, const char *enumerator, type_fn visit,
			    void *context);

#endif
