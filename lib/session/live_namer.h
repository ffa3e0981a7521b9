/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Names addresses in the running kernel, while modules and eBPF programs come and go. An address
 * gets the name that it had when it was hit, or none.
 */
#ifndef TAPLINE_SESSION_LIVE_NAMER_H
#define TAPLINE_SESSION_LIVE_NAMER_H

#include "engine/engine.h"
#include "kernel/symbols/source_frame.h"
#include "kernel/symbols/symbols.h"
#include "session/cgroups.h"
#include "session/vacancies.h"

/* Names addresses, from the running kernel or a recording. With a NULL @find, no address has a name. */
struct namer {
	bool (*find)(void *context, uint64_t address, struct symbol_match *match);
	void *context;
	struct cgroup_paths *cgroups; /* NULL if no cgroup has a name */
	/* Optional. Unless it @may_be_probe, the address is one that a call returns to. */
	struct source_frames (*locate)(void *context, uint64_t address, bool may_be_probe);
	bool shows_lines; /* with every address, and not only for the call that failed in a tree */
};

/* The set of loaded modules, or of eBPF programs. A change in it makes the symbol table stale. */
struct code_watch {
	uint64_t hash; /* when the table was last read */
	uint64_t checked; /* the time when that hash was last compared */
};

/* Start with it zeroed. Its times are the kernel's CLOCK_MONOTONIC. */
struct live_namer {
	/* Before a lookup, set these to the earliest and latest time that its hits can have. */
	uint64_t from;
	uint64_t to;
	/* After a lookup: the earliest time from which that name holds. */
	uint64_t named_since;

	struct symbols *symbols;
	struct user_stacks *user_stacks;
	struct engine *engine; /* for its log of vacancies; NULL while none can be reached */
	uint64_t clock_offset; /* from this process's time namespace to the kernel's */
	struct vacancies vacancies;
	uint64_t next_vacancy; /* in that log */
	uint64_t vacancies_checked;
	bool has_forgotten; /* a vacancy, for lack of memory; only the kernel's own names hold then */
	struct code_watch modules;
	struct code_watch programs;
	struct bpf_code bpf;
	uint64_t last_change;
	struct line_namer *lines; /* NULL unless a probe asks for them */
};

int live_namer_init(struct live_namer *live, struct tapline_target *target, struct namer *namer,
		    struct tapline_error **error);
void live_namer_release(struct live_namer *live);
/*
 * After a lookup that gave @match, or NULL: hits of that address from @since on get the same answer
 * if they came before the time that this returns.
 */
uint64_t live_namer_holds_until(const struct live_namer *live, const struct symbol_match *match,
				uint64_t since);

#endif
