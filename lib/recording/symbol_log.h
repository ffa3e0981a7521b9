/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The symbols that a recording's addresses lie in: noted while writing, looked up when reading. */
#ifndef TAPLINE_RECORDING_SYMBOL_LOG_H
#define TAPLINE_RECORDING_SYMBOL_LOG_H

#include "recording/table.h"
#include "session/line_namer.h"
#include "util/arena.h"

#define RECENT_ADDRESSES 509

struct logged_symbol {
	uint64_t start;
	uint64_t size;
	/*
	 * Modules reuse addresses, so a symbol names only the events from @since on. An earlier event
	 * that no other symbol names gets it too, unless the event came before @earliest.
	 */
	uint64_t since;
	uint64_t earliest;
	const char *name;
	const char *module; /* NULL in the kernel proper */
	uint64_t reach; /* in an index: the highest end of this symbol and all before it */
};

/* A cache: in this round, events before @until need no lookup of @address. */
struct recent_address {
	uint64_t address;
	uint64_t until;
};

/* Start with it zeroed. Until it has a namer, it notes only cgroups. */
struct symbol_log {
	struct namer namer;
	struct live_namer live;
	const struct directory *directory;
	struct table_writer table;
	struct logged_symbol *symbols; /* their strings are the namer's */
	size_t count;
	void *known; /* for tsearch() */
	uint64_t since;
	struct line_table logged_lines;
	size_t vacancies_written;
	struct cgroup_paths cgroups;
	struct cgroup_paths logged_cgroups;
	struct recent_address recent[RECENT_ADDRESSES];
};

/* The events to come are no older than @since. */
void symbol_log_begin_round(struct symbol_log *log, uint64_t since);
/* Once it returns 0, the file has the symbols of the record's addresses, and its cgroups. */
int symbol_log_note(struct symbol_log *log, const struct tapline_probe *probe,
		    const struct tapline_record *record, uint64_t time);
void symbol_log_close(struct symbol_log *log);

/* Start with it zeroed. */
struct symbol_index {
	struct arena names;
	struct logged_symbol *symbols; /* by start */
	size_t count;
	struct vacancies vacancies;
	struct cgroup_paths cgroups;
	struct line_table lines;
	uint64_t now; /* set it to the time of the event to be named */
};

/* After damage, it has the symbols that came before. */
int symbol_index_read(struct symbol_index *index, const struct directory *directory,
		      bool is_finished);
struct namer symbol_index_namer(struct symbol_index *index);
void symbol_index_release(struct symbol_index *index);

#endif
