/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* /proc/kallsyms, as a table for the kernel and one for each module. */
#ifndef TAPLINE_KERNEL_SYMBOLS_KALLSYMS_H
#define TAPLINE_KERNEL_SYMBOLS_KALLSYMS_H

#include "kernel/symbols/symbol_table.h"
#include "util/arena.h"

struct module_symbols {
	const char *name; /* also of what is no module, such as "bpf" */
	struct symbol_table table;
	struct symbol_table previous; /* of its last load, whose names are used again */
};

/* All zeros has read nothing yet. */
struct kallsyms {
	struct arena names;
	struct symbol_table kernel; /* by address */
	struct module_symbols **modules; /* one that has gone stays, with an empty table */
	size_t module_count;
	bool has_addresses;
};

/* After the first time, only the modules' tables change. Names stay valid throughout. */
int kallsyms_read(struct kallsyms *kallsyms, const char *path);
void kallsyms_release(struct kallsyms *kallsyms);
/* The table of a module, or of the kernel for "". NULL for lack of memory. */
struct symbol_table *kallsyms_table(struct kallsyms *kallsyms, const char *module);

/* The tables behind a struct symbols, read if need be. It is no error that addresses are hidden. */
struct symbols;
int symbols_kallsyms(struct symbols *symbols, struct kallsyms **kallsyms,
		     struct tapline_error **error);

#endif
