// SPDX-License-Identifier: GPL-2.0
#include "run/memory.h"

/* Most strings are short, so the first read is too. */
#define FIRST_TEXT_READ 32
#define LATER_TEXT_READ 256

static bool read_plain(char *to, u64 from, size_t size)
{
	size_t at = 0;

	for (; at + sizeof(u64) <= size; at += sizeof(u64)) {
		u64 word = MEMORY_LOAD(u64, from + at, fault);

		__builtin_memcpy(to + at, &word, sizeof(word));
	}
	for (; at < size; at++)
		to[at] = MEMORY_LOAD(char, from + at, fault);
	return true;
fault:
	return false;
}

static __always_inline bool read_anywhere(void *to, u64 from, size_t size, bool user)
{
	/* A kernel thread runs on the page tables of whichever process came before it. */
	if (arch_is_user_address(from))
		return from >= PAGE_SIZE && current->mm &&
		       !copy_from_user_nofault(to, (const void __user *)from, size);
	if (user)
		return false;
	if (arch_is_plain_kernel_address(from) && arch_is_plain_kernel_address(from + size))
		return read_plain(to, from, size);
	return !copy_from_kernel_nofault(to, (const void *)from, size);
}

bool memory_read(void *to, u64 from, size_t size, bool user)
{
	return read_anywhere(to, from, size, user);
}

/* There must be one. */
static __always_inline size_t find_nul(const char *text, size_t at)
{
	for (;; at += sizeof(u64)) {
		u64 word;

		__builtin_memcpy(&word, text + at, sizeof(word));
		if (nuls_in(word))
			return at + (size_t)__builtin_ctzll(nuls_in(word)) / 8;
	}
}

long memory_read_text(char *text, u64 address, size_t most, bool user)
{
	long whole = memory_read_text_by_words((u64 *)text, address, most,
					       user || arch_is_user_address(address));
	size_t length = 0, step = FIRST_TEXT_READ;

	if (whole != MEMORY_NOT_BY_WORDS)
		return whole;
	while (length < most) {
		size_t end = length + min3(step, most - length, to_page_end(address + length));

		if (!read_anywhere(text + length, address + length, end - length, user))
			return -1;
		text[end] = '\0';
		length = find_nul(text, length);
		if (length < end)
			break;
		step = LATER_TEXT_READ;
	}
	return length;
}
