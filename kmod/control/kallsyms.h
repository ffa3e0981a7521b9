/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel knows of the symbol that an address lies in. */
#ifndef TAPLINE_CONTROL_KALLSYMS_H
#define TAPLINE_CONTROL_KALLSYMS_H

#include <linux/types.h>

struct symbol_extent {
	unsigned long offset; /* of the address */
	unsigned long size;
	bool is_in_module;
	bool is_cold; /* a part that the compiler has split off its function */
};

/* Process context. Returns -ENOENT if the address is in no symbol. */
int symbol_extent_of(unsigned long address, struct symbol_extent *extent);

#endif
