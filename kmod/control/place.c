// SPDX-License-Identifier: GPL-2.0
/* From a plan's places to addresses in the kernel as it is now. */
#include <linux/elf.h>

#include "compat/compat.h"
#include "control/control.h"
#include "source/source.h"

#define NOTE_GNU_BUILD_ID 3

/*
 * A module that is not yet going when we look has our GOING notifier still ahead of it, and that
 * waits for the control lock. So it needs no reference, which would only make rmmod fail.
 */
static struct module *live_module_of(struct kobject *kobject)
{
	struct module *module = container_of(kobject, struct module_kobject, kobj)->mod;
	enum module_state state = module ? READ_ONCE(module->state) : MODULE_STATE_GOING;

	return state == MODULE_STATE_LIVE || state == MODULE_STATE_COMING ? module : NULL;
}

static struct module *find_live_module(const char *name, struct module *coming)
{
	struct module *module;
	struct kobject *kobject;

	lockdep_assert_held(&control_lock);
	if (coming && !strcmp(coming->name, name))
		return coming;
	kobject = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, name);
	if (!kobject)
		return NULL;
	module = live_module_of(kobject);
	kobject_put(kobject);
	return module;
}

/*
 * A module's section headers are out of reach, and its build_id member is usually configured out.
 * But the note is in its read-only data, so look there for the very note that we expect.
 */
static bool has_build_id(const struct module *module, const struct tapline_place *place)
{
	struct {
		struct elf64_note header;
		char name[4];
		u8 id[TAPLINE_BUILD_ID_MAX];
	} note = { { sizeof(note.name), place->build_id_size, NOTE_GNU_BUILD_ID }, "GNU" };
	size_t note_size = offsetof(typeof(note), id) + place->build_id_size;
	size_t size;
	const u32 *words = compat_module_rodata(module, &size);

	memcpy(note.id, place->build_id, place->build_id_size);
	for (size_t at = 0; at * sizeof(u32) + note_size <= size; at++) {
		typeof(note) found;
		/* To KASAN, the gaps between a module's variables are out of bounds. */
		u64 pair = READ_ONCE_NOCHECK(((const unsigned long *)words)[at / 2]);

		if ((u32)(pair >> at % 2 * 32) == sizeof(note.name) &&
		    !copy_from_kernel_nofault(&found, &words[at], note_size) &&
		    !memcmp(&found, &note, note_size))
			return true;
	}
	return false;
}

/* Counts *@ordinal down past each symbol of that name, in init sections or outside them. */
static const Elf_Sym *find_in_table(const struct module *module, const struct mod_kallsyms *table,
				    const char *name, bool init, u32 *ordinal)
{
	for (unsigned int i = 1; i < table->num_symtab; i++) {
		const Elf_Sym *symbol = &table->symtab[i];

		if (!strcmp(table->strtab + symbol->st_name, name) &&
		    within_module_init(symbol->st_value, module) == init && !(*ordinal)--)
			return symbol;
	}
	return NULL;
}

static int find_symbol_address(const struct module *module, const char *name, u32 ordinal,
			       u64 *address)
{
	const Elf_Sym *symbol = find_in_table(module, &module->core_kallsyms, name, false,
					      &ordinal);

	/* The full table goes with the init sections, after our LIVE notifier has had the lock. */
	if (!symbol && READ_ONCE(module->state) == MODULE_STATE_COMING)
		symbol = find_in_table(module, rcu_dereference_raw(module->kallsyms), name, true,
				       &ordinal);
	if (!symbol)
		return -ENOENT;
	*address = symbol->st_value;
	return 0;
}

static bool has_target(const struct plan *plan, const struct module *module, u32 ordinal)
{
	const char *name = plan_string(plan, tapline_plan_places(plan->spec)->symbol);
	u64 address;

	if (plan->source->hooks_by_name)
		return !ordinal && tracepoint_find(module, name);
	return !find_symbol_address(module, name, ordinal, &address);
}

static int choose_module(struct plan *plan, struct module *coming)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct module *chosen = coming && has_target(plan, coming, 0) ? coming : NULL;
	struct kobject *kobject;
	int error = 0;

	spin_lock(&modules->list_lock);
	list_for_each_entry(kobject, &modules->list, entry) {
		struct module *module = live_module_of(kobject);

		if (!module || module == chosen || !has_target(plan, module, 0))
			continue;
		if (chosen)
			error = -ENOTUNIQ;
		chosen = module;
	}
	spin_unlock(&modules->list_lock);
	if (error || !chosen)
		return error ?: -ENODEV;
	BUILD_BUG_ON(sizeof(plan->chosen_module) < MODULE_NAME_LEN);
	strscpy(plan->chosen_module, chosen->name, sizeof(plan->chosen_module));
	plan->in_any_module = false;
	return 0;
}

static const char *module_of_place(const struct plan *plan, unsigned int index)
{
	if (!index && *plan->chosen_module)
		return plan->chosen_module;
	return plan_string(plan, tapline_plan_places(plan->spec)[index].module);
}

static int locate_place(struct plan *plan, unsigned int index, struct module *coming,
			struct module **module)
{
	const struct tapline_place *place = &tapline_plan_places(plan->spec)[index];
	const char *module_name = module_of_place(plan, index);
	const char *symbol = plan_string(plan, place->symbol);
	u64 base = 0;
	int error = 0;

	*module = NULL;
	if (*module_name) {
		*module = find_live_module(module_name, coming);
		if (!*module)
			return -ENODEV;
		if (place->build_id_size && !has_build_id(*module, place))
			return -ESTALE;
		if (*symbol && (index || !plan->source->hooks_by_name))
			error = find_symbol_address(*module, symbol, place->ordinal, &base);
	}
	plan->program.addresses[index] = base + place->offset;
	return error;
}

int plan_locate(struct plan *plan, struct module *coming, struct site_key *key)
{
	int error = plan->in_any_module ? choose_module(plan, coming) : 0;
	struct module *module = NULL;

	/* Place 0 comes last, and leaves its module here. */
	for (int i = plan->spec->place_count - 1; i >= 0 && !error; i--)
		error = locate_place(plan, i, coming, &module);
	if (error)
		return error;
	if (plan->by_name && module && has_target(plan, module, 1))
		return -ENOTUNIQ;
	*key = (struct site_key){ .source = plan->source };
	return plan->source->locate(plan, module, key);
}

bool plan_needs_module(const struct plan *plan, const struct module *module)
{
	for (unsigned int i = 0; i < plan->spec->place_count; i++)
		if (!strcmp(module_of_place(plan, i), module->name))
			return true;
	/* A bare address may lie in a module too. */
	return plan->in_any_module || (plan->state == TAPLINE_STATE_ARMED &&
				       within_module(plan->program.addresses[0], module));
}

bool plan_needs_init_of(const struct plan *plan, const struct module *module)
{
	for (unsigned int i = 0; i < plan->spec->place_count; i++)
		if (within_module_init(plan->program.addresses[i], module))
			return true;
	return false;
}
