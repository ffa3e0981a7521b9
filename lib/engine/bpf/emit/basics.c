// SPDX-License-Identifier: LGPL-2.1-or-later
/* The small pieces of code that all the others are made of. */
#include "engine/bpf/emit/emitter.h"

/* Past this, a helper's loop is about as quick, and far shorter. */
#define UNROLLED_WORDS 32

static void emit_program(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int end = ins_label(as);

	e->features = &e->engine->features;
	e->ignored = end;
	ins_move(as, CONTEXT, R1);
	e->hook->emit(e);
	if (e->ignored != end)
		ins_bind(as, e->ignored);
	if (e->holds_lane_to_end)
		emit_unlock(e, (struct spot){ LANE, IN_LANE(lock) });
	if (e->running_word) {
		emit_plan_word(e, e->running_word);
		ins_store_k(as, R2, 0, false);
	}
	ins_bind(as, end);
	/* Anything else would keep the hit from others who sample the event. */
	ins_return(as, e->hook->kind == HOOK_EVENT);
}

int emit_and_load(const struct ebpf *engine, const struct ebpf_plan *plan, struct hook *hook)
{
	struct emitter e = { .engine = engine, .plan = plan, .hook = hook };
	int result;

	emit_program(&e);
	result = hook_load(hook, &e.as);
	assembler_release(&e.as);
	return result;
}

int64_t member_at(struct emitter *e, const char *structure, const char *path)
{
	int64_t offset = features_member(e->features, structure, path);

	if (offset < 0)
		ins_fail(&e->as, -ENODATA);
	return offset;
}

void emit_lookup(struct emitter *e, const struct map *map, enum reg index, unsigned int missing)
{
	struct assembler *as = &e->as;

	ins_store_sized(as, sizeof(uint32_t), FP, SLOT_KEY, index);
	ins_map(as, R1, map->fd);
	ins_sum(as, R2, FP, SLOT_KEY);
	ins_call(as, BPF_FUNC_map_lookup_elem);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, missing);
}

void emit_increment(struct emitter *e, struct spot word)
{
	ins_load(&e->as, R1, word.base, word.offset);
	ins_op_k(&e->as, BPF_ADD, R1, 1);
	ins_store(&e->as, word.base, word.offset, R1);
}

/* Without an exchange, whoever finds only its own addition there has the lock. */
void emit_try_lock(struct emitter *e, struct spot lock, unsigned int taken)
{
	struct assembler *as = &e->as;
	unsigned int back_out = ins_label(as);

	ins_set(as, R1, 1);
	if (e->features->has_exchange) {
		ins_atomic(as, BPF_XCHG, lock.base, lock.offset, R1);
		ins_jump_if_k(as, BPF_JNE, R1, 0, taken);
		return;
	}
	ins_atomic(as, BPF_ADD, lock.base, lock.offset, R1);
	ins_load(as, R1, lock.base, lock.offset);
	ins_jump_if_k(as, BPF_JNE, R1, 1, back_out);
	ins_begin_rare(as, back_out);
	emit_unlock(e, lock);
	ins_jump(as, taken);
	ins_end_rare(as);
}

void emit_unlock(struct emitter *e, struct spot lock)
{
	ins_set(&e->as, R1, e->features->has_exchange ? 0 : -1);
	if (e->features->has_exchange)
		emit_store_release(e, lock, R1);
	else
		ins_atomic(&e->as, BPF_ADD, lock.base, lock.offset, R1);
}

/* On x86-64, where a kernel may lack the exchange, any atomic operation is a barrier. */
void emit_barrier(struct emitter *e)
{
	ins_set(&e->as, R1, 0);
	ins_atomic(&e->as, e->features->has_exchange ? BPF_XCHG : BPF_ADD, LANE, IN_LANE(step), R1);
}

void emit_store_release(struct emitter *e, struct spot word, enum reg from)
{
	if (is_x86_64(e))
		ins_store(&e->as, word.base, word.offset, from);
	else
		ins_atomic(&e->as, BPF_XCHG, word.base, word.offset, from);
}

void emit_least(struct emitter *e, enum reg to, enum reg other)
{
	unsigned int done = ins_label(&e->as);

	ins_jump_if(&e->as, BPF_JLE, to, other, done);
	ins_move(&e->as, to, other);
	ins_bind(&e->as, done);
}

void emit_copy_words(struct emitter *e, struct spot to, struct spot from, size_t count)
{
	struct assembler *as = &e->as;

	if (count > UNROLLED_WORDS) {
		ins_sum(as, R1, to.base, to.offset);
		ins_set(as, R2, count * WORD);
		ins_sum(as, R3, from.base, from.offset);
		ins_call(as, BPF_FUNC_probe_read_kernel);
		return;
	}
	for (int64_t at = 0; at < (int64_t)count * WORD; at += WORD) {
		ins_load(as, R1, from.base, from.offset + at);
		ins_store(as, to.base, to.offset + at, R1);
	}
}

void emit_clear_words(struct emitter *e, struct spot to, size_t count)
{
	for (int64_t at = 0; at < (int64_t)count * WORD; at += WORD)
		ins_store_k(&e->as, to.base, to.offset + at, 0);
}

void emit_hash_word(struct emitter *e, enum reg hash, enum reg word)
{
	struct assembler *as = &e->as;

	ins_op(as, BPF_XOR, hash, word);
	ins_op(as, BPF_MUL, hash, R4);
	/* A product's upper bits are the good ones. */
	ins_swap_bytes(as, hash, WORD);
}

struct loop emit_loop(struct emitter *e, int slot)
{
	struct loop loop = { slot, ins_label(&e->as) };

	/* Older verifiers remember only what a register put on the stack. */
	ins_set(&e->as, R1, 0);
	ins_store(&e->as, FP, slot, R1);
	ins_bind(&e->as, loop.top);
	return loop;
}

void emit_repeat(struct emitter *e, struct loop loop, unsigned int most)
{
	emit_increment(e, (struct spot){ FP, loop.slot });
	ins_jump_if_k(&e->as, BPF_JLT, R1, most, loop.top);
}
