/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a variable is at one point, as operations of a plan. */
#ifndef TAPLINE_KERNEL_TYPES_PLACEMENT_H
#define TAPLINE_KERNEL_TYPES_PLACEMENT_H

#include "abi/plan.h"
#include "kernel/types/abi.h"

#define PLACEMENT_PIECES_MAX 32
#define PLACEMENT_OPS_MAX 128

/* Some bits of a variable. Those that no piece has are optimised out. */
struct value_piece {
	uint64_t offset; /* in bits, as is the size */
	uint64_t size;
	bool is_in_memory; /* its ops give its address; otherwise its value, of at most a word */
	uint16_t first_op;
	uint16_t op_count;
};

/* As DWARF gives it, a TAPLINE_OP_PLACE has one of DWARF's addresses for its operand. */
struct placement {
	struct value_piece pieces[PLACEMENT_PIECES_MAX];
	size_t piece_count;
	struct tapline_op ops[PLACEMENT_OPS_MAX];
	size_t op_count;
	const char *problem; /* if there is no piece: a clause that can follow "cannot read X: " */
};

#define OPTIMISED_OUT "it is optimised out here"

#endif
