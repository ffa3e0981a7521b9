// SPDX-License-Identifier: GPL-2.0
#include "run/memory.h"

/* Most strings are short, so the first read is too. */
#define FIRST_TEXT_READ 32
#define LATER_TEXT_READ 256

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

bool memory_read(void *to, u64 from, size_t size, bool user)
{
	if (!arch_is_user_address(from))
		return !user && !copy_from_kernel_nofault(to, (const void *)from, size);
	/* A kernel thread runs on the page tables of whichever process came before it. */
	return from >= PAGE_SIZE && current->mm &&
	       !copy_from_user_nofault(to, (const void __user *)from, size);
}

static __always_inline size_t to_page_end(u64 address)
{
	return PAGE_SIZE - (address & (PAGE_SIZE - 1));
}

/* Goes on from @length bytes that are no NUL. */
static noinline long read_text_in_pieces(char *text, u64 address, size_t length, size_t most,
					 bool user)
{
	size_t step = FIRST_TEXT_READ;

	while (length < most) {
		size_t end = length + min3(step, most - length, to_page_end(address + length));

		if (!memory_read(text + length, address + length, end - length, user))
			return -1;
		text[end] = '\0';
		while (text[length])
			length++;
		if (length < end)
			break;
		step = LATER_TEXT_READ;
	}
	return length;
}

long memory_read_text(char *text, u64 address, size_t most, bool user)
{
	size_t whole_words = min(most, to_page_end(address)) / sizeof(u64) * sizeof(u64);
	size_t length;

	if (user || !arch_is_plain_kernel_address(address))
		return read_text_in_pieces(text, address, 0, most, user);
	pagefault_disable();
	for (length = 0; length < whole_words; length += sizeof(u64)) {
		u64 word = MEMORY_LOAD(u64, address + length, fault);
		/* The lowest bit that this sets is in the first NUL. */
		u64 nuls = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);

		__builtin_memcpy(text + length, &word, sizeof(word));
		if (nuls) {
			pagefault_enable();
			return length + __builtin_ctzll(nuls) / 8;
		}
	}
	pagefault_enable();
	return read_text_in_pieces(text, address, length, most, user);
fault:
	pagefault_enable();
	return -1;
}
