// SPDX-License-Identifier: LGPL-2.1-or-later
/* Spells types in C. A declaration is the part before its name, the name, and the part after. */
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/text.h"

struct speller {
	FILE *out;
	bool after_word; /* so another word or a * needs a space first */
	FILE *forwards; /* set to spell portably */
	unsigned int budget; /* of types to visit, which ends a cycle */
};

static void spell_declaration(struct speller *speller, struct type type, const char *name,
			      bool with_names);

static void put_mark(struct speller *speller, const char *mark)
{
	fputs(mark, speller->out);
	speller->after_word = false;
}

static void put_spaced_mark(struct speller *speller, const char *mark)
{
	if (speller->after_word)
		fputc(' ', speller->out);
	put_mark(speller, mark);
}

static void put_word(struct speller *speller, const char *word)
{
	put_spaced_mark(speller, word);
	speller->after_word = true;
}

/* gcc records "long unsigned int", which nobody writes. */
static const char *usual_spelling(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

/* Whether every kernel module has this typedef, or there is no other name for its type. */
static bool keeps_typedef(struct type type)
{
	static const char *const common[] = {
		"bool", "u8",  "u16",	 "u32",	    "u64",    "s8",    "s16",
		"s32",	"s64", "size_t", "ssize_t", "loff_t", "pid_t", "gfp_t",
	};

	for (size_t i = 0; i < ARRAY_SIZE(common); i++)
		if (!strcmp(raw_name(type), common[i]))
			return true;
	return btf_is_composite(raw_type(raw_referent(type))) && !raw_name(raw_referent(type))[0];
}

static bool expands(const struct speller *speller, struct type type)
{
	return speller->forwards && btf_is_typedef(raw_type(type)) && !keeps_typedef(type);
}

/* C makes an enum compatible with the integer type that holds it. */
static void spell_enum_as_integer(struct speller *speller, struct type type)
{
	uint64_t size = type_size(type);

	if (!type_is_signed(type) || size == 1)
		put_word(speller, type_is_signed(type) ? "signed" : "unsigned");
	put_word(speller, size == 1 ? "char" : size == 2 ? "short" : size == 4 ? "int" : "long");
}

static void spell_named(struct speller *speller, struct type type)
{
	const struct btf_type *raw = raw_type(type);
	const char *name = raw_name(type);

	if (speller->forwards && btf_is_any_enum(raw)) {
		spell_enum_as_integer(speller, type);
		return;
	}
	if (speller->forwards && name[0] && (btf_is_composite(raw) || btf_is_fwd(raw)))
		fprintf(speller->forwards, "%s %s;\n", type_is_union(type) ? "union" : "struct",
			name);
	if (btf_is_any_enum(raw))
		put_word(speller, "enum");
	else if (btf_is_composite(raw) || btf_is_fwd(raw))
		put_word(speller, type_is_union(type) ? "union" : "struct");
	if (btf_is_void(raw))
		put_word(speller, "void");
	else
		put_word(speller, name[0] ? usual_spelling(name) : "{...}");
}

static const struct btf_type *unqualified(const struct speller *speller, struct type type)
{
	for (int depth = 0;
	     depth < TYPE_DEPTH_MAX && (btf_is_mod(raw_type(type)) || expands(speller, type));
	     depth++)
		type = raw_referent(type);
	return raw_type(type);
}

static bool needs_parentheses(const struct speller *speller, struct type pointer)
{
	const struct btf_type *pointee = unqualified(speller, raw_referent(pointer));

	return btf_is_array(pointee) || btf_is_func_proto(pointee);
}

static void spell_before(struct speller *speller, struct type type);

static void spell_qualified(struct speller *speller, struct type type, const char *qualifier)
{
	const struct btf_type *inner = unqualified(speller, type);

	/* The compiler repeats an array's qualifier on its element. */
	if (btf_is_array(inner) &&
	    btf_kind(raw_type(type_at(type, btf_array(inner)->type))) == btf_kind(raw_type(type))) {
		spell_before(speller, raw_referent(type));
	} else if (btf_is_ptr(inner)) {
		spell_before(speller, raw_referent(type));
		put_word(speller, qualifier);
	} else {
		put_word(speller, qualifier);
		spell_before(speller, raw_referent(type));
	}
}

static void spell_before(struct speller *speller, struct type type)
{
	if (!speller->budget)
		return;
	speller->budget--;
	switch (btf_kind(raw_type(type))) {
	case BTF_KIND_PTR:
		spell_before(speller, raw_referent(type));
		put_spaced_mark(speller, needs_parentheses(speller, type) ? "(*" : "*");
		break;
	case BTF_KIND_ARRAY:
		spell_before(speller, type_inner(type));
		break;
	case BTF_KIND_CONST:
		spell_qualified(speller, type, "const");
		break;
	case BTF_KIND_VOLATILE:
		spell_qualified(speller, type, "volatile");
		break;
	case BTF_KIND_TYPE_TAG:
		spell_before(speller, raw_referent(type));
		put_spaced_mark(speller, "__");
		put_word(speller, raw_name(type));
		break;
	case BTF_KIND_RESTRICT:
	case BTF_KIND_FUNC_PROTO:
		spell_before(speller, raw_referent(type));
		break;
	default:
		if (expands(speller, type))
			spell_before(speller, raw_referent(type));
		else
			spell_named(speller, type);
	}
}

static void spell_parameters(struct speller *speller, struct type function, uint32_t first,
			     bool with_names)
{
	const struct btf_type *raw = raw_type(function);

	put_mark(speller, btf_vlen(raw) > first ? "(" : "(void");
	for (uint32_t i = first; i < btf_vlen(raw); i++) {
		const struct btf_param *parameter = &btf_params(raw)[i];

		if (i > first)
			put_mark(speller, ", ");
		if (!parameter->type)
			put_mark(speller, "...");
		else
			spell_declaration(speller, type_at(function, parameter->type),
					  with_names ? raw_string(function, parameter->name_off) :
						       "",
					  false);
	}
	put_mark(speller, ")");
}

static void spell_after(struct speller *speller, struct type type, bool with_names)
{
	const struct btf_type *raw = raw_type(type);

	if (!speller->budget)
		return;
	speller->budget--;
	if (btf_is_array(raw)) {
		if (type_length(type))
			fprintf(speller->out, "[%u", type_length(type));
		put_mark(speller, type_length(type) ? "]" : "[]");
		spell_after(speller, type_inner(type), false);
		return;
	}
	if (btf_is_func_proto(raw))
		spell_parameters(speller, type, 0, with_names);
	else if (btf_is_ptr(raw) && needs_parentheses(speller, type))
		put_mark(speller, ")");
	else if (!btf_is_ptr(raw) && !btf_is_mod(raw) && !expands(speller, type))
		return;
	spell_after(speller, raw_referent(type), false);
}

static void spell_declaration(struct speller *speller, struct type type, const char *name,
			      bool with_names)
{
	spell_before(speller, type);
	if (name && name[0])
		put_word(speller, name);
	spell_after(speller, type, with_names);
}

static char *spell(struct type type, const char *name, bool is_tracepoint, FILE *forwards)
{
	struct speller speller = { .forwards = forwards, .budget = 1024 };
	struct text text;

	speller.out = text_open(&text);
	if (!speller.out)
		return NULL;
	if (is_tracepoint) {
		put_word(&speller, "void");
		put_word(&speller, name);
		spell_parameters(&speller, type, 1, true);
	} else {
		spell_declaration(&speller, type, name, name != NULL);
	}
	return text_close(&text);
}

char *type_spell(struct type type, const char *name)
{
	return spell(type, name, false, NULL);
}

char *type_spell_portably(struct type type, FILE *forwards)
{
	return spell(type, NULL, false, forwards);
}

char *type_spell_tracepoint(struct type callback, const char *name)
{
	return spell(callback, name, true, NULL);
}
