/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds what to hook in programs and libraries. Errors and results are as in target.h. */
#ifndef TAPLINE_KERNEL_FIND_USER_SITES_H
#define TAPLINE_KERNEL_FIND_USER_SITES_H

#include "kernel/find/target.h"
#include "user/stacks.h"
#include "user/usdt.h"

/* What a site in a program has besides. Its place has its offset in the file. */
struct user_site {
	struct user_file *file;
	uint64_t address; /* as linked */
	uint64_t semaphore; /* its offset in the file; or 0 */
	bool is_function_start;
	struct usdt_note note; /* of a static probe */
};

struct user_lookup {
	const char *path;
	const char *provider; /* of a static probe; NULL for any */
	const char *name; /* or a glob; "" for a place by its offset */
	uint64_t offset; /* from the symbol, or else in the file */
	uint64_t semaphore; /* as uprobe_events takes it */
	bool is_return;
};

int target_find_uprobes(struct tapline_target *target, const struct user_lookup *lookup,
			struct sites *sites, struct tapline_error **error);
int target_find_usdt(struct tapline_target *target, const struct user_lookup *lookup,
		     struct sites *sites, struct tapline_error **error);
/* For @NAME in a probe of that site. The variable's offset is from the site's own instruction. */
int user_site_find_variable(const struct user_site *site, const char *name,
			    struct variable *variable, struct tapline_error **error);
/* The probed file that @type came from, or NULL. */
struct user_file *target_user_file_of(const struct tapline_target *target, struct type type);

/* Made when it is first asked for. NULL for lack of memory. */
struct user_stacks *target_user_stacks(struct tapline_target *target);

#endif
