// SPDX-License-Identifier: LGPL-2.1-or-later
/* Puts a value together from the registers, constants and memory that a compiler has spread it over. */
#include "compile/datum.h"
#include "kernel/types/placement.h"

/* What one piece takes beside its own ops: a load, its bits, a shift by a constant, and an or. */
#define JOINING_OPS 5

static void step(struct datum *datum, uint8_t code, uint64_t operand)
{
	datum_step(datum, (struct tapline_op){ .code = code, .operand = operand });
}

/* A plan has no op for this, but a division by zero has just that effect. */
static void push_unreadable(struct datum *datum)
{
	step(datum, TAPLINE_OP_CONSTANT, 0);
	step(datum, TAPLINE_OP_CONSTANT, 0);
	step(datum, TAPLINE_OP_DIVIDE, 0);
}

void datum_start_unreadable(struct datum *datum, struct datum_shape shape)
{
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_CONSTANT }, shape);
	datum->op_count = 0;
	push_unreadable(datum);
}

void datum_start_in_pieces(struct datum *datum, const struct placement *placement,
			   struct datum_shape shape)
{
	datum_start_unreadable(datum, shape);
	datum->storage = STORAGE_WORDS;
	datum->placement = placement;
}

/* Pushes @count bits of @piece, from its bit @first up. What lies above them is garbage unless @is_cut. */
static bool push_bits(struct datum *datum, const struct value_piece *piece, uint64_t first,
		      unsigned int count, bool is_cut)
{
	const struct tapline_op *ops = datum->placement->ops + piece->first_op;
	struct tapline_op load = { TAPLINE_OP_LOAD, 1, .operand = first / 8 };

	if (datum->op_count + piece->op_count + JOINING_OPS > DATUM_MAX_ARITHMETIC_OPS)
		return false;
	for (size_t i = 0; i < piece->op_count; i++)
		datum_step(datum, ops[i]);
	if (piece->is_in_memory) {
		first %= 8;
		if (first + count > 64)
			return false;
		while (8ULL * load.size < first + count)
			load.size *= 2;
		if (datum->ops[datum->op_count - 1].code == TAPLINE_OP_ADD)
			load.operand += datum->ops[--datum->op_count].operand;
		datum_step(datum, load);
	}
	if (first || is_cut)
		datum_step(datum, (struct tapline_op){ TAPLINE_OP_BITS, count, .index = first });
	return true;
}

static bool push_range(struct datum *datum, uint64_t start, unsigned int width)
{
	const struct placement *placement = datum->placement;
	unsigned int done = 0;

	for (size_t i = 0; i < placement->piece_count && done < width; i++) {
		const struct value_piece *piece = &placement->pieces[i];
		uint64_t first = start + done - piece->offset;
		unsigned int count = width - done;

		if (first >= piece->size)
			continue;
		if (count > piece->size - first)
			count = piece->size - first;
		if (!push_bits(datum, piece, first, count, done + count < width))
			return false;
		if (done) {
			step(datum, TAPLINE_OP_CONSTANT, done);
			step(datum, TAPLINE_OP_SHIFT_LEFT, 0);
			step(datum, TAPLINE_OP_OR, 0);
		}
		done += count;
	}
	return done == width;
}

bool datum_load_pieces(struct datum *datum, unsigned int width)
{
	datum->op_count = 0;
	if (!push_range(datum, 8 * datum->offset + datum->bit_offset, width)) {
		datum->op_count = 0;
		push_unreadable(datum);
		if (!datum->allows_gaps)
			return false;
	}
	datum->placement = NULL;
	datum->bit_offset = 0;
	return true;
}
