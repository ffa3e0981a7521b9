/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The running kernel's symbols, to name addresses by. Not for two threads at once. */
#ifndef TAPLINE_KERNEL_SYMBOLS_SYMBOLS_H
#define TAPLINE_KERNEL_SYMBOLS_SYMBOLS_H

#include <tapline/target.h>

struct symbols;

/* When a reading of the table began and ended, in CLOCK_MONOTONIC. */
struct read_time {
	uint64_t from;
	uint64_t to;
};

/* Its strings last as long as the table. */
struct symbol_match {
	const char *name;
	const char *module; /* NULL in the kernel proper */
	uint64_t offset; /* of the address, from the symbol */
	uint64_t size; /* up to the next symbol */
	/* Of a module's symbol: the latest reading that had it, and whether there was a later one. */
	struct read_time seen;
	bool is_gone;
};

/* Reads nothing yet. @path is in the form of /proc/kallsyms, and NULL means that file. */
int symbols_create(const char *path, struct symbols **symbols);
void symbols_destroy(struct symbols *symbols);
/* The target's own table, which spares reading it twice. Never NULL; the target destroys it. */
struct symbols *target_symbols(struct tapline_target *target);

/*
 * Reads the table, unless that has been done. It is slow, so call it before arming if addresses
 * will need names. -EPERM if kptr_restrict hides the addresses.
 */
int symbols_load(struct symbols *symbols, struct tapline_error **error);
/*
 * Call it when a module has come. Modules that have gone keep their names until another takes
 * their addresses. It does nothing to a table that has not been read yet.
 */
int symbols_reload(struct symbols *symbols, struct tapline_error **error);

/* False if @address lies in no symbol. It reads the table if need be. */
bool symbols_find(struct symbols *symbols, uint64_t address, struct symbol_match *match);

#endif
