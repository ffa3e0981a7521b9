/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Calling conventions: where a function's arguments and result lie, and what registers are called. */
#ifndef TAPLINE_KERNEL_TYPES_ABI_H
#define TAPLINE_KERNEL_TYPES_ABI_H

#include "kernel/types/type.h"

struct arena;
struct suggestion;

enum arch {
	ARCH_X86_64,
	ARCH_ARM64,
};

/* A word is an index for TAPLINE_OP_ARG or, for a result, for TAPLINE_OP_RETVAL. */
enum location_kind {
	LOCATION_UNKNOWN, /* refuse it, with @reason */
	LOCATION_NONE, /* void, or an empty struct: there is no value */
	/*
	 * Byte N of the value is byte N % 8 of word @word + N / 8. Whatever lies past the value's
	 * size is garbage.
	 */
	LOCATION_WORDS,
	/*
	 * The value is in memory, at the address in argument word @word. The function may change it
	 * there, so at an exit an argument is no longer what was passed. For a result, the address
	 * is in return register @word.
	 */
	LOCATION_REFERENCE,
	LOCATION_CONSTANT, /* the compiler made this copy for calls that pass @constant */
};

struct location {
	enum location_kind kind;
	uint32_t word;
	uint32_t word_count;
	uint64_t constant;
	const char *reason; /* a clause that can follow "cannot read X: " */
	const char *doubt; /* a clause on why the value may not be there after all; or NULL */
};

struct argument {
	const char *name; /* "" if it has none */
	struct type type;
	struct location location;
	bool is_string; /* a char * that is known to lead to text */
};

struct prototype {
	const char *text; /* in C */
	struct argument *arguments; /* of a tracepoint: without __data, so the first is in word 1 */
	size_t argument_count;
	struct argument result;
	bool is_variadic;
	bool is_unproven; /* the arguments' places are only the convention's, which it may not follow */
	bool words_known; /* @word_count covers all that any caller passes: TAPLINE_PLAN_PROTOTYPE */
	uint32_t word_count; /* one past the last word that is known to be in use */
};

/*
 * Fills in all but the text, from a function type. The caller frees prototype->arguments. Fails
 * only for lack of memory.
 */
int abi_lay_out(enum arch arch, struct type function, struct prototype *prototype);
/* A whole one, in @arena. NULL for lack of memory. @text is taken over, and may be NULL for that. */
struct prototype *prototype_create(struct arena *arena, enum arch arch, struct type function,
				   char *text);

const char *arch_name(enum arch arch);
/* How many of the argument words are registers. */
unsigned int abi_register_words(enum arch arch);

#define ABI_WORD_NAME_MAX 24

/* Such as "rdx", "x2" or "stack+8", which counts from the first word passed on the stack. */
const char *abi_argument_word_name(enum arch arch, unsigned int word,
				   char buffer[ABI_WORD_NAME_MAX]);
const char *abi_result_word_name(enum arch arch, unsigned int word);

/* The word of pt_regs that kprobe events call %@name, or -1. */
int abi_find_register(enum arch arch, const char *name);
/* The reverse, for a word that it has given. */
const char *abi_register_name(enum arch arch, unsigned int word);
void abi_suggest_register(enum arch arch, struct suggestion *suggestion);

#endif
