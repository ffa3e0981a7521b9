// SPDX-License-Identifier: LGPL-2.1-or-later
/* The System V x86-64 and AAPCS64 conventions, for the types that kernel code can pass. */
#include "kernel/types/abi.h"

#include "abi/plan.h"
#include "kernel/types/raw.h"
#include "util/arena.h"
#include "util/cleanup.h"
#include "util/suggest.h"
#include "util/units.h"

#define WORD_SIZE 8
#define VECTOR_REGISTERS 8 /* for floating-point arguments */
#define PAIR_SIZE 16 /* the most that goes in registers */

/* What the conventions ask about a type. */
struct type_traits {
	uint64_t size;
	uint64_t alignment; /* the natural one: BTF does not record attributes */
	unsigned int used_words; /* a bit for each of the first two that holds a member */
	bool is_packed; /* a member lies off its alignment */
	bool is_padded; /* more than its members explain */
	bool is_struct;
	bool has_float;
	bool is_opaque;
	unsigned int budget; /* of types to visit, which ends a cycle */
};

struct call {
	enum arch arch;
	uint32_t registers; /* taken so far */
	uint32_t vectors;
	uint32_t stack_words;
	const char *lost; /* why nothing further can be placed */
};

static void mark_used(struct type_traits *traits, uint64_t first_bit, uint64_t bits)
{
	if (bits && first_bit < 64)
		traits->used_words |= 1;
	if (bits && first_bit < 128 && first_bit + bits > 64)
		traits->used_words |= 2;
}

static uint64_t survey(struct type_traits *traits, struct type type, uint64_t offset);

static uint64_t survey_struct(struct type_traits *traits, struct type type, uint64_t offset)
{
	uint32_t count = btf_vlen(raw_type(type));
	uint64_t size = type_size(type), alignment = 1, end = 0;

	/* gcc describes a transparent union by its size alone. */
	if (!count) {
		mark_used(traits, offset * 8, size * 8);
		return 1;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct member member = raw_member(type, i);
		uint64_t start = member.bit_offset / 8, own = type_size(member.type);
		uint64_t member_end = start + own;

		if (member.bit_count) {
			mark_used(traits, offset * 8 + member.bit_offset, member.bit_count);
			member_end = round_up_to(member.bit_offset + member.bit_count, 8) / 8;
		} else {
			own = survey(traits, member.type, offset + start);
		}
		if (own && start > round_up_to(end, own))
			traits->is_padded = true;
		alignment = own > alignment ? own : alignment;
		end = member_end > end ? member_end : end;
	}
	if (size > round_up_to(end, alignment))
		traits->is_padded = true;
	return size % alignment ? 1 : alignment;
}

/* Notes what lies at @offset, and returns its alignment. */
static uint64_t survey(struct type_traits *traits, struct type type, uint64_t offset)
{
	uint64_t size = type_size(type);
	enum type_kind kind = type_kind(type);

	if (!traits->budget) {
		traits->is_opaque = true;
		return 1;
	}
	traits->budget--;
	if (kind == TYPE_STRUCT)
		return survey_struct(traits, type_strip(type), offset);
	if (kind == TYPE_ARRAY) {
		unsigned int used_before = traits->used_words;
		uint64_t alignment = survey(traits, type_inner(type), offset);

		if (!size)
			traits->used_words = used_before;
		else if (type_length(type) > 1)
			mark_used(traits, offset * 8, size * 8);
		return alignment;
	}
	if (!size) {
		traits->is_opaque = true;
		return 1;
	}
	traits->has_float |= kind == TYPE_FLOAT;
	traits->is_packed |= offset % size != 0;
	mark_used(traits, offset * 8, size * 8);
	return size;
}

static struct type_traits traits_of(struct type type)
{
	struct type_traits traits = { .size = type_size(type), .budget = 4096 };

	traits.is_struct = type_kind(type) == TYPE_STRUCT;
	traits.alignment = survey(&traits, type, 0);
	if (traits.is_packed)
		traits.alignment = 1;
	return traits;
}

static uint32_t words_of(const struct type_traits *traits)
{
	return round_up_to(traits->size, WORD_SIZE) / WORD_SIZE;
}

static struct location unknown(const char *reason)
{
	return (struct location){ .kind = LOCATION_UNKNOWN, .reason = reason };
}

static struct location in_words(uint32_t word, uint32_t count)
{
	return (struct location){ .kind = LOCATION_WORDS, .word = word, .word_count = count };
}

static bool goes_in_memory(enum arch arch, const struct type_traits *traits)
{
	return traits->size > PAIR_SIZE || (arch == ARCH_X86_64 && traits->is_packed);
}

/* Why there is no telling which registers it would take; NULL if there is. */
static const char *obstacle(enum arch arch, const struct type_traits *traits)
{
	if (traits->is_opaque)
		return "its type is incomplete";
	if (traits->has_float && (arch == ARCH_ARM64 || !goes_in_memory(arch, traits)))
		return "floating-point values are not passed in general registers";
	/* A word of padding takes no register, but one of unnamed bitfields does. */
	if (arch == ARCH_X86_64 && !goes_in_memory(arch, traits) &&
	    traits->used_words != (1U << words_of(traits)) - 1)
		return "its struct has a word with no named member, which may or may not be passed";
	return NULL;
}

/* Unexplained padding hints at an aligned attribute; a packed one may undo an __int128's. */
static bool has_doubtful_alignment(const struct type_traits *traits)
{
	return (traits->is_padded && traits->size % PAIR_SIZE == 0) ||
	       (traits->is_struct && traits->alignment >= PAIR_SIZE);
}

static struct location lose_track(struct call *call, const char *reason)
{
	call->lost = "it follows an argument whose place cannot be known";
	return unknown(reason);
}

static struct location lose_track_by_alignment(struct call *call)
{
	return lose_track(call, "its place depends on an alignment that the types do not record");
}

static struct location place_on_stack(struct call *call, const struct type_traits *traits)
{
	/* An alignment divides the size. */
	uint64_t greatest = traits->is_padded ? traits->size & -traits->size : PAIR_SIZE;
	uint32_t first;

	if (has_doubtful_alignment(traits) && (uint64_t)call->stack_words * WORD_SIZE % greatest)
		return lose_track_by_alignment(call);
	if (traits->alignment >= PAIR_SIZE)
		call->stack_words = round_up_to(call->stack_words, 2);
	first = abi_register_words(call->arch) + call->stack_words;
	call->stack_words += words_of(traits);
	return in_words(first, words_of(traits));
}

static struct location place_in_registers(struct call *call, const struct type_traits *traits)
{
	call->registers += words_of(traits);
	return in_words(call->registers - words_of(traits), words_of(traits));
}

static bool fits_in_registers(const struct call *call, const struct type_traits *traits)
{
	return call->registers + words_of(traits) <= abi_register_words(call->arch);
}

/* gcc calls this type "long unsigned int". */
static bool is_from_clang(struct type type)
{
	return btf__find_by_name_kind(type.btf, "unsigned long", BTF_KIND_INT) > 0;
}

static struct location place_x86_64(struct call *call, struct type type,
				    const struct type_traits *traits)
{
	if (!goes_in_memory(call->arch, traits) && fits_in_registers(call, traits))
		return place_in_registers(call, traits);
	/* Before version 18, clang split an __int128 at the last register and did not align it. */
	if (type_kind(type) == TYPE_INTEGER && traits->size == PAIR_SIZE &&
	    (call->registers < abi_register_words(call->arch) || call->stack_words % 2) &&
	    is_from_clang(type))
		return lose_track(call,
				  "versions of clang pass an __int128 there in different ways");
	return place_on_stack(call, traits);
}

static struct location place_arm64(struct call *call, const struct type_traits *traits)
{
	if (goes_in_memory(call->arch, traits)) {
		const struct type_traits pointer = { .size = WORD_SIZE, .alignment = WORD_SIZE };
		struct location location = place_arm64(call, &pointer);

		location.kind = LOCATION_REFERENCE;
		return location;
	}
	if (has_doubtful_alignment(traits) && call->registers % 2 &&
	    fits_in_registers(call, traits))
		return lose_track_by_alignment(call);
	if (traits->alignment >= PAIR_SIZE)
		call->registers = round_up_to(call->registers, 2);
	if (!fits_in_registers(call, traits)) {
		/* Unlike on x86-64, no later argument goes back to fill the last register. */
		call->registers = abi_register_words(call->arch);
		return place_on_stack(call, traits);
	}
	return place_in_registers(call, traits);
}

static struct location place_argument(struct call *call, struct type type)
{
	struct type_traits traits = traits_of(type);
	const char *reason = obstacle(call->arch, &traits);
	struct location location;

	if (call->lost)
		return unknown(call->lost);
	if (type_kind(type) == TYPE_FLOAT && traits.size <= WORD_SIZE &&
	    call->vectors++ < VECTOR_REGISTERS)
		return unknown(reason);
	if (reason)
		return lose_track(call, reason);
	if (!traits.size)
		return (struct location){ .kind = LOCATION_NONE };
	location = call->arch == ARCH_X86_64 ? place_x86_64(call, type, &traits) :
					       place_arm64(call, &traits);
	if (location.word + location.word_count > TAPLINE_MAX_ARG_WORDS)
		return unknown("it lies further up the stack than a probe can reach");
	return location;
}

static struct location place_result(struct call *call, struct type type)
{
	struct type_traits traits = traits_of(type);
	const char *reason = obstacle(call->arch, &traits);

	if (type_kind(type) == TYPE_VOID || (!reason && !traits.size))
		return (struct location){ .kind = LOCATION_NONE };
	if (traits.is_opaque && call->arch == ARCH_X86_64)
		call->lost =
			"the function returns an incomplete type, which may shift its arguments";
	if (reason)
		return unknown(reason);
	if (!goes_in_memory(call->arch, &traits))
		return in_words(0, words_of(&traits));
	if (call->arch == ARCH_ARM64)
		return unknown("it is stored through x8, which the function need not preserve");
	/* The caller passes the address as a hidden first argument, and gets it back. */
	call->registers++;
	return (struct location){ .kind = LOCATION_REFERENCE, .word_count = 1 };
}

int abi_lay_out(enum arch arch, struct type function, struct prototype *prototype)
{
	const struct btf_type *raw = raw_type(type_strip(function));
	uint32_t count = btf_is_func_proto(raw) ? btf_vlen(raw) : 0, words;
	struct call call = { .arch = arch };

	*prototype = (struct prototype){ .is_variadic = count && !btf_params(raw)[count - 1].type };
	prototype->argument_count = count - prototype->is_variadic;
	prototype->arguments = calloc(count + 1, sizeof(*prototype->arguments));
	if (!prototype->arguments)
		return -ENOMEM;

	prototype->result.name = "";
	prototype->result.type = type_at(function, btf_is_func_proto(raw) ? raw->type : 0);
	prototype->result.location = place_result(&call, prototype->result.type);
	for (size_t i = 0; i < prototype->argument_count; i++) {
		struct argument *argument = &prototype->arguments[i];

		argument->name = raw_string(function, btf_params(raw)[i].name_off);
		argument->type = type_at(function, btf_params(raw)[i].type);
		argument->location = place_argument(&call, argument->type);
	}
	words = call.stack_words ? abi_register_words(arch) + call.stack_words : call.registers;
	prototype->word_count = words < TAPLINE_MAX_ARG_WORDS ? words : TAPLINE_MAX_ARG_WORDS;
	prototype->words_known = !call.lost && !call.vectors && !prototype->is_variadic &&
				 words <= TAPLINE_MAX_ARG_WORDS;
	return 0;
}

struct prototype *prototype_create(struct arena *arena, enum arch arch, struct type function,
				   char *text)
{
	struct prototype *prototype = arena_allocate(arena, 1, sizeof(*prototype));

	if (!arena_adopt(arena, text) || !prototype || abi_lay_out(arch, function, prototype)) {
		arena->is_exhausted = true;
		return NULL;
	}
	prototype->text = text;
	return arena_adopt(arena, prototype->arguments) ? prototype : NULL;
}

/* ---- What each architecture calls its registers ---- */

/* In the order of struct pt_regs. */
static const char *const x86_64_registers[] = {
	"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
	"cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss", NULL,
};

static const char *const arm64_registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",	 "x10", "x11",
	"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",	 "x22", "x23",
	"x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",	"pc",  "pstate", NULL,
};

static const char *const x86_64_arguments[] = { "rdi", "rsi", "rdx", "rcx", "r8", "r9" };

#define ARM64_ARGUMENT_REGISTERS 8
#define ARM64_LINK_REGISTER 30

static const char *const *registers_of(enum arch arch)
{
	return arch == ARCH_X86_64 ? x86_64_registers : arm64_registers;
}

const char *arch_name(enum arch arch)
{
	return arch == ARCH_X86_64 ? "x86-64" : "arm64";
}

unsigned int abi_register_words(enum arch arch)
{
	return arch == ARCH_X86_64 ? ARRAY_SIZE(x86_64_arguments) : ARM64_ARGUMENT_REGISTERS;
}

const char *abi_argument_word_name(enum arch arch, unsigned int word,
				   char buffer[ABI_WORD_NAME_MAX])
{
	unsigned int registers = abi_register_words(arch);

	if (word >= registers)
		snprintf(buffer, ABI_WORD_NAME_MAX, "stack+%u", (word - registers) * 8);
	else
		snprintf(buffer, ABI_WORD_NAME_MAX, "%s",
			 arch == ARCH_X86_64 ? x86_64_arguments[word] : arm64_registers[word]);
	return buffer;
}

const char *abi_result_word_name(enum arch arch, unsigned int word)
{
	if (arch == ARCH_X86_64)
		return word ? "rdx" : "rax";
	return word ? "x1" : "x0";
}

int abi_find_register(enum arch arch, const char *name)
{
	const char *const *registers = registers_of(arch);

	for (int word = 0; registers[word]; word++)
		if (!strcmp(name, registers[word]))
			return word;
	return arch == ARCH_ARM64 && !strcmp(name, "lr") ? ARM64_LINK_REGISTER : -1;
}

const char *abi_register_name(enum arch arch, unsigned int word)
{
	return registers_of(arch)[word];
}

void abi_suggest_register(enum arch arch, struct suggestion *suggestion)
{
	const char *typed = suggestion->typed;

	/* "rdi" is as near to "r8" as to "di", but only one of them is meant. */
	if ((typed[0] == 'r' || typed[0] == 'e') && abi_find_register(arch, typed + 1) >= 0)
		suggest_offer(suggestion, typed + 1);
	for (const char *const *name = registers_of(arch); *name; name++)
		suggest_offer(suggestion, *name);
}
