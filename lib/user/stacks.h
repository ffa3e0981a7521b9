/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Names the frames of programs' stacks. An address means nothing without its process, so a stack is
 * first resolved: each frame becomes a file address, which says which file and where in it. Those
 * are the same in every process, and can be named at any later time, as the kernel's addresses are.
 */
#ifndef TAPLINE_USER_STACKS_H
#define TAPLINE_USER_STACKS_H

#include "kernel/symbols/symbols.h"
#include "user/spaces.h"

struct user_stacks;

/* No address of a program or of the kernel starts with this byte. */
#define FILE_ADDRESS_TAG 0x7eULL

static inline bool is_file_address(uint64_t address)
{
	return address >> 56 == FILE_ADDRESS_TAG;
}

/* NULL for lack of memory. */
struct user_stacks *user_stacks_create(void);
void user_stacks_destroy(struct user_stacks *stacks);

/*
 * Follows all processes from a start to its stop, which may nest. It has a thread for that, since a
 * file must be found soon after it is mapped, however rarely its caller reads.
 */
int user_stacks_start(struct user_stacks *stacks, struct tapline_error **error);
void user_stacks_stop(struct user_stacks *stacks);
/* Takes in what one process has mapped now, and follows nothing. */
int user_stacks_read_process(struct user_stacks *stacks, uint32_t pid);

/*
 * Turns the @count words of a user stack of abi/plan.h into its frames, and returns how many those
 * are. One that is in no file keeps its address. *@cut is then whether the stack ends early.
 */
size_t user_stacks_resolve(struct user_stacks *stacks, uint64_t *words, size_t count,
			   struct period period, bool *cut);
/* A place that has no symbol gets its file's name, with no module. */
bool user_stacks_name(struct user_stacks *stacks, uint64_t address, struct symbol_match *match);

#endif
