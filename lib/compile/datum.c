// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/datum.h"

#include <string.h>

void datum_start(struct datum *datum, struct tapline_op op, struct datum_shape shape)
{
	memset(datum, 0, offsetof(struct datum, ops));
	datum->shape = shape;
	datum->width = 8 * shape.unit;
	datum_step(datum, op);
}

void datum_step(struct datum *datum, struct tapline_op op)
{
	datum->ops[datum->op_count++] = op;
	datum->is_dynamic = op.code == TAPLINE_OP_DYNAMIC;
}

void datum_point(struct datum *datum, uint64_t offset, struct datum_shape shape)
{
	datum->is_user = type_is_user_pointer(datum->shape.type);
	datum->shape = shape;
	datum->storage = STORAGE_MEMORY;
	datum->offset = offset;
	datum->is_raw = false;
	datum->is_only_text = false;
	datum->may_be_row = false;
	datum->is_by_value = false;
	datum->is_result = false;
}

void datum_select(struct datum *datum, const struct member *member)
{
	datum->shape = shape_of_type(member->type);
	datum->offset += member->bit_offset / 8;
	datum->bit_offset = member->bit_offset % 8;
	datum->bit_count = member->bit_count;
	datum->may_be_row = false;
	datum->is_raw = false;
	datum->is_by_value = false;
	datum->is_result = false;
}

void datum_take_bits(struct datum *datum, unsigned int offset, unsigned int count, bool is_signed)
{
	datum_step(datum, (struct tapline_op){
				  .code = is_signed ? TAPLINE_OP_SIGNED_BITS : TAPLINE_OP_BITS,
				  .size = count,
				  .index = offset,
			  });
	datum->width = count;
	datum->is_zero_extended = !is_signed;
	datum->is_sign_extended = is_signed;
}

/*
 * How many bytes to read for these bits, and in @lead how many of them come before @offset. An
 * aligned read cannot stray into the next page; only a packed struct needs another.
 */
static unsigned int choose_container(uint64_t offset, unsigned int end_bit, unsigned int *lead)
{
	unsigned int size;

	for (size = 1; size <= 8; size *= 2) {
		*lead = offset % size;
		if (8 * *lead + end_bit <= 8 * size)
			return size;
	}
	*lead = 0;
	for (size = 1; size < 8 && 8 * size < end_bit;)
		size *= 2;
	return size;
}

/* Returns how many bytes of the accumulator lie before the value. */
static unsigned int load_from_memory(struct datum *datum)
{
	unsigned int size = datum->shape.unit, lead = 0;

	if (datum->bit_count)
		size = choose_container(datum->offset, datum->bit_offset + datum->bit_count, &lead);
	datum_step(datum, (struct tapline_op){
				  .code = datum->is_user ? TAPLINE_OP_LOAD_USER : TAPLINE_OP_LOAD,
				  .size = size,
				  .operand = datum->offset - lead,
			  });
	return lead;
}

bool datum_load(struct datum *datum)
{
	unsigned int width = datum->bit_count ?: 8 * datum->shape.unit;
	unsigned int lead = datum->offset % 8, first_bit;

	if (datum->storage == STORAGE_ACCUMULATOR)
		return true;
	if (datum->storage == STORAGE_MEMORY)
		lead = load_from_memory(datum);
	else
		datum->ops[0].index += datum->offset / 8;
	first_bit = 8 * lead + datum->bit_offset;
	if (first_bit + width > 64)
		return false;

	datum->width = width;
	datum->is_zero_extended = datum->storage == STORAGE_MEMORY;
	datum->is_sign_extended = false;
	if (first_bit || datum->bit_count)
		datum_take_bits(datum, first_bit, width, datum->shape.is_signed);
	datum->storage = STORAGE_ACCUMULATOR;
	datum->offset = datum->bit_offset = datum->bit_count = 0;
	datum->is_user = datum->is_raw = false;
	return true;
}

void datum_extend(struct datum *datum)
{
	bool is_signed = datum->shape.is_signed;

	if (datum->width < 64 && !(is_signed ? datum->is_sign_extended : datum->is_zero_extended))
		datum_take_bits(datum, 0, datum->width, is_signed);
}

void datum_convert(struct datum *datum, struct datum_shape shape)
{
	unsigned int width = 8 * shape.unit;

	if (width > datum->width) {
		datum_extend(datum);
		datum->is_zero_extended = !datum->shape.is_signed;
		datum->is_sign_extended = true;
	} else if (width < datum->width) {
		datum->is_zero_extended = datum->is_sign_extended = false;
	}
	datum->width = width;
	datum->shape = shape;
}

void datum_take_address(struct datum *datum)
{
	if (datum->offset)
		datum_step(datum,
			   (struct tapline_op){ .code = TAPLINE_OP_ADD, .operand = datum->offset });
	datum->storage = STORAGE_ACCUMULATOR;
	datum->offset = 0;
	datum->width = 64;
}
