// SPDX-License-Identifier: LGPL-2.1-or-later
/* What each architecture calls its registers. */
#include "kernel/types/abi.h"
#include "util/cleanup.h"
#include "util/suggest.h"

/* In the order of struct pt_regs. */
static const char *const x86_64_registers[] = {
	"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
	"cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss", NULL,
};

static const char *const arm64_registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",	 "x10", "x11",
	"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",	 "x22", "x23",
	"x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",	"pc",  "pstate", NULL,
};

static const char *const x86_64_arguments[] = { "rdi", "rsi", "rdx", "rcx", "r8", "r9" };

#define ARM64_ARGUMENT_REGISTERS 8
#define ARM64_LINK_REGISTER 30

static const char *const *registers_of(enum arch arch)
{
	return arch == ARCH_X86_64 ? x86_64_registers : arm64_registers;
}

const char *arch_name(enum arch arch)
{
	return arch == ARCH_X86_64 ? "x86-64" : "arm64";
}

unsigned int abi_register_words(enum arch arch)
{
	return arch == ARCH_X86_64 ? ARRAY_SIZE(x86_64_arguments) : ARM64_ARGUMENT_REGISTERS;
}

const char *abi_argument_word_name(enum arch arch, unsigned int word,
				   char buffer[ABI_WORD_NAME_MAX])
{
	unsigned int registers = abi_register_words(arch);

	if (word >= registers)
		snprintf(buffer, ABI_WORD_NAME_MAX, "stack+%u", (word - registers) * 8);
	else
		snprintf(buffer, ABI_WORD_NAME_MAX, "%s",
			 arch == ARCH_X86_64 ? x86_64_arguments[word] : arm64_registers[word]);
	return buffer;
}

const char *abi_result_word_name(enum arch arch, unsigned int word)
{
	if (arch == ARCH_X86_64)
		return word ? "rdx" : "rax";
	return word ? "x1" : "x0";
}

int abi_find_register(enum arch arch, const char *name)
{
	const char *const *registers = registers_of(arch);

	for (int word = 0; registers[word]; word++)
		if (!strcmp(name, registers[word]))
			return word;
	return arch == ARCH_ARM64 && !strcmp(name, "lr") ? ARM64_LINK_REGISTER : -1;
}

void abi_suggest_register(enum arch arch, struct suggestion *suggestion)
{
	const char *typed = suggestion->typed;

	/* "rdi" is as near to "r8" as to "di", but only one of them is meant. */
	if ((typed[0] == 'r' || typed[0] == 'e') && abi_find_register(arch, typed + 1) >= 0)
		suggest_offer(suggestion, typed + 1);
	for (const char *const *name = registers_of(arch); *name; name++)
		suggest_offer(suggestion, *name);
}
