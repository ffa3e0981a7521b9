/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Functions and tracepoints: the parts that lookups and listings share. */
#ifndef TAPLINE_KERNEL_FIND_FUNCTIONS_H
#define TAPLINE_KERNEL_FIND_FUNCTIONS_H

#include "kernel/find/search.h"

#define SYMBOL_NAME_MAX 512

/* What a symbol's suffixes say that it is, from the most regular to the least. */
enum variant {
	VARIANT_ORIGINAL, /* as written, if perhaps renamed: .llvm.N */
	VARIANT_CLONE, /* all of it, with other parameters: .isra.N, .constprop.N */
	VARIANT_PART, /* its later half, for callers that have inlined the rest */
	VARIANT_FRAGMENT, /* never called: .cold */
};

enum variant variant_of(const char *symbol);
/* Whether the plain name means this symbol. It means foo.part.0 only if there is no whole foo. */
bool stands_for_function(const struct symbol_table *table, const struct symbol *symbol);
/* Whether foo, foo.isra.0 and the like all seem to be made from one source function. */
bool is_sole_source(const struct candidate *candidate);

int gather_functions(struct search *search, struct candidate from);
/* One hook under two names would record each call twice. The first name stays. */
int drop_aliases(struct search *search, struct tapline_error **error);
/* The index of the candidate that a name with no @N means, or -1. */
int pick_original(const struct search *search);
int add_function_site(const struct search *search, const struct candidate *candidate,
		      uint64_t offset, struct sites *sites, struct tapline_error **error);
/* Explains why the search found nothing. */
int fail_no_function(struct search *search, struct tapline_error **error);

/* True only if ftrace's list can be read and lacks the symbol. The first call is slow. */
bool ftrace_lacks(struct tapline_target *target, const struct object *object,
		  const struct symbol_table *table, const struct symbol *symbol);
void traceable_destroy(struct traceable *traceable);

/* As written in the source; void if unknown. */
struct type function_type(struct tapline_target *target, const struct candidate *candidate);
/* Sets what a site says of its prototype and regularity. */
void describe_function(struct tapline_target *target, const struct candidate *candidate,
		       struct site *site);

/* System calls enter the kernel through wrappers, such as __x64_sys_read. */

/* long (const struct pt_regs *regs) if the symbol is a wrapper; otherwise void. */
struct type syscall_wrapper_type(struct tapline_target *target, const struct candidate *candidate);
/*
 * The native wrapper of the call that @name may stand for, as openat, sys_openat and another
 * architecture's wrapper do. NULL if there is none; else @call is the plain name, within @name.
 */
const char *syscall_wrapper_for(struct tapline_target *target, const char *name, const char **call);

#define TRACEPOINT_PREFIX "__traceiter_"

int gather_tracepoints(struct search *search, struct candidate from);
/* That of its callbacks; void if unknown. */
struct type tracepoint_type(struct tapline_target *target, struct object *object, const char *name);
/* From BTF alone, which spares reading the symbols. False proves nothing. */
bool kernel_has_tracepoint(struct tapline_target *target, const char *name);
/* The letter of a taint that hides the module's tracepoints, or 0. */
char loaded_module_harmful_taint(const char *module);
/* Fails if a module's taint or licence makes the kernel ignore its tracepoints. */
int check_taint(struct tapline_target *target, struct object *object, struct tapline_error **error);

#endif
