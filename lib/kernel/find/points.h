/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Between DWARF's points and addresses, and the places of the running kernel. */
#ifndef TAPLINE_KERNEL_FIND_POINTS_H
#define TAPLINE_KERNEL_FIND_POINTS_H

#include "kernel/find/search.h"
#include "kernel/find/source.h"
#include "kernel/types/dwarf_variables.h"

struct known_local {
	struct known_local *next;
	const char *name;
	bool is_readable; /* in some copy */
};

/* The sites that are copies of one line, or of one function. */
struct copies {
	struct site_point *first;
	size_t count;
	bool has_function; /* one of them is a whole function, with all its arguments */
	struct known_local *known; /* spares each copy asking all the others */
};

struct site_point {
	struct code_point code;
	struct object *object;
	bool is_opaque; /* a whole function, whose prototype says all that can be trusted */
	struct copies *copies; /* NULL for a function that was asked for by itself */
	struct site_point *next; /* of those */
};

/* False if no symbol leads to that address of the object's DWARF. @name is preferred among aliases. */
bool object_place_at(struct tapline_target *target, struct object *object, uint64_t address,
		     const char *name, struct place *place, struct debug_symbol *symbol);
/* The reverse, for the kernel proper or for a place that has a symbol. */
bool object_debug_address(struct tapline_target *target, struct object *object,
			  const struct place *place, uint64_t *address);
/* False for code that the linker has discarded, and for init code that has been freed. */
bool point_is_present(const struct object *object, const struct code_point *point);
void copies_add(struct copies *copies, struct site_point *point);
/* Adds a site for a kprobe at @point, which is present, as one of @copies. */
int add_point_site(struct tapline_target *target, struct object *object,
		   const struct code_point *point, struct copies *copies, struct sites *sites,
		   struct tapline_error **error);

/* ---- lines.c ---- */

/* Searches the lookup's module, or else whichever has the file. Fails unless just one file matches. */
int find_source_lines(struct tapline_target *target, const struct lookup *lookup,
		      const struct line_query *query, struct object **object,
		      struct line_matches *matches, struct tapline_error **error);
/* For a query that has matched no point. */
int fail_no_code(const struct line_query *query, const struct line_matches *matches,
		 struct tapline_error **error);

/* ---- inlined.c ---- */

/* The entry of one copy of the function, whether whole or inlined. */
int find_any_copy(struct tapline_target *target, const struct lookup *lookup,
		  struct site_point *copy, struct tapline_error **error);

/* ---- locals.c ---- */

bool variable_is_readable(struct tapline_target *target, const struct code_point *point,
			  struct debug_variable *variable);

/* ---- list_lines.c ---- */

bool pattern_names_source(const char *pattern);
int list_lines(struct tapline_target *target, const struct tapline_list_options *options,
	       tapline_list_fn callback, void *context, struct tapline_error **error);

#endif
