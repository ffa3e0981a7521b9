/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Translates a plan to eBPF. A function called emit_... writes the code that does what its comment
 * says. Unless that says otherwise, the code destroys R0 to R5 and R9. Where it takes a label
 * called @fault, it goes there if a value cannot be read.
 */
#ifndef TAPLINE_ENGINE_BPF_EMIT_EMITTER_H
#define TAPLINE_ENGINE_BPF_EMIT_EMITTER_H

#include "engine/bpf/connection.h"
#include "util/cleanup.h"
#include "util/hash.h"

#define ARM64_ADDRESS_BITS 48
#define CONTEXT R6
#define LANE R7
#define TASK R8

#define WORD ((int)sizeof(uint64_t))
#define IN_LANE(member) ((int)offsetof(struct lane, member))

/* TS_COMPAT, in a task's thread_info.status. */
#define X86_IN_32_BIT_CALL 2

/* The program's stack, as offsets from FP. */
enum {
	SLOT_CPU = -1 * WORD,
	SLOT_KEY = -2 * WORD, /* of a map */
	SLOT_READ = -3 * WORD, /* what a helper has read */
	SLOT_BOUND = -4 * WORD,
	SLOT_LOOP = -5 * WORD,
	SLOT_OUTER_LOOP = -6 * WORD,
	SLOT_TAG = -7 * WORD,
	SLOT_INDEX = -8 * WORD,
	SLOT_OUTCOME = -9 * WORD,
	SLOT_TURN = -10 * WORD,
	SLOT_MATCH = -12 * WORD, /* two words */
	SLOT_OPERANDS = SLOT_MATCH - (TAPLINE_MAX_OPERANDS - 1) * WORD,
	/* What a source keeps for the whole hit. */
	FRAME_WORDS = TAPLINE_MAX_ARG_WORDS + 3,
	SLOT_FRAME = SLOT_OPERANDS - FRAME_WORDS * WORD,
};

struct spot {
	enum reg base;
	int64_t offset;
};

/* What a value's ops give: a number in R0, or the address of memory that can always be read. */
struct operand {
	bool is_spot;
	struct spot spot;
	/* The offsets, from the same base, at which that memory begins and ends. */
	int64_t first;
	int64_t end;
	bool has_bound; /* in SLOT_BOUND */
};

static inline struct operand operand_at(struct spot spot, int64_t size)
{
	return (struct operand){ true, spot, spot.offset, spot.offset + size, false };
}

/* Where text or bytes go: an offset in the lane, and with @is_at_end, the record's size past it. */
struct destination {
	int offset;
	bool is_at_end;
};

struct emitter {
	struct assembler as;
	const struct ebpf *engine;
	const struct features *features;
	const struct ebpf_plan *plan; /* NULL for a program of the engine's own */
	const struct hook *hook;

	bool has_task; /* in TASK */
	bool has_lane; /* in LANE, and locked */
	bool holds_lane_to_end; /* even if the hit is ignored */
	size_t running_word; /* for emit_plan_word(): it is cleared as the program ends; or 0 */
	struct destination destination;

	/* The ends of a hit. The first counts nothing; the others are for one that has its lane. */
	unsigned int ignored;
	unsigned int filtered;
	unsigned int done;
};

/* Writes the program of @hook, and loads it. */
int emit_and_load(const struct ebpf *engine, const struct ebpf_plan *plan, struct hook *hook);

/* ---- basics.c ---- */

/* Fails the program if the kernel's types have no such member. */
int64_t member_at(struct emitter *e, const char *structure, const char *path);

static inline bool is_x86_64(const struct emitter *e)
{
	return e->features->arch == ARCH_X86_64;
}

static inline struct spot spot_past(struct spot spot, int64_t bytes)
{
	return (struct spot){ spot.base, spot.offset + bytes };
}

/* Points R0 at the element whose index is in @index. */
void emit_lookup(struct emitter *e, const struct map *map, enum reg index, unsigned int missing);
/* These destroy only R1 and R5. */
void emit_increment(struct emitter *e, struct spot word);
void emit_try_lock(struct emitter *e, struct spot lock, unsigned int taken);
void emit_unlock(struct emitter *e, struct spot lock);
void emit_barrier(struct emitter *e);
/* No earlier access comes after it. It destroys only @from. */
void emit_store_release(struct emitter *e, struct spot word, enum reg from);
/* Leaves the lesser in @to. */
void emit_least(struct emitter *e, enum reg to, enum reg other);
/* Both keep R9, and R0 too unless more than UNROLLED_WORDS are copied. */
void emit_copy_words(struct emitter *e, struct spot to, struct spot from, size_t count);
void emit_clear_words(struct emitter *e, struct spot to, size_t count);
/* Mixes a word into @hash, given HASH_MULTIPLIER in R4. It destroys only @word. */
void emit_hash_word(struct emitter *e, enum reg hash, enum reg word);

/* A loop that the verifier can see the end of. Its count, from 0, is in @slot. */
struct loop {
	int slot;
	unsigned int top;
};

struct loop emit_loop(struct emitter *e, int slot);
/* Goes round again, unless it has run @most times. */
void emit_repeat(struct emitter *e, struct loop loop, unsigned int most);

/* ---- memory.c ---- */

enum address_space {
	SPACE_ANY, /* as the address says */
	SPACE_USER,
	SPACE_KERNEL,
};

/* Replaces R0 with the @size bytes that lie @offset past it. */
void emit_read(struct emitter *e, size_t size, int64_t offset, enum address_space space,
	       unsigned int fault);
/* Comes before emit_copy(), with the address in R9, which it keeps. */
void emit_check_address(struct emitter *e, enum address_space space, unsigned int fault);
/*
 * Copies R2 bytes from R9, which it keeps, to R1. As text, it stops at a NUL and always writes one,
 * and R0 is the length with that.
 */
void emit_copy(struct emitter *e, enum address_space space, bool is_text, unsigned int fault);
/* Sets R1 to 0 or more for a user's address, and less for the kernel's. */
void emit_side_of(struct emitter *e, enum reg address);

/* ---- task.c. Each of the values is left in R0. ---- */

/* Has TASK valid for what follows. With @keep, every later path must lead through here. */
void emit_task(struct emitter *e, bool keep);
/* Of the current task, once TASK is valid. It keeps R9. */
void emit_task_member(struct emitter *e, const char *path, size_t size, int64_t offset);
/* As the owner numbers them. The first is of the current task, and the other of the one in R0. */
void emit_own_id(struct emitter *e, bool of_process);
void emit_id_of(struct emitter *e, bool of_process, unsigned int fault);
/* It keeps R9, as does emit_per_cpu_offset(). */
void emit_context(struct emitter *e, unsigned int fault);
void emit_per_cpu_offset(struct emitter *e);
void emit_task_value(struct emitter *e, enum tapline_task_value which, unsigned int fault);
/* Points R0 at the byte for the id in R0. */
void emit_task_byte(struct emitter *e, const struct map *map, unsigned int missing);

/* ---- hit.c ---- */

/* The whole program of a plan's main hook. */
void emit_hit(struct emitter *e);
/* How any other program of a plan begins. */
void emit_opening(struct emitter *e);
/* These destroy only R1, R2 and R5. */
#define emit_count(e, counter) emit_count_at(e, offsetof(struct tapline_plan_counters, counter))
void emit_count_at(struct emitter *e, size_t offset);
/* Points R2 that far into this CPU's part of the plan's page. */
void emit_plan_word(struct emitter *e, size_t offset);
void emit_loss(struct emitter *e, enum tapline_loss cause);
/* Whether the sink is to test the scope, because a span's hits can be on either side of it. */
bool defers_scope(const struct emitter *e);
void emit_scope(struct emitter *e, unsigned int outside);
/* The same without its CPUs. */
void emit_process_scope(struct emitter *e, unsigned int outside);
/* Ends the program, with a loss unless the call is outside the scope. */
void emit_missed_call(struct emitter *e);
/* For a plan that wants only the hits of marked tasks. */
void emit_inside_check(struct emitter *e, unsigned int outside);
void emit_enter_mark(struct emitter *e, unsigned int full);
void emit_leave_mark(struct emitter *e, unsigned int unmarked);

/* ---- value.c ---- */

struct operand emit_ops(struct emitter *e, const struct tapline_value *value, unsigned int fault);
/* Puts it in R0, if it is not there. */
void emit_number(struct emitter *e, struct operand *operand);
/* A TAPLINE_VALUE_WORD in R0, extended. */
void emit_word(struct emitter *e, const struct tapline_value *value, unsigned int fault);
/* How many of the @size bytes there one load can read. */
size_t operand_step(const struct operand *operand, int64_t offset, size_t size);
/* Whether a value is a short array that can always be read. It writes no code. */
bool is_sure_array(const struct emitter *e, const struct tapline_value *value);
bool needs_lane(const struct emitter *e, const struct tapline_value *value);

/* ---- contents.c, path.c, stack.c and user_stack.c ---- */

void emit_destination(struct emitter *e, enum reg to);
/*
 * Reads a value that is no WORD to the destination, within the lane's room, and pads its last word
 * with zeros. Sets the lane's length and flags. It may write a word or two past the room.
 */
void emit_contents(struct emitter *e, const struct tapline_value *value, unsigned int fault);
/* The same for the text at R0. */
void emit_string(struct emitter *e, enum address_space space, unsigned int fault);
/* Copies an array of which is_sure_array() holds to that offset in the lane. */
void emit_sure_array(struct emitter *e, const struct tapline_value *value, int offset);
/* Copies the lane's length of bytes from R9 to the destination, and cuts them to the room. */
void emit_fitted_copy(struct emitter *e, enum address_space space, unsigned int fault);
/* The same for the bytes from R1 up to R0 of a @buffer in the lane. */
void emit_copy_from_lane(struct emitter *e, int buffer, unsigned int fault);

/* From the lane's address. Each of these three leaves the padding to emit_contents(). */
void emit_path(struct emitter *e, bool is_dentry, unsigned int fault);
void emit_stack(struct emitter *e, unsigned int most, unsigned int fault);
void emit_user_stack(struct emitter *e, unsigned int most, unsigned int fault);
/* Copies the lane's frames to the destination, and binds @empty to code that leaves none there. */
void emit_keep_frames(struct emitter *e, unsigned int most, unsigned int empty, unsigned int fault);
/* At the first instruction of a program's function. It needs the lane. */
void emit_user_caller(struct emitter *e, unsigned int fault);

/* For sources. Fills in the lane's frames, from its start to its end, which count in bytes. */
void emit_frames(struct emitter *e, unsigned int most, unsigned int fault);
/* Loads the frame at the start into R0. */
void emit_first_frame(struct emitter *e, unsigned int fault);
/* Moves the start past the frames that lead from a tracepoint to its program. */
void emit_skip_tracing_frames(struct emitter *e, unsigned int fault);
/* Makes a plain address of the return address in R0. A tracer's stand-in is a fault. */
void emit_check_caller(struct emitter *e, unsigned int fault);

/* ---- filter.c and glob.c ---- */

bool filter_needs_lane(const struct emitter *e);
void emit_filter(struct emitter *e, unsigned int rejected);

/* A pattern as an automaton, whose bit N says that N characters past the prefix have matched. */
struct glob {
	char prefix[TAPLINE_MAX_PATTERN + 1];
	size_t prefix_length;
	unsigned int length;
	uint64_t stars; /* the states that any character keeps */
	uint64_t steps[256]; /* for each character, the states that it leads into */
};

/* False if it has too many states for a word. */
bool glob_compile(const char *pattern, struct glob *glob);

/* ---- spans.c ---- */

enum span_outcome {
	SPAN_IS_NEW,
	SPAN_IS_RESTARTED,
	SPAN_HAS_DISPLACED,
};

/* Opens a span, stamps it, and leaves an enum span_outcome in R0. */
void emit_span_start(struct emitter *e, const struct span_maps *spans, struct spot match,
		     struct spot carried, size_t words);
/* Closes one, and leaves its stamp in R0. */
void emit_span_end(struct emitter *e, const struct span_maps *spans, struct spot match,
		   struct spot carried, size_t words, unsigned int none);
/* Turns the stamp in R0 into the ns since. */
void emit_time_since(struct emitter *e);
/* Two words that tell the current task from any other, past or present. */
void emit_task_match(struct emitter *e, struct spot match);

/* ---- The sinks: record.c, ring.c and stat.c. Each ends the hit. ---- */

void emit_ring_sink(struct emitter *e);
void emit_span_sink(struct emitter *e);
void emit_stat_sink(struct emitter *e);
/* Adds the record in the scratch memory to the ring. Its size is most often @usual, or else 0. */
void emit_append(struct emitter *e, size_t usual);

#endif
