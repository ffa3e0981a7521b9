/* SPDX-License-Identifier: GPL-2.0 */
/* Reading memory that may not be there. Context: any, inside hit_enter(). */
#ifndef TAPLINE_RUN_MEMORY_H
#define TAPLINE_RUN_MEMORY_H

#include "env.h"

/* From kernel or user memory as the address says or, with @user, from user memory only. */
bool memory_read(void *to, u64 from, size_t size, bool user);

/*
 * Returns the length of the text, @most if none of that many bytes is a NUL, or -1. No read crosses
 * a page, so text that ends at the edge of mapped memory is whole. It may write the byte at @most.
 */
long memory_read_text(char *text, u64 address, size_t most, bool user);

#define MEMORY_LOAD(type, address, fault)                                       \
	({                                                                      \
		type __value;                                                   \
		__get_kernel_nofault(&__value, (type *)(address), type, fault); \
		__value;                                                        \
	})

/* Up to 8 bytes, as an unsigned number. The kernel's own function costs several times as much. */
static __always_inline bool memory_read_word(u64 *word, u64 address, size_t size, bool user)
{
	if (unlikely(user || !arch_is_plain_kernel_address(address) || size & (size - 1))) {
		u64 copy = 0;
		bool is_read = memory_read(&copy, address, size, user);

		*word = copy;
		return is_read;
	}
	pagefault_disable();
	if (size == sizeof(u64))
		*word = MEMORY_LOAD(u64, address, fault);
	else if (size == sizeof(u32))
		*word = MEMORY_LOAD(u32, address, fault);
	else if (size == sizeof(u16))
		*word = MEMORY_LOAD(u16, address, fault);
	else
		*word = MEMORY_LOAD(u8, address, fault);
	pagefault_enable();
	return true;
fault:
	pagefault_enable();
	return false;
}

#endif
