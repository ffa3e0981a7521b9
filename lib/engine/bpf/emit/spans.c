// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The spans that have started and not ended, for all CPUs. A hit locks a slot for as long as it
 * takes to copy it, and nobody waits for a lock. While it has one, R9 is its set's address plus the
 * slot's offset in each array, and SLOT_INDEX says which of all slots it is.
 */
#include "engine/bpf/emit/emitter.h"

#define IN_SET(member) ((int)offsetof(struct span_set, member))

void emit_task_match(struct emitter *e, struct spot match)
{
	/* The canary is drawn when a task is made. One that calls execve() can get a new start time. */
	bool has_canary = features_member(e->features, "task_struct", "stack_canary") >= 0;
	struct assembler *as = &e->as;

	emit_task(e, false);
	ins_move(as, R0, TASK);
	ins_forget_type(as, R0);
	ins_store(as, match.base, match.offset, R0);
	emit_task_member(e, has_canary ? "stack_canary" : "start_time", WORD, 0);
	ins_store(as, match.base, match.offset + WORD, R0);
}

void emit_time_since(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	ins_move(as, R9, R0);
	ins_call(as, BPF_FUNC_ktime_get_ns);
	ins_op(as, BPF_SUB, R0, R9);
	/* Two CPUs' readings can be a little apart. */
	ins_jump_if_k(as, BPF_JSGE, R0, 0, done);
	ins_set(as, R0, 0);
	ins_bind(as, done);
}

/* Points R9 at the set, and leaves the tag in SLOT_TAG. */
static void emit_find_set(struct emitter *e, const struct span_maps *spans, struct spot match,
			  unsigned int missing)
{
	struct assembler *as = &e->as;

	ins_set(as, R0, 0);
	ins_set(as, R4, HASH_MULTIPLIER);
	for (int64_t i = 0; i < spans->match_words; i++) {
		ins_load(as, R1, match.base, match.offset + i * WORD);
		emit_hash_word(e, R0, R1);
	}
	ins_op(as, BPF_MUL, R0, R4);
	ins_op_k(as, BPF_OR, R0, 1);
	ins_store(as, FP, SLOT_TAG, R0);
	ins_op_k(as, BPF_RSH, R0, 64 - __builtin_ctz(spans->sets.count));
	ins_store(as, FP, SLOT_INDEX, R0);
	emit_lookup(e, &spans->sets, R0, missing);
	ins_move(as, R9, R0);
}

/* Goes to @locked with the index of a slot that has the tag in R2 in R3, or falls through. */
static void emit_lock_tagged(struct emitter *e, unsigned int locked)
{
	struct assembler *as = &e->as;

	for (int i = 0; i < TAPLINE_SPAN_SET; i++) {
		const struct spot lock = { R9, IN_SET(locks) + i * WORD };
		unsigned int found = ins_label(as), next = ins_label(as);

		ins_load(as, R1, R9, IN_SET(tags) + i * WORD);
		ins_jump_if(as, BPF_JEQ, R1, R2, found);
		ins_bind(as, next);
		ins_begin_rare(as, found);
		emit_try_lock(e, lock, next);
		ins_set(as, R3, i);
		ins_load(as, R1, R9, IN_SET(tags) + i * WORD);
		ins_jump_if(as, BPF_JEQ, R1, R2, locked);
		emit_unlock(e, lock);
		ins_jump(as, next);
		ins_end_rare(as);
	}
}

/* Moves R9 on to the slot whose index is in R3. */
static void emit_choose_slot(struct emitter *e)
{
	struct assembler *as = &e->as;

	/* The verifier would otherwise follow each index to the end. */
	ins_forget_type(as, R3);
	ins_op_k(as, BPF_AND, R3, TAPLINE_SPAN_SET - 1);
	ins_load(as, R0, FP, SLOT_INDEX);
	ins_op_k(as, BPF_MUL, R0, TAPLINE_SPAN_SET);
	ins_op(as, BPF_ADD, R0, R3);
	ins_store(as, FP, SLOT_INDEX, R0);
	ins_op_k(as, BPF_LSH, R3, __builtin_ctz(WORD));
	ins_op(as, BPF_ADD, R9, R3);
}

static void emit_slot(struct emitter *e, const struct span_maps *spans, unsigned int missing)
{
	ins_load(&e->as, R0, FP, SLOT_INDEX);
	emit_lookup(e, &spans->slots, R0, missing);
}

/* Starts whose ends never come would otherwise fill the table for good. */
static void emit_find_oldest(struct emitter *e)
{
	struct assembler *as = &e->as;

	ins_set(as, R3, 0);
	ins_load(as, R2, R9, IN_SET(stamps));
	for (int i = 1; i < TAPLINE_SPAN_SET; i++) {
		unsigned int next = ins_label(as);

		ins_load(as, R1, R9, IN_SET(stamps) + i * WORD);
		ins_jump_if(as, BPF_JGE, R1, R2, next);
		ins_move(as, R2, R1);
		ins_set(as, R3, i);
		ins_bind(as, next);
	}
}

void emit_span_start(struct emitter *e, const struct span_maps *spans, struct spot match,
		     struct spot carried, size_t words)
{
	struct assembler *as = &e->as;
	unsigned int locked = ins_label(as), chosen = ins_label(as), unlock = ins_label(as);
	unsigned int done = ins_label(as);

	ins_store_k(as, FP, SLOT_OUTCOME, SPAN_IS_RESTARTED);
	emit_find_set(e, spans, match, done);
	ins_load(as, R2, FP, SLOT_TAG);
	emit_lock_tagged(e, locked);
	ins_store_k(as, FP, SLOT_OUTCOME, SPAN_IS_NEW);
	ins_set(as, R2, 0);
	emit_lock_tagged(e, locked);
	ins_store_k(as, FP, SLOT_OUTCOME, SPAN_HAS_DISPLACED);
	emit_find_oldest(e);
	emit_choose_slot(e);
	/* If another hit was quicker, the start that is dropped is this one. */
	emit_try_lock(e, (struct spot){ R9, IN_SET(locks) }, done);
	ins_jump(as, chosen);

	ins_bind(as, locked);
	emit_choose_slot(e);
	ins_bind(as, chosen);
	ins_load(as, R1, FP, SLOT_TAG);
	ins_store(as, R9, IN_SET(tags), R1);
	emit_slot(e, spans, unlock);
	ins_store(as, FP, SLOT_TAG, R0);
	emit_copy_words(e, (struct spot){ R0, 0 }, match, spans->match_words);
	ins_load(as, R0, FP, SLOT_TAG);
	emit_copy_words(e, (struct spot){ R0, (int64_t)spans->match_words * WORD }, carried, words);
	/* Last, so that little of the hit's own cost falls inside the span. */
	ins_call(as, BPF_FUNC_ktime_get_ns);
	ins_store(as, R9, IN_SET(stamps), R0);
	ins_bind(as, unlock);
	emit_unlock(e, (struct spot){ R9, IN_SET(locks) });
	ins_bind(as, done);
	ins_load(as, R0, FP, SLOT_OUTCOME);
}

void emit_span_end(struct emitter *e, const struct span_maps *spans, struct spot match,
		   struct spot carried, size_t words, unsigned int none)
{
	struct assembler *as = &e->as;
	unsigned int locked = ins_label(as), other = ins_label(as);

	emit_find_set(e, spans, match, none);
	ins_load(as, R2, FP, SLOT_TAG);
	emit_lock_tagged(e, locked);
	ins_jump(as, none);

	ins_bind(as, locked);
	emit_choose_slot(e);
	emit_slot(e, spans, other);
	for (int64_t i = 0; i < spans->match_words; i++) {
		ins_load(as, R1, R0, i * WORD);
		ins_load(as, R2, match.base, match.offset + i * WORD);
		ins_jump_if(as, BPF_JNE, R1, R2, other);
	}
	emit_copy_words(e, carried, (struct spot){ R0, (int64_t)spans->match_words * WORD }, words);
	ins_load(as, R0, R9, IN_SET(stamps));
	ins_store_k(as, R9, IN_SET(tags), 0);
	emit_unlock(e, (struct spot){ R9, IN_SET(locks) });

	ins_begin_rare(as, other);
	emit_unlock(e, (struct spot){ R9, IN_SET(locks) });
	ins_jump(as, none);
	ins_end_rare(as);
}
