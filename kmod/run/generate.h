/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Translates a program to eBPF: its filter, then what its sink does with a hit. The code has no
 * address of the program's own in it, so that like programs can share it.
 *
 * Until the hit takes a level, R1 to R3 keep the arguments of a tap_handler, and only what is in
 * the frame can be read. From then on R6 is the struct workspace.
 */
#ifndef TAPLINE_RUN_GENERATE_H
#define TAPLINE_RUN_GENERATE_H

#include "run/assembler.h"
#include "run/quick.h"

#define WORKSPACE R6
/* Where level 0's scratch memory is in the workspace. */
#define SCRATCH_AT ((int)offsetof(struct workspace, scratch))

/* On the stack, below FP: the frame if it came in registers, and then these. */
#define REGISTER_FRAME_AT (-8 * (1 + TAP_REGISTER_WORDS))
#define LENGTH_AT REGISTER_FRAME_AT /* word 0 of such a frame is free */
#define OPERAND_AT(depth) (LENGTH_AT - 8 * (1 + (int)(depth)))
#define SAVED_LOADS 12
#define SAVED_LOAD_AT(slot) OPERAND_AT(TAPLINE_MAX_OPERANDS + 1 + (slot))
/* A hit that takes no level saves no load, and its sink may use that room and some more. */
#define STACK_WORDS 24
#define STACK_WORD_AT(index) SAVED_LOAD_AT(STACK_WORDS - 1 - (index))

/* A run of a program's ops. */
struct op_run {
	u16 first;
	u16 count;
};

struct generator {
	struct assembler as;
	const struct program *program;
	bool is_handler; /* or else quick_run() calls it, with the level taken */
	bool takes_registers; /* it is a tap_register_handler */

	/* About the point that the code has reached. */
	bool has_level;
	bool may_have_failed; /* the workspace's has_failed is yet to be looked at */
	unsigned int frame_block; /* the assembler's block in which R5 is the frame */

	/* Labels. */
	unsigned int rerun; /* for a hit that the general runner must take */
	unsigned int done; /* for one that has been ended */

	/* Loads that more than one value begins with are made once. */
	struct op_run saved[SAVED_LOADS];
	unsigned int saved_count;
	u16 available; /* a bit for each of those that has been made on every way here */
	u16 available_at[TAPLINE_MAX_TESTS + 1]; /* each test, and past the last */
};

/* Generates code that does a sink's work for an accepted hit, or returns false if it cannot. */
typedef bool sink_generator(struct generator *g);

/*
 * generate.c. Gives the program a quick path, if the kernel compiles eBPF. @sink is optional.
 * Without @allow_registers, the program's tap keeps a fire().
 */
int program_compile(struct program *program, sink_generator *sink, bool allow_registers);
/* Takes level 0, unless the hit has it. */
void generate_enter(struct generator *g);
/* Leaves for the general runner if a value could not be read. Destroys R0. */
void generate_check(struct generator *g);
/* Calls a function of the workspace. */
void generate_call(struct generator *g, const void *function);

/* generate_value.c. Once the hit has its level, each may destroy R0 to R5. */

/* Memory that is @offset bytes past a register. */
struct address {
	enum reg base;
	int offset;
};

/* Whether it needs no level: it comes from the frame, and cannot fail. */
bool value_needs_no_level(const struct generator *g, const struct tapline_value *value);
/* Whether a STRING or BYTES is short, and lies where reading it in whole words cannot fail. */
bool value_is_at_hand(const struct generator *g, const struct tapline_value *value);
/* Runs the value's ops into @to. With no level, that destroys only asm_spare(@to) too. */
void generate_word(struct generator *g, const struct tapline_value *value, enum reg to);
/* The same into R0 or R1, whichever is cheaper. Returns which. */
enum reg generate_any_word(struct generator *g, const struct tapline_value *value);
/* The same, and extends a WORD from its length. */
enum reg generate_whole_word(struct generator *g, const struct tapline_value *value);
/* The same into @to, for a value that needs no level. */
void generate_whole_frame_word(struct generator *g, const struct tapline_value *value, enum reg to);
/* Its base is neither R0 nor R4. */
struct address generate_at_hand(struct generator *g, const struct tapline_value *value);
/* Runs two values' ops into R0 and R4. */
void generate_pair(struct generator *g, const struct tapline_value *left,
		   const struct tapline_value *right);

/* For @to below: the end of the record so far. */
#define RECORD_END (-1)

/*
 * Reads a value that is no WORD and no STRINGS to offset @to of the workspace, and its size into
 * R0. One of over @longest bytes is left to the general runner, but for the mark of a cut stack.
 * It may write well past its end, so fill the scratch memory from the start on.
 */
void generate_data(struct generator *g, const struct tapline_value *value, int to, size_t longest);
/* The same for element @index of a STRINGS, whose address is at OPERAND_AT(0). */
void generate_element(struct generator *g, const struct tapline_value *value, unsigned int index);

/* generate_filter.c. Goes on for a hit that is accepted. */
struct rejection {
	unsigned int label;
	bool is_used;
};

void generate_filter(struct generator *g, struct rejection *without_level,
		     struct rejection *with_level);

/*
 * generate_record.c. Makes a record in the scratch memory, but for its header and time, and sets
 * the workspace's record_size. If it is @for_reader, words are not extended, and a short char array
 * is copied whole, as TAPLINE_REF_PADDED.
 */
void generate_record(struct generator *g, bool for_reader);

#endif
