/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a target: the kernel and its modules, each read only as far as is needed. */
#ifndef TAPLINE_KERNEL_FIND_OBJECT_H
#define TAPLINE_KERNEL_FIND_OBJECT_H

#include "kernel/find/target.h"
#include "kernel/types/debug_info.h"
#include "kernel/types/module_file.h"

/* The kernel proper, one load of a module, or a module's file. */
struct object {
	const char *name; /* "" for the kernel */
	const char *identity; /* of a loaded module: what /proc/modules says of this load */
	bool is_loaded;
	bool is_given; /* by tapline_target_add_module() */
	bool has_sought_file;
	bool has_sought_catalog;
	bool has_sought_debug_info;
	const struct module_file *file; /* of a loaded module: only if it is the same build */
	const char *trouble; /* a clause on why its file or BTF is of no use; or NULL */
	const char *server_trouble; /* a clause on why debuginfod gave no DWARF; NULL until then */
	struct symbol_table *live_symbols; /* its part of kallsyms, once that is read */
	struct catalog catalog;
	struct debug_info *debug_info;
	struct build_id build_id;
	bool has_build_id;
};

/* A struct of BTF, and the same one in DWARF, or void. */
struct twin {
	struct type btf;
	struct type dwarf;
};

/* A list that does not own its objects. */
struct objects {
	struct object **items;
	size_t count;
};

#define TYPEDEFS_WITH_FLAGS 2

struct typedef_flags {
	bool is_read;
	struct meaning *meaning; /* NULL if the kernel does not tell */
};

struct tapline_target {
	bool is_live;
	enum arch arch;
	struct arena arena; /* objects, and all results */
	struct object kernel;
	const char *vmlinux; /* the kernel's ELF file, if one was named or has been found */
	const char *debuginfod; /* the servers that the user has named; or NULL */
	const char *btf_path; /* where the kernel's BTF came from; or NULL */
	struct objects loaded; /* as of the last target_refresh() */
	struct objects files; /* each owns its file */
	struct objects departed; /* results may still point into their types */
	size_t arrivals; /* refreshes that found a new module */
	unsigned long long uevents; /* the kernel's count of them, before the last of those */
	struct symbols *symbols;
	struct symbol_table btf_symbols; /* the kernel's, when all there is to go by is BTF */
	struct installed *installed;
	struct traceable *traceable;
	struct traceable *taken; /* see target_function_is_taken() */
	struct twin *twins; /* see target_dwarf_twin() */
	size_t twin_count;
	struct btf **pointer_types; /* see target_declared_type() */
	size_t pointer_type_count;
	struct typedef_flags typedef_flags[TYPEDEFS_WITH_FLAGS];
	struct indexed_enumerator *enumerators; /* the kernel's, once one has been sought */
	size_t enumerator_count;
	struct user_file **user_files; /* the programs and libraries that are probed */
	size_t user_file_count;
	struct user_stacks *user_stacks;
};

int objects_add(struct objects *objects, struct object *object);
void objects_release(struct objects *objects);
void object_release(struct object *object);

/* Catches up with modules that have come and gone. It invalidates modules' symbols. */
int target_refresh(struct tapline_target *target, struct tapline_error **error);
/* NULL if it is not loaded, as of the last refresh. */
struct object *target_loaded_module(struct tapline_target *target, const char *name);
/* NULL unless the target is live. */
struct installed *target_installed(struct tapline_target *target);
/* The file that was given for a module, or else the installed one. -ENOENT sets no error. */
int target_module_file(struct tapline_target *target, const char *name, struct object **object,
		       struct tapline_error **error);

static inline bool object_is_kernel(const struct object *object)
{
	return !object->name[0];
}

/* "the kernel" or "module NAME". */
const char *object_title(struct tapline_target *target, const struct object *object);
/* Of a module. */
const struct build_id *object_build_id(struct object *object);
/* Whether another build has been loaded since its build id was read. */
bool object_is_outdated(const struct object *object);
/* Indexed. */
int object_symbols(struct tapline_target *target, struct object *object,
		   const struct symbol_table **table, struct tapline_error **error);
/* These three return NULL if there is none. */
const struct module_file *object_file(struct tapline_target *target, struct object *object);
struct debug_info *object_debug_info(struct tapline_target *target, struct object *object);
/* The same where it may stand in for BTF. The kernel's is slow, so only if there is none. */
struct debug_info *object_debug_types(struct tapline_target *target, struct object *object);
/* False unless its DWARF describes the code at @symbol. */
bool object_debug_function(struct tapline_target *target, struct object *object,
			   const struct symbol_table *table, const struct symbol *symbol,
			   struct debug_function *function);
/* Empty if it has no BTF. */
const struct catalog *object_catalog(struct tapline_target *target, struct object *object);
/* NULL if it has BTF or DWARF; else a clause that says why not, and how to get them. */
const char *object_lacks_types(struct tapline_target *target, struct object *object);
/* Visits its own definitions of @name, from BTF or else DWARF. A function comes as its type. */
bool object_visit(struct tapline_target *target, struct object *object, const char *name,
		  uint32_t kinds, type_fn visit, void *context);
/* The first of those; void if there is none. */
struct type object_find(struct tapline_target *target, struct object *object, const char *name,
			uint32_t kinds);
/* A place in it, with no offset or ordinal yet. */
struct place object_place(struct tapline_target *target, struct object *object, const char *symbol);

#endif
