/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the rest of the library asks about source: lines, inlined copies, and variables by name. */
#ifndef TAPLINE_KERNEL_FIND_SOURCE_H
#define TAPLINE_KERNEL_FIND_SOURCE_H

#include "kernel/find/target.h"
#include "kernel/symbols/source_frame.h"
#include "kernel/types/placement.h"

struct symbol_match;

/* For p FILE:LINE. The lookup's name is the file. There is a site for each copy of the line. */
int target_find_line(struct tapline_target *target, const struct lookup *lookup, unsigned int line,
		     bool takes_every_start, struct sites *sites, struct tapline_error **error);
/* target_find_functions(), with a site for every copy that the compiler made or inlined. */
int target_find_every_copy(struct tapline_target *target, const struct lookup *lookup,
			   struct sites *sites, struct tapline_error **error);

/* Whether a site that has a point is at the start of a whole function. */
bool site_is_function_start(const struct site *site);

/* ---- Variables, at a site that has a point ---- */

#define LOCAL_PLACES_MAX 8

struct local {
	struct type type;
	struct placement placement; /* the index of a TAPLINE_OP_PLACE is one of @places */
	struct place places[LOCAL_PLACES_MAX];
	size_t place_count;
	bool is_static; /* or global */
};

bool site_has_local(const struct site *site, const char *name);
/* A new one for each call, which the caller may change. NULL for lack of memory. */
struct local *target_find_local(struct tapline_target *target, const struct site *site,
				const char *name);
/* Whether the site is one of several copies of the same source. */
bool site_has_copies(const struct site *site);
/* Whether any of those can read it. */
bool target_copies_have_local(struct tapline_target *target, const struct site *site,
			      const char *name);
/* Adds a line to an error: the nearest lines at which it can be read. */
void target_explain_local(struct tapline_target *target, const struct site *site, const char *name,
			  struct tapline_error **error);
void site_suggest_local(const struct site *site, struct suggestion *suggestion);
/* The names that can be read there, with commas between them. */
const char *target_list_locals(struct tapline_target *target, const struct site *site);

/* ---- From addresses to lines ---- */

/* NULL if @module, or for NULL or "" the kernel, has DWARF. Else a clause, and how to get it. */
const char *target_lacks_lines(struct tapline_target *target, const char *module);
/* Of the instruction that holds the byte @back bytes before @address, which lies in @match. */
struct source_frames target_frames_at(struct tapline_target *target, uint64_t address,
				      const struct symbol_match *match, unsigned int back);
/* Of a site that has a point: the line that was asked for, whatever else starts there. */
struct source_frames target_frames_of_site(struct tapline_target *target, const struct site *site);

#endif
