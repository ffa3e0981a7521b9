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

int stack_insert_caller(unsigned long *entries, int start, struct pt_regs *regs)
{
	if (start <= 0 || !IS_ENABLED(CONFIG_ARM64))
		return start;
	entries[start - 1] = entries[start];
	entries[start] = return_address_on_entry(arch_return_address(regs), regs->sp,
						 frame_pointer(regs));
	return start - 1;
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
