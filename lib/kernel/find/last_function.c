// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A kprobe in the last function of a module can crash an x86-64 kernel. To see if a jump could replace
 * the trap, can_optimize() decodes up to the next symbol, which here is the end of the page. The padding
 * is zeros, two to an instruction, so after code of an odd size the decoder reads one byte too many.
 * Since Linux 6.4 a module's code is an allocation of its own, and that byte is in a guard page.
 */
#include "kernel/find/functions.h"
#include "kernel/types/raw.h"

static bool is_last(const struct symbol_table *table, const struct symbol *symbol)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *other = &table->items[i];

		if (other->is_code && other->is_init == symbol->is_init &&
		    other->address > symbol->address)
			return false;
	}
	return true;
}

static struct object *module_of(struct tapline_target *target, const struct place *place)
{
	struct object *object = NULL;

	if (!place->is_absent)
		return target_loaded_module(target, place->module);
	return target_module_file(target, place->module, &object, NULL) ? NULL : object;
}

/* At ftrace's own hook, the kernel decodes nothing. A module's exit function has none. */
static bool is_on_ftrace(struct tapline_target *target, const struct object *object,
			 const struct symbol_table *table, const struct site *site)
{
	const struct symbol *symbol = symbol_find(table, site->place.symbol, site->place.ordinal);
	const struct symbol *exit = symbol_find(table, "cleanup_module", 0);

	if (!symbol || !site_is_at_entry(site) ||
	    (exit && exit->address && exit->address == symbol->address))
		return false;
	return !ftrace_lacks(target, object, table, symbol);
}

enum kprobe_hazard site_kprobe_hazard(struct tapline_target *target, const struct site *site)
{
	const struct place *place = &site->place;
	const struct symbol_table *table, *ordered;
	const struct module_file *file;
	const struct symbol *symbol;
	struct object *object;

	if (!target->is_live || target->arch != ARCH_X86_64 || !place->module[0])
		return HAZARD_NONE;
	object = module_of(target, place);
	if (!object || object_symbols(target, object, &table, NULL))
		return HAZARD_NONE;
	/* A file has the order of its symbols even where the kernel hides their addresses. */
	file = object_file(target, object);
	ordered = file ? &file->symbols : table;
	symbol = symbol_find(ordered, place->symbol, place->ordinal);
	if (!symbol || !is_last(ordered, symbol) ||
	    (file && !file->has_odd_code[symbol->is_init]) ||
	    is_on_ftrace(target, object, table, site))
		return HAZARD_NONE;
	/* That is the one allocation of older kernels. */
	if (object_find(target, &target->kernel, "module_layout", KIND_BIT(BTF_KIND_STRUCT)).id)
		return HAZARD_NONE;
	return file ? HAZARD_CERTAIN : HAZARD_POSSIBLE;
}
