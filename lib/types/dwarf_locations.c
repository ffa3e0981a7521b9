// SPDX-License-Identifier: LGPL-2.1-or-later
/* Where DWARF says that the arguments of a compiler's copy are, at its first instruction. */
#include <dwarf.h>

#include "types/debug_info.h"
#include "types/dwarf_types.h"
#include "util/cleanup.h"

#define WORD_SIZE 8

static bool frame_base_is_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return !dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops,
				  &count) &&
	       count == 1 && ops[0].atom == DW_OP_call_frame_cfa;
}

/* The argument word that one operation names, or -1. */
static int word_of(struct debug_function *function, enum arch arch, const Dwarf_Op *op)
{
	static const uint8_t x86_64_numbers[] = { 5, 4, 1, 2, 8, 9 };
	unsigned int registers = abi_register_words(arch);

	for (unsigned int word = 0; word < registers; word++)
		if (op->atom == DW_OP_reg0 + (arch == ARCH_X86_64 ? x86_64_numbers[word] : word))
			return (int)word;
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

static void locate_constant(Dwarf_Attribute *attribute, struct argument *argument)
{
	enum type_kind kind = type_kind(argument->type);
	Dwarf_Word value;

	if ((kind == TYPE_INTEGER || kind == TYPE_ENUM || kind == TYPE_POINTER) &&
	    type_size(argument->type) <= WORD_SIZE && !dwarf_formudata(attribute, &value))
		argument->location = (struct location){ .kind = LOCATION_CONSTANT,
							.constant = value };
}

static void locate(struct debug_function *function, enum arch arch, Dwarf_Die *parameter,
		   struct argument *argument)
{
	uint64_t size = type_size(argument->type), words = (size + WORD_SIZE - 1) / WORD_SIZE;
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	int word;

	if (dwarf_attr(parameter, DW_AT_const_value, &attribute)) {
		locate_constant(&attribute, argument);
		return;
	}
	/*
	 * Only the first entry of a list can be what was passed: a later one at the same address
	 * follows an assignment that took no instruction. A lone location starts at 0.
	 */
	if (!size || !dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) <= 0 ||
	    (start && start != function->entry))
		return;
	word = first_word(function, arch, ops, count, size);
	if (word >= 0 && word + words <= TAPLINE_MAX_ARG_WORDS)
		argument->location = (struct location){ .kind = LOCATION_WORDS,
							.word = word,
							.word_count = words };
}

void debug_function_locate(struct debug_function *function, enum arch arch,
			   struct prototype *prototype)
{
	Dwarf_Die parameter;

	/* A copy lists its parameters in an order of its own, so they go by name. */
	for_each_child(&parameter, &function->die)
	{
		const char *name = die_name(&parameter);

		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter || !name[0])
			continue;
		for (size_t i = 0; i < prototype->argument_count; i++)
			if (!strcmp(prototype->arguments[i].name, name))
				locate(function, arch, &parameter, &prototype->arguments[i]);
	}
}
