// SPDX-License-Identifier: GPL-2.0
/* Who called a function, given that tracers replace return addresses. Context: any. */
#include "source/exit/trampoline.h"
#include "source/source.h"

unsigned long return_address_on_entry(unsigned long found, unsigned long sp, unsigned long fp)
{
	return compat_plain_address(compat_kretprobe_return(sp, fp) ?: found);
}

unsigned long caller_on_entry(unsigned long found, unsigned long sp, unsigned long fp)
{
	return trampoline_skip(return_address_on_entry(found, sp, fp), fp);
}

/* The kernel exports the address of none of these. */
bool caller_is_true(unsigned long caller)
{
	char name[32];

	if (likely(!compat_returns_are_diverted()))
		return true;
	snprintf(name, sizeof(name), "%ps", (void *)caller);
	return strcmp(name, "return_to_handler") && strcmp(name, "arch_rethook_trampoline") &&
	       strcmp(name, "__kretprobe_trampoline");
}
