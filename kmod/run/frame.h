/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a source hands to a hit: a frame, which is words in a layout of the source's own, and the
 * operations that read it. Nothing outside the source knows that layout.
 */
#ifndef TAPLINE_RUN_FRAME_H
#define TAPLINE_RUN_FRAME_H

#include "abi/plan.h"
#include "env.h"

struct hit;
struct tap;

/* Context: any, with preemption off. @caller is the hook's return address, or 0. */
typedef void tap_handler(const struct tap *tap, const u64 *frame, unsigned long caller);
/* The same for a hit that has no more than words 1 to 4 of its frame, still in their registers. */
typedef void tap_register_handler(const struct tap *tap, u64 word1, u64 word2, u64 word3,
				  u64 word4);

#define TAP_REGISTER_WORDS 4

/* What a site calls. A program has one of the two. */
struct tap {
	tap_handler *fire;
	tap_register_handler *fire_registers;
};

/* Start ops that only a source's lower() makes. */
enum {
	OP_FRAME = TAPLINE_OP_COUNT, /* word @index of the frame */
	OP_FRAME_ADDRESS, /* the frame's address. Its first @index bytes can always be read. */
};

/* Of a lowered op. */
static inline bool op_is_start(const struct tapline_op *op)
{
	return op->code < TAPLINE_OP_FIRST_STEP || op->code >= OP_FRAME;
}

/* What unwind() may write beyond the entries that it was asked for. */
#define UNWIND_SPARE_ENTRIES 32

/* Context of all but lower(): a hit that has its level. */
struct frame_ops {
	/* Turns a start op into one of the two above, if it is that simple. */
	void (*lower)(struct tapline_op *op);
	/* Reads what lower() left of ARG, RETVAL, REGISTER, STACK, CALLER, DURATION and EVENT. */
	bool (*fetch)(const struct hit *hit, const struct tapline_op *op, u64 *value);
	/* Gives up to @most return addresses of the traced code. Returns how many, or -1. */
	int (*unwind)(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut);
	/* Optional. Where the kernel's own probe would say it hit; an exit adds its caller. */
	void (*locate)(const struct hit *hit, unsigned long addresses[2]);
	/*
	 * Optional. Changes or replaces @regs, which perf_fetch_caller_regs() gave, so that perf
	 * puts a sample down to the traced code at @address. @spare lasts as long as @regs.
	 */
	struct pt_regs *(*sample_registers)(const struct hit *hit, struct pt_regs *regs,
					    unsigned long address, unsigned long spare[2]);
	/* Optional. The flags of a struct trace_entry, as they were when the hit happened. */
	u8 (*trace_flags)(const struct hit *hit);
	/* For an entry. Its caller or, where that cannot be told, another tracer's stand-in. */
	unsigned long (*best_caller)(const struct hit *hit);
	/* For an exit. The data of its struct call_entry. */
	void *(*call_data)(const struct hit *hit);
	/* Whether its sites can call a tap's fire_registers(). */
	bool has_register_words;
};

#define CALL_DATA_WORDS 4

/* A call that is beginning, and whose exit is probed. */
struct call_entry {
	void *data; /* CALL_DATA_WORDS that last until its exit */
	const u64 *register_args;
	const u64 *stack_args;
	/* Context: a hit that has its level. False if it cannot be told. */
	bool (*find_caller)(const struct call_entry *entry, u64 *caller);
};

#endif
