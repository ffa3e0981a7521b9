/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The static probes that <sys/sdt.h> leaves in a file's notes, and where their arguments are. */
#ifndef TAPLINE_USER_USDT_H
#define TAPLINE_USER_USDT_H

#include "user/file.h"

#define USDT_MAX_ARGUMENTS 12

/* Its strings last as long as its file. */
struct usdt_note {
	uint64_t address;
	uint64_t semaphore; /* its address; 0 if there is none */
	const char *provider;
	const char *name;
	const char *arguments; /* as the assembler wrote them */
};

/* Start with *@at 0. False at the end, or at a damaged note. */
bool usdt_next_note(const struct user_file *file, size_t *at, struct usdt_note *note);

#define NO_REGISTER (-1)

/* The sum of all its parts: that is the value, or with @is_in_memory its address. */
struct usdt_argument {
	const char *trouble; /* a clause that can follow "cannot read X: "; or NULL */
	uint8_t size;
	bool is_signed;
	bool is_in_memory;
	int base; /* a word of pt_regs, or NO_REGISTER */
	uint8_t base_shift; /* 8 for %ah and its like */
	int index; /* likewise */
	uint8_t scale;
	bool is_in_file; /* @offset is an address in the file, to be moved as the file is */
	int64_t offset;
};

/* Returns how many there are. */
size_t usdt_parse_arguments(const struct user_file *file, const char *text,
			    struct usdt_argument arguments[USDT_MAX_ARGUMENTS]);

#endif
