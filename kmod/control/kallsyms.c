// SPDX-License-Identifier: GPL-2.0
/* The kernel exports no lookup by address but one that prints "NAME+0xOFFSET/0xSIZE [MODULE]". */
#include <linux/kallsyms.h>
#include <linux/slab.h>

#include "control/kallsyms.h"

int symbol_extent_of(unsigned long address, struct symbol_extent *extent)
{
	char *text = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	bool is_known;

	if (!text)
		return -ENOMEM;
	sprint_symbol(text, address);
	is_known = sscanf(strchrnul(text, '+'), "+%lx/%lx", &extent->offset, &extent->size) == 2;
	extent->is_in_module = strchr(text, '[');
	extent->is_cold = strstr(text, ".cold");
	kfree(text);
	return is_known ? 0 : -ENOENT;
}
