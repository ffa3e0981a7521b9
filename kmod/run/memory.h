/* SPDX-License-Identifier: GPL-2.0 */
/* Reading memory that may not be there. Context: any, inside hit_enter(). */
#ifndef TAPLINE_RUN_MEMORY_H
#define TAPLINE_RUN_MEMORY_H

#include "env.h"

/* From kernel or user memory as the address says or, with @user, from user memory only. */
bool memory_read(void *to, u64 from, size_t size, bool user);

/*
 * Returns the length of the text, @most if none of that many bytes is a NUL, or -1. No read crosses
 * a page, so text that ends at the edge of mapped memory is whole. @text is aligned to a word, and it may write up to a word past @most.
 */
long memory_read_text(char *text, u64 address, size_t most, bool user);

#define MEMORY_LOAD(type, address, fault)                                       \
	({                                                                      \
		type __value;                                                   \
		__get_kernel_nofault(&__value, (type *)(address), type, fault); \
		__value;                                                        \
	})

/*
 * The kernel's own function costs several times as much. A fault at a plain kernel address goes
 * straight to the exception table, so these loads need no pagefault_disable().
 */
static __always_inline bool memory_read_word(u64 *word, u64 address, size_t size, bool user)
{
	if (unlikely(user || !arch_is_plain_kernel_address(address))) {
		u64 copy = 0;
		bool is_read = memory_read(&copy, address, size, user);

		*word = copy;
		return is_read;
	}
	if (size == sizeof(u64))
		*word = MEMORY_LOAD(u64, address, fault);
	else if (size == sizeof(u32))
		*word = MEMORY_LOAD(u32, address, fault);
	else if (size == sizeof(u16))
		*word = MEMORY_LOAD(u16, address, fault);
	else
		*word = MEMORY_LOAD(u8, address, fault);
	return true;
fault:
	return false;
}

/* 0 if the word has no NUL. Otherwise its lowest bit is in the first. */
static __always_inline u64 nuls_in(u64 word)
{
	return (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;
}

static __always_inline size_t to_page_end(u64 address)
{
	return PAGE_SIZE - (address & (PAGE_SIZE - 1));
}

/* Zeroes the rest of the word that has the byte at @size. */
static __always_inline void memory_pad(u64 *words, size_t size)
{
	words[size / sizeof(u64)] &= (1ULL << 8 * (size % sizeof(u64))) - 1;
}

/*
 * The task's own page tables may be switched out, as during a switch of tasks, only while interrupts
 * are off. The kernel's test for that is not exported.
 */
static __always_inline bool is_plain_user_address(u64 address)
{
	return likely(address >= PAGE_SIZE && in_task() && !raw_irqs_disabled() && current->mm);
}

#define MEMORY_NOT_BY_WORDS (-2)

/* Returns where the first NUL is, or else @end, or -1. It pads the word that has the NUL. */
static __always_inline long copy_text_words(u64 *text, u64 address, size_t end, bool user)
{
	for (size_t at = 0; at < end; at += sizeof(u64)) {
		u64 *to = (u64 *)((char *)text + at), word, nuls;

		if (user)
			unsafe_get_user(word, (const u64 __user *)(address + at), fault);
		else
			word = MEMORY_LOAD(u64, address + at, fault);
		nuls = nuls_in(word);
		if (nuls) {
			*to = word & (nuls - 1) & ~nuls;
			return at + (unsigned int)__builtin_ctzll(nuls) / 8;
		}
		*to = word;
	}
	return end;
fault:
	return -1;
}

/*
 * memory_read_text() and memory_pad(), with no call. It gives MEMORY_NOT_BY_WORDS for text that
 * reaches the end of its page, or that takes more care to read.
 */
static __always_inline long memory_read_text_by_words(u64 *text, u64 address, size_t most,
						      bool user)
{
	size_t end = min(most, to_page_end(address) & -sizeof(u64));
	long length = MEMORY_NOT_BY_WORDS;

	if (!user && likely(arch_is_plain_kernel_address(address))) {
		length = copy_text_words(text, address, end, false);
	} else if (user && is_plain_user_address(address)) {
		pagefault_disable();
		if (likely(user_access_begin((const void __user *)address,
					     round_up(end, sizeof(u64))))) {
			length = copy_text_words(text, address, end, true);
			user_access_end();
		}
		pagefault_enable();
	}
	if (likely(length < (long)end))
		return length;
	if (end < most)
		return MEMORY_NOT_BY_WORDS;
	memory_pad(text, most);
	return most;
}

#endif
