/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives addresses of the running kernel their files, lines and inlined calls. */
#ifndef TAPLINE_SESSION_LINE_NAMER_H
#define TAPLINE_SESSION_LINE_NAMER_H

#include "compile/probe.h"
#include "session/live_namer.h"

/* What has been looked up, or what a recording says. Start with it zeroed. */
struct line_table {
	void *tree;
};

struct line_key {
	uint64_t address;
	uint64_t since; /* from when its symbol has been there, as modules reuse addresses */
	bool may_be_probe;
};

/* NULL if it has no such entry. */
struct source_frames *line_table_find(const struct line_table *table, struct line_key key);
/* A new, empty entry. NULL for lack of memory. */
struct source_frames *line_table_add(struct line_table *table, struct line_key key);
void line_table_release(struct line_table *table);

/* After live_namer_init(), for each probe of the run. If any asks for lines, @namer can locate. */
int live_namer_add_lines(struct live_namer *live, struct tapline_target *target,
			 const struct tapline_probe *probe, struct namer *namer);
void line_namer_destroy(struct line_namer *lines);

#endif
