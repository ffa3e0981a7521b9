// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Translates DWARF's expressions to a plan's operations. Both are for a stack machine. This runs
 * DWARF's, with the operations that would give each value in place of the value.
 */
#include "kernel/types/debug_unit.h"
#include "kernel/types/dwarf_variables.h"
#include "util/cleanup.h"

#define TERM_OPS_MAX 64
/* It leaves operands to spare for joining pieces, and for the probe's own arithmetic. */
#define TERM_OPERANDS_MAX 8
#define STACK_MAX 8
#define WORD_BITS 64

#define TOO_COMPLEX "DWARF computes it in a way that a probe cannot"
#define NO_FRAME "it is on the stack, in a frame that is not set up here"

struct term {
	struct tapline_op ops[TERM_OPS_MAX];
	unsigned int count;
	unsigned int operands; /* the most that it has at once */
	/* After DW_OP_convert and its like: its type, to which it is kept extended. Otherwise 0. */
	unsigned int bits;
	bool is_signed;
};

struct machine {
	const struct expression_context *context;
	struct term stack[STACK_MAX];
	unsigned int depth;
	bool is_value; /* the top is the piece itself, and not its address */
	const char *problem; /* with the piece at hand */
};

static void give_up(struct machine *m, const char *problem)
{
	m->problem = m->problem ?: problem;
}

/* ---- Terms. After a problem they hold nonsense, but stay within their bounds. ---- */

static struct term start(struct tapline_op op)
{
	return (struct term){ .ops = { op }, .count = 1, .operands = 1 };
}

static struct term constant(uint64_t number)
{
	return start((struct tapline_op){ .code = TAPLINE_OP_CONSTANT, .operand = number });
}

static struct term step(struct machine *m, struct term term, struct tapline_op op)
{
	if (term.count == TERM_OPS_MAX)
		give_up(m, TOO_COMPLEX);
	else
		term.ops[term.count++] = op;
	return term;
}

static struct term add(struct machine *m, struct term term, uint64_t number)
{
	struct tapline_op *last = &term.ops[term.count - 1];

	if (last->code == TAPLINE_OP_ADD || last->code == TAPLINE_OP_CONSTANT) {
		last->operand += number;
		term.count -= last->code == TAPLINE_OP_ADD && !last->operand;
	} else if (number) {
		return step(m, term, (struct tapline_op){ TAPLINE_OP_ADD, .operand = number });
	}
	return term;
}

static struct term join(struct machine *m, struct term left, uint8_t code, struct term right)
{
	if ((code == TAPLINE_OP_PLUS || code == TAPLINE_OP_MINUS) && right.count == 1 &&
	    right.ops->code == TAPLINE_OP_CONSTANT)
		return add(m, left,
			   code == TAPLINE_OP_PLUS ? right.ops->operand : -right.ops->operand);
	if (right.operands >= left.operands)
		left.operands = right.operands + 1;
	if (left.operands > TERM_OPERANDS_MAX)
		give_up(m, TOO_COMPLEX);
	for (unsigned int i = 0; i < right.count; i++)
		left = step(m, left, right.ops[i]);
	return step(m, left, (struct tapline_op){ .code = code });
}

static struct term extend(struct machine *m, struct term term)
{
	if (!term.bits || term.bits == WORD_BITS)
		return term;
	return step(m, term,
		    (struct tapline_op){ term.is_signed ? TAPLINE_OP_SIGNED_BITS : TAPLINE_OP_BITS,
					 .size = term.bits });
}

static struct term load(struct machine *m, struct term address, uint64_t size)
{
	struct tapline_op op = { TAPLINE_OP_LOAD, .size = size };

	if (!size || size > 8 || size & (size - 1) || m->context->frame == FRAME_ARGUMENTS)
		give_up(m, TOO_COMPLEX);
	if (address.ops[address.count - 1].code == TAPLINE_OP_ADD)
		op.operand = address.ops[--address.count].operand;
	address.bits = 0;
	return step(m, address, op);
}

static void push(struct machine *m, struct term term)
{
	if (m->depth == STACK_MAX)
		give_up(m, TOO_COMPLEX);
	else
		m->stack[m->depth++] = term;
}

static struct term peek(struct machine *m, uint64_t below)
{
	if (below < m->depth)
		return m->stack[m->depth - 1 - below];
	give_up(m, TOO_COMPLEX);
	return constant(0);
}

static struct term pop(struct machine *m)
{
	struct term top = peek(m, 0);

	m->depth -= !!m->depth;
	return top;
}

/* ---- Registers and frames ---- */

static int register_word(enum arch arch, uint64_t number)
{
	static const char *const x86_64_names[] = { "ax",  "dx",  "cx",	 "bx", "si",  "di",
						    "bp",  "sp",  "r8",	 "r9", "r10", "r11",
						    "r12", "r13", "r14", "r15" };

	/* On arm64, DWARF counts x0 to x30 and then sp, as struct pt_regs does. */
	if (arch == ARCH_ARM64)
		return number <= 31 ? (int)number : -1;
	return number < ARRAY_SIZE(x86_64_names) ? abi_find_register(arch, x86_64_names[number]) :
						   -1;
}

static struct term read_register(struct machine *m, uint64_t number)
{
	const struct expression_context *context = m->context;
	bool has_registers = context->frame == FRAME_REGISTERS;
	int word = (has_registers ? register_word : argument_word_of_register)(context->arch,
									       number);

	if (word < 0)
		give_up(m, "it is in a register that a probe cannot read");
	return start((struct tapline_op){ has_registers ? TAPLINE_OP_REGISTER : TAPLINE_OP_ARG,
					  .index = word });
}

/* For DW_OP_regN, DW_OP_bregN and their forms with an x. False for any other operation. */
static bool push_register(struct machine *m, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		push(m, read_register(m, op->atom - DW_OP_reg0));
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		push(m, add(m, read_register(m, op->atom - DW_OP_breg0), op->number));
	else if (op->atom == DW_OP_regx || op->atom == DW_OP_bregx)
		push(m, add(m, read_register(m, op->number),
			    op->atom == DW_OP_bregx ? op->number2 : 0));
	else
		return false;
	return true;
}

static void run_op(struct machine *m, const Dwarf_Op *op);

static void push_frame_address(struct machine *m)
{
	const struct code_point *point = m->context->point;
	Dwarf_CFI *table = dwarf_getcfi(point->info->dwarf);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Addr bias;
	Dwarf_Op *ops;
	size_t count;

	/* libdwfl does not relocate a module's .eh_frame. */
	if (!table || dwarf_cfi_addrframe(table, point->address, &frame))
		table = point->info->is_module ? NULL :
						 dwfl_module_eh_cfi(point->info->module, &bias);
	if ((!frame && (!table || dwarf_cfi_addrframe(table, point->address, &frame))) ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count) {
		give_up(m, "it is on the stack, and the file has no .debug_frame to find it by");
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (ops[i].atom == DW_OP_fbreg || ops[i].atom == DW_OP_call_frame_cfa)
			give_up(m, TOO_COMPLEX);
		else
			run_op(m, &ops[i]);
}

/* clang names one register for all of a function, though the prologue has yet to set that. */
static bool is_in_prologue(const struct code_point *point)
{
	Dwarf_Die outer = point->outer;
	Dwarf_Addr base, entry, end, address;
	Dwarf_Lines *rows;
	size_t count;

	if (!debug_unit_clang_version(point->unit) ||
	    dwarf_ranges(&outer, 0, &base, &entry, &end) <= 0 ||
	    dwarf_getsrclines(&point->unit->die, &rows, &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		bool is_end = false;

		if (!dwarf_lineprologueend(row, &is_end) && is_end &&
		    !dwarf_lineaddr(row, &address) && address >= entry && address < end)
			return point->address >= entry && point->address < address;
	}
	return false;
}

static void push_frame_base(struct machine *m)
{
	const struct code_point *point = m->context->point;
	Dwarf_Die outer = point->outer;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(&outer, DW_AT_frame_base, &attribute) ||
	    !point_select_location(point, m->context->arch, &outer, &attribute, &ops, &count) ||
	    count != 1)
		give_up(m, TOO_COMPLEX);
	else if (ops->atom == DW_OP_call_frame_cfa)
		push_frame_address(m);
	else if (is_in_prologue(point) || !push_register(m, ops))
		give_up(m, NO_FRAME);
}

/* A register's value on entry is known only while the function has run nothing. */
static void push_entry_value(struct machine *m, const Dwarf_Op *op)
{
	const struct code_point *point = m->context->point;
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;

	if (point->address != point_outer_entry(point) ||
	    dwarf_getlocation_attr(m->context->attribute, op, &inner) ||
	    dwarf_getlocation(&inner, &ops, &count) || count != 1 || !push_register(m, ops))
		give_up(m, OPTIMISED_OUT);
}

static void push_address(struct machine *m, const Dwarf_Op *op)
{
	Dwarf_Addr address = op->number;
	Dwarf_Attribute indexed;

	if (op->atom != DW_OP_addr &&
	    (dwarf_getlocation_attr(m->context->attribute, op, &indexed) ||
	     dwarf_formaddr(&indexed, &address)))
		give_up(m, TOO_COMPLEX);
	push(m, start((struct tapline_op){ TAPLINE_OP_PLACE, .operand = address }));
}

/* ---- Arithmetic ---- */

static struct term convert(struct machine *m, struct term term, const Dwarf_Op *op)
{
	unsigned int encoding, size;
	Dwarf_Die type;

	term.bits = 0;
	if ((op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert) && !op->number)
		return term;
	if (dwarf_getlocation_die(m->context->attribute, op, &type)) {
		give_up(m, TOO_COMPLEX);
		return term;
	}
	encoding = die_unsigned(&type, DW_AT_encoding);
	size = die_unsigned(&type, DW_AT_byte_size);
	if (!size || size > 8 || encoding == DW_ATE_float)
		give_up(m, TOO_COMPLEX);
	term.bits = die_unsigned(&type, DW_AT_bit_size) ?: 8 * size;
	if (term.bits > WORD_BITS)
		give_up(m, TOO_COMPLEX);
	term.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	return extend(m, term);
}

static struct term top_bit(struct machine *m, struct term term)
{
	term.bits = 0;
	return step(m, term, (struct tapline_op){ TAPLINE_OP_BITS, .size = 1, .index = 63 });
}

/* A plan has no comparison that gives a number, so these two work it out from the bits. */
static struct term differs(struct machine *m, struct term a, struct term b)
{
	struct term x = join(m, a, TAPLINE_OP_MINUS, b);

	return top_bit(m, join(m, join(m, constant(0), TAPLINE_OP_MINUS, x), TAPLINE_OP_OR, x));
}

/* If their top bits agree, the difference has the answer. Otherwise those bits decide. */
static struct term is_less(struct machine *m, struct term a, struct term b)
{
	struct term difference = join(m, a, TAPLINE_OP_MINUS, b);
	struct term decider = a.bits && !a.is_signed ? b : a;
	struct term correction = join(m, join(m, difference, TAPLINE_OP_XOR, decider),
				      TAPLINE_OP_AND, join(m, a, TAPLINE_OP_XOR, b));

	return top_bit(m, join(m, correction, TAPLINE_OP_XOR, difference));
}

static void compare(struct machine *m, uint8_t atom)
{
	struct term b = pop(m), a = pop(m), result;

	if (atom == DW_OP_eq || atom == DW_OP_ne)
		result = differs(m, a, b);
	else
		result = atom == DW_OP_lt || atom == DW_OP_ge ? is_less(m, a, b) : is_less(m, b, a);
	if (atom == DW_OP_eq || atom == DW_OP_ge || atom == DW_OP_le)
		result = join(m, result, TAPLINE_OP_XOR, constant(1));
	push(m, result);
}

/* With no type, DWARF divides as signed, and takes remainders as unsigned. */
static void calculate(struct machine *m, uint8_t atom)
{
	static const uint8_t codes[] = {
		[DW_OP_and] = TAPLINE_OP_AND,	      [DW_OP_div] = TAPLINE_OP_SIGNED_DIVIDE,
		[DW_OP_minus] = TAPLINE_OP_MINUS,     [DW_OP_mod] = TAPLINE_OP_REMAINDER,
		[DW_OP_mul] = TAPLINE_OP_MULTIPLY,    [DW_OP_or] = TAPLINE_OP_OR,
		[DW_OP_plus] = TAPLINE_OP_PLUS,	      [DW_OP_shl] = TAPLINE_OP_SHIFT_LEFT,
		[DW_OP_shr] = TAPLINE_OP_SHIFT_RIGHT, [DW_OP_shra] = TAPLINE_OP_SIGNED_SHIFT_RIGHT,
		[DW_OP_xor] = TAPLINE_OP_XOR,
	};
	uint8_t code = atom < ARRAY_SIZE(codes) ? codes[atom] : 0;
	struct term b = pop(m), a = pop(m);
	bool is_signed = a.is_signed;

	if (!code)
		give_up(m, TOO_COMPLEX);
	if (a.bits && atom == DW_OP_div && !is_signed)
		code = TAPLINE_OP_DIVIDE;
	if (a.bits && atom == DW_OP_mod && is_signed)
		code = TAPLINE_OP_SIGNED_REMAINDER;
	if (a.bits && (atom == DW_OP_shr || atom == DW_OP_shra)) {
		a.is_signed = atom == DW_OP_shra;
		a = extend(m, a);
		a.is_signed = is_signed;
	}
	push(m, extend(m, join(m, a, code, b)));
}

static void rotate(struct machine *m, unsigned int count)
{
	struct term top = peek(m, 0);

	if (m->depth < count) {
		give_up(m, TOO_COMPLEX);
		return;
	}
	for (unsigned int i = 1; i < count; i++)
		m->stack[m->depth - i] = m->stack[m->depth - i - 1];
	m->stack[m->depth - count] = top;
}

static void run_op(struct machine *m, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		m->is_value = true;
		push_register(m, op);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
	case DW_OP_bregx:
		push_register(m, op);
		break;
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		push(m, convert(m, read_register(m, op->number), op));
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(m, constant(op->atom - DW_OP_lit0));
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(m, constant(op->number));
		break;
	case DW_OP_addr:
	case DW_OP_addrx:
		push_address(m, op);
		break;
	case DW_OP_fbreg:
		push_frame_base(m);
		push(m, add(m, pop(m), op->number));
		break;
	case DW_OP_call_frame_cfa:
		push_frame_address(m);
		break;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		push_entry_value(m, op);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		push(m, load(m, pop(m), op->atom == DW_OP_deref ? 8 : op->number));
		break;
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		push(m, convert(m, load(m, pop(m), op->number), op));
		break;
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		push(m, convert(m, pop(m), op));
		break;
	case DW_OP_plus_uconst:
		push(m, extend(m, add(m, pop(m), op->number)));
		break;
	case DW_OP_neg:
	case DW_OP_not:
		push(m, constant(UINT64_MAX));
		calculate(m, op->atom == DW_OP_neg ? DW_OP_mul : DW_OP_xor);
		break;
	case DW_OP_eq ... DW_OP_ne:
		compare(m, op->atom);
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(m, peek(m, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(m);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(m, op->atom == DW_OP_swap ? 2 : 3);
		break;
	case DW_OP_stack_value:
		m->is_value = true;
		break;
	case DW_OP_nop:
		break;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		give_up(m,
			"the compiler has done away with it, and what it points to has no address");
		break;
	case DW_OP_GNU_parameter_ref:
	case DW_OP_GNU_uninit:
		give_up(m, OPTIMISED_OUT);
		break;
	default:
		calculate(m, op->atom);
	}
}

/* ---- Pieces ---- */

static void add_piece(struct placement *placement, const struct term *term,
		      struct value_piece piece)
{
	if (placement->piece_count == PLACEMENT_PIECES_MAX ||
	    placement->op_count + term->count > PLACEMENT_OPS_MAX || !piece.size ||
	    (!piece.is_in_memory && piece.size > WORD_BITS)) {
		placement->problem = TOO_COMPLEX;
		return;
	}
	piece.first_op = placement->op_count;
	piece.op_count = term->count;
	memcpy(placement->ops + piece.first_op, term->ops, term->count * sizeof(*term->ops));
	placement->op_count += term->count;
	placement->pieces[placement->piece_count++] = piece;
}

static void add_bytes(struct placement *placement, const Dwarf_Block *block, uint64_t offset,
		      uint64_t bits)
{
	if (bits > 8 * block->length)
		bits = 8 * block->length;
	for (uint64_t at = 0; at < bits; at += WORD_BITS) {
		uint64_t word = 0, size = bits - at < WORD_BITS ? bits - at : WORD_BITS;
		struct term term;

		memcpy(&word, block->data + at / 8, (size + 7) / 8);
		term = constant(word);
		add_piece(placement, &term,
			  (struct value_piece){ .offset = offset + at, .size = size });
	}
}

/* The kernel has no red zone, so what lies below the stack pointer is no variable. */
static bool is_below_stack(enum arch arch, const struct term *address)
{
	return address->count == 2 && address->ops[0].code == TAPLINE_OP_REGISTER &&
	       address->ops[0].index == abi_find_register(arch, "sp") &&
	       address->ops[1].code == TAPLINE_OP_ADD && (int64_t)address->ops[1].operand < 0;
}

static void translate_piece(const struct expression_context *context, const Dwarf_Op *ops,
			    size_t count, struct value_piece piece, struct placement *placement)
{
	struct machine m = { .context = context };
	Dwarf_Block block;
	struct term top;

	if (count == 1 && ops->atom == DW_OP_implicit_value &&
	    !dwarf_getlocation_implicit_value(context->attribute, ops, &block)) {
		add_bytes(placement, &block, piece.offset, piece.size);
		return;
	}
	for (size_t i = 0; !m.problem && i < count; i++)
		run_op(&m, &ops[i]);
	top = pop(&m);
	piece.is_in_memory = !m.is_value;
	if (piece.is_in_memory && context->frame == FRAME_ARGUMENTS)
		give_up(&m, TOO_COMPLEX);
	if (piece.is_in_memory && is_below_stack(context->arch, &top))
		give_up(&m, NO_FRAME);
	if (m.problem)
		placement->problem = m.problem;
	else
		add_piece(placement, &top, piece);
}

void translate_location(const struct expression_context *context, const Dwarf_Op *ops, size_t count,
			struct placement *placement)
{
	struct value_piece piece = {};
	size_t first = 0;

	for (size_t i = 0; i < count; i++) {
		bool is_in_bits = ops[i].atom == DW_OP_bit_piece;

		if (ops[i].atom != DW_OP_piece && !is_in_bits)
			continue;
		piece.size = is_in_bits ? ops[i].number : 8 * ops[i].number;
		if (is_in_bits && ops[i].number2)
			placement->problem = TOO_COMPLEX;
		else if (i > first)
			translate_piece(context, ops + first, i - first, piece, placement);
		piece.offset += piece.size;
		first = i + 1;
	}
	/* An array of unknown length still has an address. */
	piece.size = context->size ? 8 * context->size : UINT32_MAX;
	if (!first)
		translate_piece(context, ops, count, piece, placement);
}

void translate_constant(const struct expression_context *context, struct placement *placement)
{
	Dwarf_Block block;
	Dwarf_Word number;
	struct term term;

	if (!dwarf_formblock(context->attribute, &block)) {
		add_bytes(placement, &block, 0, 8 * context->size);
	} else if (!dwarf_formudata(context->attribute, &number)) {
		term = constant(number);
		add_piece(placement, &term, (struct value_piece){ .size = 8 * context->size });
	} else {
		placement->problem = "the compiler has folded it into the code";
	}
}
