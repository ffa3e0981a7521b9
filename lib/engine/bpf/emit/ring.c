// SPDX-License-Identifier: LGPL-2.1-or-later
/* The writing side of a ring, as abi/ring.h has it. The lock of its lane gives it one writer. */
#include "engine/bpf/emit/emitter.h"

#define IN_PACKET(member) ((int)offsetof(struct tapline_packet, member))
#define OFFSET_MASK (TAPLINE_PACKET_SIZE - 1)
#define PACKET_BITS __builtin_ctz(TAPLINE_PACKET_SIZE)
/* Records stop short of a packet's end, so a head that is there means that it is closed. */
#define PACKET_USABLE (TAPLINE_PACKET_SIZE - WORD)
#define TASK_RECORD_SIZE ((int)sizeof(struct tapline_task_record))
#define TIME_AT (IN_LANE(scratch) + (int)offsetof(struct tapline_record, time))

#define HEAD ((struct spot){ LANE, IN_LANE(state.head) })

/* Points R0 at the position in R9, which it destroys. */
static void emit_locate(struct emitter *e, unsigned int missing)
{
	const struct ebpf_rings *rings = &e->engine->rings;
	struct assembler *as = &e->as;

	ins_load(as, R0, LANE, IN_LANE(ring_size));
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_op(as, BPF_AND, R9, R0);
	ins_load(as, R0, LANE, IN_LANE(ring_at));
	ins_op(as, BPF_ADD, R9, R0);
	ins_move(as, R0, R9);
	ins_op_k(as, BPF_RSH, R0, __builtin_ctzll(rings->chunk_size));
	emit_lookup(e, &rings->chunks, R0, missing);
	ins_op_k(as, BPF_AND, R9, rings->chunk_size - WORD);
	ins_op(as, BPF_ADD, R0, R9);
}

/* Keeps that part of the task record, which is in R0, up to date. */
static void emit_note_task(struct emitter *e, int offset, size_t size)
{
	struct assembler *as = &e->as;
	unsigned int changed = ins_label(as), done = ins_label(as);

	ins_load_sized(as, size, R1, LANE, offset);
	ins_jump_if(as, BPF_JNE, R0, R1, changed);
	ins_bind(as, done);
	ins_begin_rare(as, changed);
	ins_store_sized(as, size, LANE, offset, R0);
	ins_store_k(as, LANE, IN_LANE(task_size), TASK_RECORD_SIZE);
	ins_jump(as, done);
	ins_end_rare(as);
}

static void emit_task_record(struct emitter *e)
{
	emit_own_id(e, true);
	emit_note_task(e, IN_LANE(task.pid), sizeof(uint32_t));
	emit_own_id(e, false);
	emit_note_task(e, IN_LANE(task.tid), sizeof(uint32_t));
	for (int at = 0; at < 2 * WORD; at += WORD) {
		emit_task_member(e, "comm", WORD, at);
		emit_note_task(e, IN_LANE(task.comm) + at, WORD);
	}
}

static void emit_close_packet(struct emitter *e, unsigned int missing)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	ins_load(as, R9, LANE, IN_LANE(position));
	ins_move(as, R0, R9);
	ins_op_k(as, BPF_AND, R0, OFFSET_MASK);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, done);
	ins_op(as, BPF_SUB, R9, R0);
	emit_locate(e, missing);
	ins_load(as, R1, LANE, IN_LANE(position));
	ins_move(as, R2, R1);
	ins_op_k(as, BPF_AND, R2, OFFSET_MASK);
	ins_store_sized(as, sizeof(uint32_t), R0, IN_PACKET(used), R2);
	ins_op_k(as, BPF_OR, R1, OFFSET_MASK);
	ins_op_k(as, BPF_ADD, R1, 1);
	ins_store(as, LANE, IN_LANE(position), R1);
	ins_bind(as, done);
}

/*
 * Goes to @full unless the next packet may be written. The stores to it depend on the load of what
 * has been released, which orders them after the reader's loads.
 */
static void emit_check_room(struct emitter *e, unsigned int full)
{
	struct assembler *as = &e->as;
	unsigned int held = ins_label(as), check = ins_label(as), done = ins_label(as);

	ins_load(as, R0, LANE, IN_LANE(position));
	ins_op_k(as, BPF_RSH, R0, PACKET_BITS);
	ins_load(as, R3, LANE, IN_LANE(ring_size));
	ins_op_k(as, BPF_RSH, R3, PACKET_BITS);
	if (e->engine->rings.overwrite) {
		/* Either this sees the hold, or the reader sees the busy mark. See ebpf_hold(). */
		emit_barrier(e);
		ins_map_value(as, R1, e->engine->shared.fd, offsetof(struct shared, hold));
		ins_load(as, R1, R1, 0);
		ins_jump_if_k(as, BPF_JNE, R1, 0, held);
		/* A hold protects the newest three quarters, which leaves room for what follows. */
		ins_move(as, R2, R3);
		ins_op_k(as, BPF_RSH, R2, 2);
		ins_op(as, BPF_SUB, R3, R2);
		ins_jump_if(as, BPF_JLT, R0, R3, done);
		ins_op(as, BPF_SUB, R0, R3);
		ins_op_k(as, BPF_ADD, R0, 1);
		ins_store(as, LANE, IN_LANE(state.oldest), R0);
		ins_jump(as, done);
	}
	ins_bind(as, held);
	ins_load(as, R1, LANE, IN_LANE(released));
	ins_load(as, R2, LANE, IN_LANE(state.oldest));
	ins_jump_if(as, BPF_JGE, R1, R2, check);
	ins_move(as, R1, R2);
	ins_bind(as, check);
	ins_op(as, BPF_SUB, R0, R1);
	ins_jump_if(as, BPF_JGE, R0, R3, full);
	ins_bind(as, done);
}

static void emit_open_packet(struct emitter *e, unsigned int missing)
{
	struct assembler *as = &e->as;

	ins_load(as, R9, LANE, IN_LANE(position));
	emit_locate(e, missing);
	ins_load(as, R1, LANE, IN_LANE(position));
	ins_sum(as, R2, R1, sizeof(struct tapline_packet));
	ins_store(as, LANE, IN_LANE(position), R2);
	ins_op_k(as, BPF_RSH, R1, PACKET_BITS);
	ins_store(as, R0, IN_PACKET(sequence), R1);
	emit_copy_words(e, (struct spot){ R0, IN_PACKET(lost) },
			(struct spot){ LANE, IN_LANE(state.lost) }, 2);
	/* The size is 0 for now, and the level follows the CPU. */
	ins_load_sized(as, sizeof(uint32_t), R1, LANE, IN_LANE(cpu));
	ins_op_k(as, BPF_LSH, R1, 32);
	ins_store(as, R0, IN_PACKET(used), R1);
	ins_store_k(as, LANE, IN_LANE(in_gap), 0);
	ins_store_k(as, LANE, IN_LANE(task_size), TASK_RECORD_SIZE);
}

static void emit_publish(struct emitter *e, int busy)
{
	ins_load(&e->as, R1, LANE, IN_LANE(position));
	ins_op_k(&e->as, BPF_ADD, R1, busy);
	/* Pairs with the reader's acquire of the head. */
	emit_store_release(e, HEAD, R1);
}

/* The old packet is closed, so the gap falls between two. */
static void emit_lose_record(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int in_gap = ins_label(as);

	ins_load(as, R1, LANE, IN_LANE(in_gap));
	ins_jump_if_k(as, BPF_JNE, R1, 0, in_gap);
	ins_store_k(as, LANE, IN_LANE(in_gap), 1);
	ins_load(as, R1, LANE, TIME_AT);
	ins_store(as, LANE, IN_LANE(state.gap_time), R1);
	emit_publish(e, TAPLINE_HEAD_BUSY);
	ins_bind(as, in_gap);
	ins_load(as, R1, LANE, IN_LANE(state.lost));
	ins_op_k(as, BPF_ADD, R1, 1);
	/* A reader that sees this count sees the head and the time above. */
	emit_store_release(e, (struct spot){ LANE, IN_LANE(state.lost) }, R1);
	emit_loss(e, TAPLINE_LOSS_RING_FULL);
}

/* Puts the record at R0. */
static void emit_copy_record(struct emitter *e, size_t usual)
{
	const struct spot record = { LANE, IN_LANE(scratch) };
	struct assembler *as = &e->as;
	unsigned int any_size = ins_label(as), done = ins_label(as);

	ins_load(as, R2, LANE, IN_LANE(size));
	if (usual) {
		ins_jump_if_k(as, BPF_JNE, R2, usual, any_size);
		emit_copy_words(e, (struct spot){ R0, 0 }, record, usual / WORD);
		ins_jump(as, done);
	}
	ins_bind(as, any_size);
	ins_move(as, R1, R0);
	ins_op_k(as, BPF_AND, R2, OFFSET_MASK);
	ins_sum(as, R3, record.base, record.offset);
	ins_call(as, BPF_FUNC_probe_read_kernel);
	ins_bind(as, done);
}

static void emit_ask_for_hold(struct emitter *e)
{
	struct assembler *as = &e->as;

	/* Orders the trigger's record before the request. */
	emit_barrier(e);
	ins_map_value(as, R1, e->engine->shared.fd, offsetof(struct shared, hold_is_asked));
	ins_set(as, R2, 1);
	ins_store_sized(as, sizeof(uint32_t), R1, 0, R2);
}

void emit_append(struct emitter *e, size_t usual)
{
	struct assembler *as = &e->as;
	unsigned int turn = ins_label(as), write = ins_label(as), new_task = ins_label(as);
	unsigned int copy = ins_label(as), full = ins_label(as), missing = ins_label(as);
	unsigned int done = ins_label(as);

	emit_task_record(e);
	/* The reader allows for this store's still being on its way when the clock is read. */
	ins_load(as, R9, LANE, IN_LANE(position));
	ins_sum(as, R1, R9, TAPLINE_HEAD_BUSY);
	ins_store(as, HEAD.base, HEAD.offset, R1);
	ins_call(as, BPF_FUNC_ktime_get_ns);
	ins_store(as, LANE, TIME_AT, R0);
	ins_op_k(as, BPF_AND, R9, OFFSET_MASK);
	ins_jump_if_k(as, BPF_JEQ, R9, 0, turn);
	ins_load(as, R1, LANE, IN_LANE(size));
	ins_op(as, BPF_ADD, R9, R1);
	ins_jump_if_k(as, BPF_JGT, R9, PACKET_USABLE - TASK_RECORD_SIZE, turn);

	ins_bind(as, write);
	ins_load(as, R9, LANE, IN_LANE(position));
	emit_locate(e, missing);
	ins_load(as, R9, LANE, IN_LANE(position));
	ins_load(as, R1, LANE, IN_LANE(task_size));
	ins_jump_if_k(as, BPF_JNE, R1, 0, new_task);
	ins_bind(as, copy);
	emit_copy_record(e, usual);
	ins_load(as, R1, LANE, IN_LANE(size));
	ins_op(as, BPF_ADD, R9, R1);
	ins_store(as, LANE, IN_LANE(position), R9);
	/* Orders the record before the head. Pairs with the reader's acquire of that. */
	emit_store_release(e, HEAD, R9);
	emit_count(e, recorded);
	ins_bind(as, done);
	if (e->plan->ring_flags & TAPLINE_RING_TRIGGER)
		emit_ask_for_hold(e);

	ins_begin_rare(as, new_task);
	emit_copy_words(e, (struct spot){ R0, 0 }, (struct spot){ LANE, IN_LANE(task) },
			TASK_RECORD_SIZE / WORD);
	ins_op_k(as, BPF_ADD, R0, TASK_RECORD_SIZE);
	ins_op_k(as, BPF_ADD, R9, TASK_RECORD_SIZE);
	ins_store_k(as, LANE, IN_LANE(task_size), 0);
	ins_jump(as, copy);

	ins_bind(as, turn);
	ins_load(as, R1, LANE, IN_LANE(ring_size));
	ins_jump_if_k(as, BPF_JEQ, R1, 0, missing);
	emit_close_packet(e, missing);
	emit_check_room(e, full);
	emit_open_packet(e, missing);
	ins_jump(as, write);

	ins_bind(as, full);
	emit_lose_record(e);
	emit_publish(e, 0);
	ins_jump(as, done);
	/* The CPU was added after the rings were made. */
	ins_bind(as, missing);
	emit_loss(e, TAPLINE_LOSS_MISSED);
	emit_publish(e, 0);
	ins_jump(as, done);
	ins_end_rare(as);
}
