// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/syscall_wrappers.h"

#include "kernel/find/functions.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

static const char *const wrapper_prefixes[] = {
	"__x64_sys_",	     "__ia32_sys_",  "__ia32_compat_sys_",  "__x64_compat_sys_",
	"__x32_compat_sys_", "__arm64_sys_", "__arm64_compat_sys_",
};

/* The inner functions, which are mostly inlined, and the names from before Linux 4.17. */
static const char *const other_prefixes[] = { "sys_", "SyS_", "__se_sys_", "__do_sys_" };

static const char *after_any(const char *name, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (after_prefix(name, prefixes[i]))
			return after_prefix(name, prefixes[i]);
	return NULL;
}

static const char *native_prefix(const struct tapline_target *target)
{
	return target->arch == ARCH_X86_64 ? "__x64_sys_" : "__arm64_sys_";
}

/*
 * All wrappers have one prototype, but BTF and DWARF get many wrong: they omit a call that has no
 * arguments, which is only an alias, and may describe an optional call by its weak stub. Neither
 * happens to read(), so its wrapper's type is used for all.
 */
struct type syscall_wrapper_type(struct tapline_target *target, const struct candidate *candidate)
{
	const char *symbol = candidate->symbol->name;
	char model[32];

	if (!object_is_kernel(candidate->object) || strchr(symbol, '.') ||
	    !after_any(symbol, wrapper_prefixes, ARRAY_SIZE(wrapper_prefixes)))
		return (struct type){};
	snprintf(model, sizeof(model), "%sread", native_prefix(target));
	return object_find(target, &target->kernel, model, KIND_BIT(BTF_KIND_FUNC));
}

const char *syscall_wrapper_for(struct tapline_target *target, const char *name, const char **call)
{
	const struct symbol_table *table;
	const struct symbol *found;
	char wrapper[SYMBOL_NAME_MAX + 32];

	*call = after_any(name, wrapper_prefixes, ARRAY_SIZE(wrapper_prefixes))	    ?:
			after_any(name, other_prefixes, ARRAY_SIZE(other_prefixes)) ?:
										      name;
	snprintf(wrapper, sizeof(wrapper), "%s%s", native_prefix(target), *call);
	if (object_symbols(target, &target->kernel, &table, NULL))
		return NULL;
	found = symbol_find(table, wrapper, 0);
	return found ? found->name : NULL;
}
