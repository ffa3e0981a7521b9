// SPDX-License-Identifier: LGPL-2.1-or-later
/* Formats types in C. A declaration is the part before its name, the name, and the part after. */
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/text.h"

struct type_printer {
	FILE *out;
	bool after_word; /* so another word or a * needs a space first */
	FILE *forwards; /* set for type_format_portably() */
	unsigned int budget; /* of types to visit, which ends a cycle */
};

static void print_declaration(struct type_printer *printer, struct type type, const char *name,
			      bool with_names);

static void put_mark(struct type_printer *printer, const char *mark)
{
	fputs(mark, printer->out);
	printer->after_word = false;
}

static void put_spaced_mark(struct type_printer *printer, const char *mark)
{
	if (printer->after_word)
		fputc(' ', printer->out);
	put_mark(printer, mark);
}

static void put_word(struct type_printer *printer, const char *word)
{
	put_spaced_mark(printer, word);
	printer->after_word = true;
}

/* gcc records "long unsigned int", which nobody writes. */
static const char *usual_name(const char *name)
{
	static const char *const usual_names[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(usual_names); i++)
		if (!strcmp(name, usual_names[i][0]))
			return usual_names[i][1];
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

static bool expands(const struct type_printer *printer, struct type type)
{
	return printer->forwards && btf_is_typedef(raw_type(type)) && !keeps_typedef(type);
}

/* C makes an enum compatible with the integer type that holds it. */
static void print_enum_as_integer(struct type_printer *printer, struct type type)
{
	uint64_t size = type_size(type);

	if (!type_is_signed(type) || size == 1)
		put_word(printer, type_is_signed(type) ? "signed" : "unsigned");
	put_word(printer, size == 1 ? "char" : size == 2 ? "short" : size == 4 ? "int" : "long");
}

static void print_named(struct type_printer *printer, struct type type)
{
	const struct btf_type *raw = raw_type(type);
	const char *name = raw_name(type);

	if (printer->forwards && btf_is_any_enum(raw)) {
		print_enum_as_integer(printer, type);
		return;
	}
	if (printer->forwards && name[0] && (btf_is_composite(raw) || btf_is_fwd(raw)))
		fprintf(printer->forwards, "%s %s;\n", type_is_union(type) ? "union" : "struct",
			name);
	if (btf_is_any_enum(raw))
		put_word(printer, "enum");
	else if (btf_is_composite(raw) || btf_is_fwd(raw))
		put_word(printer, type_is_union(type) ? "union" : "struct");
	if (btf_is_void(raw))
		put_word(printer, "void");
	else
		put_word(printer, name[0] ? usual_name(name) : "{...}");
}

static const struct btf_type *unqualified(const struct type_printer *printer, struct type type)
{
	for (int depth = 0;
	     depth < TYPE_DEPTH_MAX && (btf_is_mod(raw_type(type)) || expands(printer, type));
	     depth++)
		type = raw_referent(type);
	return raw_type(type);
}

static bool needs_parentheses(const struct type_printer *printer, struct type pointer)
{
	const struct btf_type *pointee = unqualified(printer, raw_referent(pointer));

	return btf_is_array(pointee) || btf_is_func_proto(pointee);
}

static void print_before(struct type_printer *printer, struct type type);

static void print_qualified(struct type_printer *printer, struct type type, const char *qualifier)
{
	const struct btf_type *inner = unqualified(printer, type);

	/* The compiler repeats an array's qualifier on its element. */
	if (btf_is_array(inner) &&
	    btf_kind(raw_type(type_at(type, btf_array(inner)->type))) == btf_kind(raw_type(type))) {
		print_before(printer, raw_referent(type));
	} else if (btf_is_ptr(inner)) {
		print_before(printer, raw_referent(type));
		put_word(printer, qualifier);
	} else {
		put_word(printer, qualifier);
		print_before(printer, raw_referent(type));
	}
}

static void print_before(struct type_printer *printer, struct type type)
{
	if (!printer->budget)
		return;
	printer->budget--;
	switch (btf_kind(raw_type(type))) {
	case BTF_KIND_PTR:
		print_before(printer, raw_referent(type));
		put_spaced_mark(printer, needs_parentheses(printer, type) ? "(*" : "*");
		break;
	case BTF_KIND_ARRAY:
		print_before(printer, type_inner(type));
		break;
	case BTF_KIND_CONST:
		print_qualified(printer, type, "const");
		break;
	case BTF_KIND_VOLATILE:
		print_qualified(printer, type, "volatile");
		break;
	case BTF_KIND_TYPE_TAG:
		print_before(printer, raw_referent(type));
		put_spaced_mark(printer, "__");
		put_word(printer, raw_name(type));
		break;
	case BTF_KIND_RESTRICT:
	case BTF_KIND_FUNC_PROTO:
		print_before(printer, raw_referent(type));
		break;
	default:
		if (expands(printer, type))
			print_before(printer, raw_referent(type));
		else
			print_named(printer, type);
	}
}

static void print_parameters(struct type_printer *printer, struct type function, uint32_t first,
			     bool with_names)
{
	const struct btf_type *raw = raw_type(function);

	put_mark(printer, btf_vlen(raw) > first ? "(" : "(void");
	for (uint32_t i = first; i < btf_vlen(raw); i++) {
		const struct btf_param *parameter = &btf_params(raw)[i];

		if (i > first)
			put_mark(printer, ", ");
		if (!parameter->type)
			put_mark(printer, "...");
		else
			print_declaration(printer, type_at(function, parameter->type),
					  with_names ? raw_string(function, parameter->name_off) :
						       "",
					  false);
	}
	put_mark(printer, ")");
}

static void print_after(struct type_printer *printer, struct type type, bool with_names)
{
	const struct btf_type *raw = raw_type(type);

	if (!printer->budget)
		return;
	printer->budget--;
	if (btf_is_array(raw)) {
		if (type_length(type))
			fprintf(printer->out, "[%u", type_length(type));
		put_mark(printer, type_length(type) ? "]" : "[]");
		print_after(printer, type_inner(type), false);
		return;
	}
	if (btf_is_func_proto(raw))
		print_parameters(printer, type, 0, with_names);
	else if (btf_is_ptr(raw) && needs_parentheses(printer, type))
		put_mark(printer, ")");
	else if (!btf_is_ptr(raw) && !btf_is_mod(raw) && !expands(printer, type))
		return;
	print_after(printer, raw_referent(type), false);
}

static void print_declaration(struct type_printer *printer, struct type type, const char *name,
			      bool with_names)
{
	print_before(printer, type);
	if (name && name[0])
		put_word(printer, name);
	print_after(printer, type, with_names);
}

static char *format_declaration(struct type type, const char *name, bool is_tracepoint,
				FILE *forwards)
{
	struct type_printer printer = { .forwards = forwards, .budget = 1024 };
	struct text text;

	printer.out = text_open(&text);
	if (!printer.out)
		return NULL;
	if (is_tracepoint) {
		put_word(&printer, "void");
		put_word(&printer, name);
		print_parameters(&printer, type, 1, true);
	} else {
		print_declaration(&printer, type, name, name != NULL);
	}
	return text_close(&text);
}

char *type_format(struct type type, const char *name)
{
	return format_declaration(type, name, false, NULL);
}

char *type_format_portably(struct type type, FILE *forwards)
{
	return format_declaration(type, NULL, false, forwards);
}

char *type_format_tracepoint(struct type callback, const char *name)
{
	return format_declaration(callback, name, true, NULL);
}
