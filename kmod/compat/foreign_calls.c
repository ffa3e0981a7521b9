// SPDX-License-Identifier: GPL-2.0
/* This includes no other header: before 6.11, arm64's table defines __NR_* with 32-bit numbers. */
#include "compat/foreign_calls.h"

#define __SYSCALL(number, function) [BASE + (number)] = #function,
#define __SYSCALL_NORETURN(number, function) [BASE + (number)] = #function,
#define __SYSCALL_WITH_COMPAT(number, native, function) [BASE + (number)] = #function,

const char *const foreign_call_functions[] = {
#define BASE 0
#if defined(CONFIG_IA32_EMULATION)
#include <asm/syscalls_32.h>
#elif defined(CONFIG_ARM64) && defined(CONFIG_COMPAT) && __has_include(<asm/syscall_table_32.h>)
#include <asm/syscall_table_32.h>
#elif defined(CONFIG_ARM64) && defined(CONFIG_COMPAT)
#include <asm/unistd32.h>
#endif
#undef BASE

#ifdef CONFIG_X86_X32_ABI
#define BASE FOREIGN_X32_BASE
#include <asm/syscalls_x32.h>
#endif
};

#define COUNT (sizeof(foreign_call_functions) / sizeof(*foreign_call_functions))

_Static_assert(COUNT <= FOREIGN_CALL_LIMIT, "a table of system calls has outgrown its room");
const unsigned int foreign_call_count = COUNT;
