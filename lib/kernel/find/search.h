/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What all lookups share: which modules to look in, and choosing among symbols of one name. */
#ifndef TAPLINE_KERNEL_FIND_SEARCH_H
#define TAPLINE_KERNEL_FIND_SEARCH_H

#include "kernel/find/object.h"

struct candidate {
	struct object *object;
	const struct symbol_table *table;
	const struct symbol *symbol;
};

enum choice {
	CHOICE_ALL = -1,
	CHOICE_NONE = 0, /* above it, N of NAME@N */
};

struct search {
	struct tapline_target *target;
	const struct lookup *lookup;
	char *name; /* without its choice */
	int choice;
	bool is_glob;
	struct objects
		objects; /* where it has looked, not counting guesses among installed files */
	struct candidate *candidates;
	size_t count;
};

/* Adds what @from, whose symbol is not set, has to offer. Fails only for lack of memory. */
typedef int (*gather_fn)(struct search *search, struct candidate from);

/* Release it even after a failure. */
int search_init(struct search *search, struct tapline_target *target, const struct lookup *lookup,
		struct tapline_error **error);
void search_release(struct search *search);

/* Makes its objects the named module, or else the kernel and all that are loaded. */
int search_select_objects(struct search *search, struct tapline_error **error);
/* Gathers from those. */
int search_present(struct search *search, gather_fn gather, struct tapline_error **error);
/* The same and then, if there was nothing, from installed modules. It may still find nothing. */
int search_everywhere(struct search *search, gather_fn gather, struct tapline_error **error);
int search_add(struct search *search, struct candidate from, const struct symbol *symbol);

/* Keeps only the candidate that NAME@N picks, if that was asked. */
int search_apply_choice(struct search *search, const char *noun, struct tapline_error **error);
/* Lists the candidates, and how to pick among them. */
int search_fail_ambiguous(struct search *search, const char *noun, bool offer_all,
			  struct tapline_error **error);
/* " in module NAME", " in this BTF" or "", for a message that something was not found. */
const char *search_scope_phrase(struct search *search);
/* Adds a line on what else might hold the name, where there is something. */
void search_add_module_hint(struct search *search, struct tapline_error **error);

/* Its address in the kernel, or its ordinal in a module. */
int candidate_place(struct tapline_target *target, const struct candidate *candidate,
		    struct place *place, struct tapline_error **error);
/* The same for a site, which may do without its address. */
int candidate_place_to_hook(struct tapline_target *target, const struct candidate *candidate,
			    struct place *place, struct tapline_error **error);
/* Turns a lack of memory along the way into an error, and frees the sites after any. */
int finish_sites(struct tapline_target *target, int result, struct sites *sites,
		 struct tapline_error **error);

/* A type from the module @scope, or else the kernel. Void if none, or several that differ. */
struct type scope_find_type(struct tapline_target *target, const char *scope, const char *name,
			    uint32_t kinds);
/* BTF and DWARF both repeat types, so two of one name need not be two types. */
bool types_are_laid_out_alike(struct type a, struct type b);
void suggest_types(const struct catalog *catalog, uint32_t kinds, struct suggestion *near);

#endif
