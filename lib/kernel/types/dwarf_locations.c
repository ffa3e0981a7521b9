// SPDX-License-Identifier: LGPL-2.1-or-later
/* Where DWARF says that a function's arguments are, at its first instruction. */
#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"

#define WORD_SIZE 8
#define ENDBR_SIZE 4
#define FENTRY_SIZE 5
#define ARM64_PREAMBLE 12 /* bti and two nops */

static bool frame_base_is_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return !dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops,
				  &count) &&
	       count == 1 && ops[0].atom == DW_OP_call_frame_cfa;
}

int argument_word_of_register(enum arch arch, uint64_t number)
{
	static const uint8_t x86_64_numbers[] = { 5, 4, 1, 2, 8, 9 };

	for (unsigned int word = 0; word < abi_register_words(arch); word++)
		if (number == (arch == ARCH_X86_64 ? x86_64_numbers[word] : word))
			return (int)word;
	return -1;
}

/* The argument word that one operation names, or -1. */
static int word_of(struct debug_function *function, enum arch arch, const Dwarf_Op *op)
{
	unsigned int registers = abi_register_words(arch);

	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return argument_word_of_register(arch, op->atom - DW_OP_reg0);
	/* The frame address is that of the first word on the stack; below it are only spills. */
	if (op->atom == DW_OP_fbreg && op->number % WORD_SIZE == 0 &&
	    op->number / WORD_SIZE < TAPLINE_MAX_ARG_WORDS && frame_base_is_cfa(&function->die))
		return (int)(registers + op->number / WORD_SIZE);
	return -1;
}

/* The first of the consecutive words that hold all @size bytes, or -1. */
static int first_word(struct debug_function *function, enum arch arch, const Dwarf_Op *ops,
		      size_t count, uint64_t size)
{
	int word = count ? word_of(function, arch, ops) : -1;

	if (word < 0)
		return -1;
	if (count == 1)
		return size <= WORD_SIZE || ops[0].atom == DW_OP_fbreg ? word : -1;
	if (count == 4 && ops[1].atom == DW_OP_piece && ops[1].number == WORD_SIZE &&
	    word_of(function, arch, &ops[2]) == word + 1 && ops[3].atom == DW_OP_piece &&
	    ops[3].number + WORD_SIZE == size)
		return word;
	return -1;
}

static struct location locate_constant(Dwarf_Attribute *attribute, struct type type)
{
	enum type_kind kind = type_kind(type);
	Dwarf_Word value;

	if ((kind == TYPE_INTEGER || kind == TYPE_ENUM || kind == TYPE_POINTER) &&
	    type_size(type) <= WORD_SIZE && !dwarf_formudata(attribute, &value))
		return (struct location){ .kind = LOCATION_CONSTANT, .constant = value };
	return (struct location){ .kind = LOCATION_UNKNOWN };
}

/* clang starts its lists after the landing pad and the room for ftrace, which move no argument. */
bool starts_at_entry(enum arch arch, bool is_from_clang, Dwarf_Addr skipped)
{
	if (!is_from_clang)
		return !skipped;
	if (arch == ARCH_ARM64)
		return skipped <= ARM64_PREAMBLE;
	return !skipped || skipped == ENDBR_SIZE || skipped == FENTRY_SIZE ||
	       skipped == ENDBR_SIZE + FENTRY_SIZE;
}

static struct debug_parameter locate(struct debug_function *function, enum arch arch,
				     Dwarf_Die *die, struct type type)
{
	uint64_t size = type_size(type), words = (size + WORD_SIZE - 1) / WORD_SIZE;
	struct debug_parameter parameter = {};
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	int word;

	if (dwarf_attr(die, DW_AT_const_value, &attribute))
		return (struct debug_parameter){ locate_constant(&attribute, type),
						 .is_used = true };
	parameter.is_used = dwarf_attr(die, DW_AT_location, &attribute);
	/*
	 * Only the first entry of a list can be what was passed: a later one at the same address
	 * follows an assignment that took no instruction. A lone location starts at 0.
	 */
	if (!size || !parameter.is_used ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) <= 0 || !count ||
	    (start && !starts_at_entry(arch, function->clang_version, start - function->entry)))
		return parameter;
	parameter.is_present = ops[0].atom == DW_OP_fbreg ||
			       (ops[0].atom >= DW_OP_reg0 && ops[0].atom <= DW_OP_breg31);
	parameter.is_in_frame = count == 1 && ops[0].atom == DW_OP_fbreg;
	word = first_word(function, arch, ops, count, size);
	if (word >= 0 && word + words <= TAPLINE_MAX_ARG_WORDS)
		parameter.location = (struct location){ .kind = LOCATION_WORDS,
							.word = word,
							.word_count = words };
	return parameter;
}

struct debug_parameter debug_function_parameter(struct debug_function *function, enum arch arch,
						const struct argument *argument)
{
	Dwarf_Die die;

	/* A copy lists its parameters in an order of its own, so they go by name. */
	for_each_child(&die, &function->die)
	{
		if (dwarf_tag(&die) == DW_TAG_formal_parameter && argument->name[0] &&
		    !strcmp(die_name(&die), argument->name))
			return locate(function, arch, &die, argument->type);
	}
	return (struct debug_parameter){};
}
