/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a .ko file says of itself. The file is not kept open. */
#ifndef TAPLINE_KERNEL_TYPES_MODULE_FILE_H
#define TAPLINE_KERNEL_TYPES_MODULE_FILE_H

#include "kernel/symbols/symbol_table.h"
#include "kernel/types/elf_file.h"
#include "util/arena.h"

struct module_file {
	const char *path;
	const char *name; /* with _ for - */
	const char *license; /* "" if it declares none */
	enum arch arch;
	bool is_from_clang; /* false proves nothing, since the mark can be stripped */
	bool has_odd_code[2]; /* in size, as the kernel lays it out; by a symbol's is_init */
	struct build_id build_id;
	struct symbol_table symbols; /* indexed; those in init sections come last */
	struct arena strings;
};

int module_file_read(const char *path, struct module_file **file, struct tapline_error **error);
void module_file_destroy(struct module_file *file);
/* Opens it again. -ESTALE if it has been replaced by another build since. */
int module_file_reopen(const struct module_file *file, struct elf_file *elf);
/* Whether loading it sets the proprietary taint. */
bool module_file_is_proprietary(const struct module_file *file);

/* Fills an empty table as module_file_read() does. */
int read_elf_symbols(const struct elf_file *elf, struct arena *strings, struct symbol_table *table);
/* Whether two names of modules are the same, - and _ being alike. */
bool module_names_equal(const char *a, const char *b);

#endif
