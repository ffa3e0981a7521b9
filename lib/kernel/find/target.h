/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the compiler asks of the target kernel. Results belong to the target and last as long as it
 * does, unless a comment says otherwise. Errors come without a caret, which the caller adds.
 */
#ifndef TAPLINE_KERNEL_FIND_TARGET_H
#define TAPLINE_KERNEL_FIND_TARGET_H

#include <tapline/target.h>

#include "abi/plan.h"
#include "kernel/types/abi.h"
#include "util/error.h"

/*
 * What is known of a module is read from several files, and one that comes or goes meanwhile may
 * be missing from some. If any may have, this has them read again, and returns true.
 */
bool target_forget_if_changed(struct tapline_target *target);

/* False for one made from a BTF file, whose places hold no addresses and can never be armed. */
bool target_is_live(const struct tapline_target *target);
enum arch target_arch(const struct tapline_target *target);

/* A struct tapline_place, with its strings. They are never NULL. */
struct place {
	const char *module;
	const char *symbol;
	uint64_t offset;
	uint32_t ordinal;
	uint32_t build_id_size;
	uint8_t build_id[TAPLINE_BUILD_ID_MAX];
	bool is_absent; /* its module is not loaded now */
};

/*
 * [MOD:]NAME. MOD may be written with - or _, and "vmlinux" is the kernel proper. NAME may be a glob
 * (* ? [...]), or end with a choice among symbols of one name: NAME@2 is the second in the order of
 * /proc/kallsyms, and NAME@all is each of them. No kernel symbol has an @ in it.
 */
struct lookup {
	const char *module; /* NULL for wherever it is */
	const char *name;
	bool wait; /* look in modules that are installed but not loaded, too */
	bool inlined; /* a function's entry includes those of its inlined copies */
};

struct event;
struct user_site;
struct site_point;

/* Something to hook. */
struct site {
	const char *name; /* for the default event name: no module, @N or compiler's suffix */
	const char *symbol; /* as the kernel names it: finish_task_switch.isra.0, pelt_se_tp */
	struct place place;
	uint64_t offset; /* of a kprobe into its function; the place includes it */
	/* NULL if unknown. That of a compiler's copy has LOCATION_UNKNOWN for what it cannot prove. */
	const struct prototype *prototype;
	const char *no_prototype; /* if so: a clause that says why, and how to get one */
	/*
	 * Not NULL if it need not follow the calling convention: a clause that says why. Then $argN
	 * and $retval are only what the prototype's locations say, and are refused without one.
	 */
	const char *irregular;
	const char *warning; /* for the user; or NULL */
	const char *warning_kind; /* an address that such warnings about other sites share */
	const char *inlining; /* a warning that callers have the function inlined; or NULL */
	bool may_be_inlined; /* that was not looked into, as without DWARF */
	const struct event *event; /* the trace event whose record each hit brings; or NULL */
	const struct user_site *user; /* NULL in the kernel */
	/* Where it is in DWARF, if its values can be located from that; else NULL. See source.h. */
	const struct site_point *point;
	bool is_at_point; /* a kprobe hooks that point: a line, or the start of an inlined copy */
};

/* The caller frees @items, but nothing that they point to. */
struct sites {
	struct site *items;
	size_t count; /* at least 1 after a success; over 1 for a glob, @all or a function's copies */
	bool from_glob;
};

bool lookup_is_glob(const char *name);
/* Whether a call has just come here. A .cold part has a symbol, but is jumped into. */
bool site_is_at_entry(const struct site *site);

enum kprobe_hazard {
	HAZARD_NONE,
	HAZARD_POSSIBLE, /* only the module's file could tell */
	HAZARD_CERTAIN,
};

/* Whether the kernel would read past a module's code as it placed a kprobe there. */
enum kprobe_hazard site_kprobe_hazard(struct tapline_target *target, const struct site *site);

/* For f. A glob gives only what ftrace can hook. */
int target_find_functions(struct tapline_target *target, const struct lookup *lookup,
			  struct sites *sites, struct tapline_error **error);
/* For p and r: @offset bytes into a symbol. Past 0, the prototype's locations no longer hold. */
int target_find_kprobes(struct tapline_target *target, const struct lookup *lookup, uint64_t offset,
			struct sites *sites, struct tapline_error **error);
int target_find_kprobe_at(struct tapline_target *target, uint64_t address, struct sites *sites,
			  struct tapline_error **error);
int target_find_tracepoints(struct tapline_target *target, const struct lookup *lookup,
			    struct sites *sites, struct tapline_error **error);
/* For e and SYSTEM:EVENT. The lookup's module is the system. */
int target_find_event_sites(struct tapline_target *target, const struct lookup *lookup,
			    struct sites *sites, struct tapline_error **error);
/*
 * -ENXIO if ftrace's list lacks a site's symbol. Reading that list is slow, so this is for a dry run,
 * or to explain a refusal. It passes whatever it cannot tell.
 */
int target_check_traceable(struct tapline_target *target, const char *module, const char *symbol,
			   struct tapline_error **error);
/*
 * Whether a live patch, or a trampoline other than tapline's, has the function, as of a second ago
 * at most. False if ftrace's list cannot be read. @module is NULL in the kernel proper.
 */
bool target_function_is_taken(struct tapline_target *target, const char *module,
			      const char *symbol);

/*
 * Below, @scope is the module of the site being probed, or "" or NULL for the kernel proper. That
 * module is searched first, then the kernel, then the other modules.
 */

struct object;

struct variable {
	struct place place; /* of a per-CPU variable: what TAPLINE_OP_THIS_CPU takes */
	struct type type; /* void if unknown, as it is for most */
	struct object *object;
	bool is_user; /* of a program, so it has no object; see user_site_find_variable() */
};

/* For @SYM: any symbol, data or code. */
int target_find_variable(struct tapline_target *target, const struct lookup *lookup,
			 const char *scope, struct variable *variable,
			 struct tapline_error **error);
/* Its type, from DWARF or else BTF; void if neither has it. */
struct type target_variable_type(struct tapline_target *target, const struct variable *variable);
/* For casts: "task_struct", "struct task_struct", "union x", or a typedef of one. */
int target_find_struct(struct tapline_target *target, const char *scope, const char *name,
		       struct type *type, struct tapline_error **error);
/* The definition of a TYPE_FORWARD, if there is just one. Otherwise @type itself. */
struct type target_complete_type(struct tapline_target *target, const char *scope,
				 struct type type);
/*
 * BTF makes int grid[3][4] one array of 12. The first gives the struct @type as DWARF has it, with
 * the dimensions; void if there is no DWARF, or @type came from it. The second says whether an
 * array is from BTF, and has a length that several dimensions could make.
 */
struct type target_dwarf_twin(struct tapline_target *target, const char *scope, struct type type);
bool target_type_may_be_flat(struct tapline_target *target, struct type type);
/* Whether @type is defined by a module; if so, @place is that build of it, with no symbol. */
bool target_type_module(struct tapline_target *target, struct type type, struct place *place);
/*
 * Searches every enum of @scope and the kernel; try type_find_enumerator() on the other operand
 * first. -ENOENT, or -ENOTUNIQ if enums disagree about its value.
 */
int target_find_enumerator(struct tapline_target *target, const char *scope, const char *name,
			   int64_t *value);
/* The first enum of the kernel proper that has this enumerator; void if none has. */
struct type target_enum_with(struct tapline_target *target, const char *enumerator);
void target_suggest_enumerator(struct tapline_target *target, const char *scope,
			       struct suggestion *suggestion);

#endif
