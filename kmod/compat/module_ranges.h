/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces of a module's memory. One that it lacks, or has freed, has a size of 0. */
#ifndef TAPLINE_COMPAT_MODULE_RANGES_H
#define TAPLINE_COMPAT_MODULE_RANGES_H

#include <linux/module.h>

#include "features.h"

struct module_range {
	unsigned long start;
	unsigned long size;
	bool is_init;
};

#ifdef HAVE_MODULE_MEMORY

#define MODULE_RANGES MOD_MEM_NUM_TYPES

static inline struct module_range module_range(const struct module *module, unsigned int index)
{
	return (struct module_range){ (unsigned long)module->mem[index].base,
				      module->mem[index].size, mod_mem_type_is_init(index) };
}

#else

#define MODULE_RANGES 2

static inline struct module_range module_range(const struct module *module, unsigned int index)
{
	const struct module_layout *layout = index ? &module->init_layout : &module->core_layout;

	return (struct module_range){ (unsigned long)layout->base, layout->size, index };
}

#endif

#endif
