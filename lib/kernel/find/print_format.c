// SPDX-License-Identifier: LGPL-2.1-or-later
/* From an event's print format to the meanings of its fields. Inside, -EINVAL is "not understood". */
#include "kernel/find/print_format.h"

#include <ctype.h>

#include "kernel/find/print_argument.h"
#include "util/cleanup.h"

/* ---- The format's conversions, each with its argument ---- */

struct conversion {
	const char *start; /* its '%' */
	const char *letter;
	const char *end; /* a %p includes the letters after it */
	const char *argument;
	const char *argument_end;
};

struct conversions {
	struct conversion *items;
	size_t count;
};

/* The comma or the NUL after the argument that starts at @text. */
static const char *skip_argument(const char *text)
{
	for (int depth = 0; *text && (depth || *text != ',');) {
		depth += !!strchr("({[", *text) - !!strchr(")}]", *text);
		text = *text == '"' || *text == '\'' ? skip_literal(text) : text + 1;
	}
	return text;
}

static int split_format(const char *format, struct conversions *list)
{
	const char *close = *format == '"' ? skip_literal(format) : format;
	const char *next = close;

	for (const char *at = format; (at = memchr(at, '%', close - at));) {
		const char *letter = at + 1 + strspn(at + 1, "#0123456789-+ .*hlLzjt");
		struct conversion *item;

		if (letter >= close - 1)
			return -EINVAL;
		if (*letter == '%') {
			at = letter + 1;
			continue;
		}
		item = APPEND(list->items, list->count);
		if (!item)
			return -ENOMEM;
		*item = (struct conversion){ .start = at, .letter = letter, .end = letter + 1 };
		while (*letter == 'p' && isalnum((unsigned char)*item->end))
			item->end++;
		/* A width of * takes an argument of its own. */
		for (; at < item->end; at++) {
			if (*at != '*' && at != letter)
				continue;
			if (*next != ',')
				return -EINVAL;
			item->argument = next + 1;
			item->argument_end = next = skip_argument(next + 1);
		}
	}
	/* With arguments left over, some of the others may have been paired wrongly. */
	return next[strspn(next, " \n")] ? -EINVAL : 0;
}

static void conversions_release(struct conversions *list)
{
	free(list->items);
}

/* ---- Trees of one field ---- */

struct subject {
	struct tapline_target *target;
	const struct event *event;
	const struct event_field *field;
};

/* (value >> @shift) & @mask, where the value has been extended to 64 bits. */
struct bit_range {
	unsigned int shift;
	uint64_t mask;
};

static uint64_t low_bits(unsigned int count)
{
	return UINT64_MAX >> (64 - count);
}

static uint64_t all_bits(const struct event_field *field)
{
	return field->is_signed ? UINT64_MAX : low_bits(8 * field->element_size);
}

static unsigned int cast_width(const struct tep_print_arg *cast)
{
	unsigned long width = strtoul(cast->typecast.type + 1, NULL, 10);

	return width && width < 64 ? width : 64;
}

static const struct tep_print_arg *skip_wide_casts(const struct tep_print_arg *tree)
{
	while (tree->type == TEP_PRINT_TYPE && cast_width(tree) == 64)
		tree = tree->typecast.item;
	return tree;
}

static bool is_operator(const struct tep_print_arg *tree, const char *name)
{
	return tree->type == TEP_PRINT_OP && !strcmp(tree->op.op, name);
}

static bool is_unary(const struct tep_print_arg *tree)
{
	return tree->op.left->type == TEP_PRINT_NULL;
}

static bool read_number(const char *text, uint64_t *value)
{
	char *end;

	*value = strtoull(text, &end, 10);
	return end != text && !*end;
}

static bool apply_operator(const char *name, uint64_t left, uint64_t right, uint64_t *value)
{
	if (!strcmp(name, "|"))
		*value = left | right;
	else if (!strcmp(name, "&"))
		*value = left & right;
	else if (!strcmp(name, "+"))
		*value = left + right;
	else if (!strcmp(name, "-"))
		*value = left - right;
	else if (!strcmp(name, "~"))
		*value = ~right;
	else if (!strcmp(name, "<<") && right < 64)
		*value = left << right;
	else if (!strcmp(name, ">>") && right < 64 && left <= INT64_MAX)
		*value = left >> right;
	else
		return false;
	return true;
}

static bool read_constant(const struct tep_print_arg *tree, uint64_t *value)
{
	uint64_t left = 0, right;

	tree = skip_wide_casts(tree);
	if (tree->type == TEP_PRINT_ATOM)
		return read_number(tree->atom.atom, value);
	if (tree->type == TEP_PRINT_TYPE && read_constant(tree->typecast.item, value)) {
		*value &= low_bits(cast_width(tree));
		return tree->typecast.type[0] == 'u' || !(*value >> (cast_width(tree) - 1));
	}
	return tree->type == TEP_PRINT_OP &&
	       (is_unary(tree) || read_constant(tree->op.left, &left)) &&
	       read_constant(tree->op.right, &right) &&
	       apply_operator(tree->op.op, left, right, value);
}

static bool apply_cast(const struct event_field *field, const struct tep_print_arg *cast,
		       struct bit_range *range)
{
	unsigned int width = cast_width(cast);

	if (cast->typecast.type[0] == 'u') {
		range->mask &= low_bits(width);
		return true;
	}
	/* A range cannot say that a sign is extended anew. */
	return !(range->mask >> (width - 1)) ||
	       (field->is_signed && width >= 8 * field->element_size);
}

static bool read_range(const struct event_field *field, const struct tep_print_arg *tree,
		       struct bit_range *range)
{
	uint64_t number;

	tree = skip_wide_casts(tree);
	if (tree->type == TEP_PRINT_FIELD) {
		*range = (struct bit_range){ 0, all_bits(field) };
		return true;
	}
	if (tree->type == TEP_PRINT_TYPE)
		return read_range(field, tree->typecast.item, range) &&
		       apply_cast(field, tree, range);
	if (tree->type != TEP_PRINT_OP || !read_range(field, tree->op.left, range) ||
	    !read_constant(tree->op.right, &number))
		return false;
	if (is_operator(tree, "&")) {
		range->mask &= number;
		return true;
	}
	if (!is_operator(tree, ">>") || number >= 64 - range->shift)
		return false;
	range->shift += number;
	range->mask >>= number;
	return true;
}

static bool read_test(const struct event_field *field, const struct tep_print_arg *tree,
		      struct part_test *test)
{
	struct bit_range range;
	uint64_t bits = 0;
	bool is_negated;

	tree = skip_wide_casts(tree);
	if (is_operator(tree, "!")) {
		if (!read_test(field, tree->op.right, test))
			return false;
		test->is_negated = !test->is_negated;
		return true;
	}
	is_negated = !is_operator(tree, "==");
	if (is_operator(tree, "==") || is_operator(tree, "!=")) {
		if (!read_constant(tree->op.right, &bits))
			return false;
		tree = tree->op.left;
	}
	/* C would convert a constant that does not fit, as in comparing an unsigned int with -1. */
	if (!read_range(field, tree, &range) || bits & ~range.mask ||
	    (field->is_signed && range.mask == UINT64_MAX && bits <= INT64_MAX &&
	     bits >> (8 * field->element_size - 1)))
		return false;
	*test = (struct part_test){ range.mask << range.shift, bits << range.shift, is_negated,
				    false };
	return true;
}

static int add_names(const struct print_argument *argument, const struct tep_print_flag_sym *entry,
		     struct meaning *meaning)
{
	int err = 0;

	for (; !err && entry; entry = entry->next) {
		const char *name = print_argument_string(argument, entry->str);
		uint64_t value;

		/* A NULL name ends the table. */
		if (!name)
			break;
		err = read_number(entry->value, &value) ? meaning_add_name(meaning, name, value) :
							  -EINVAL;
	}
	return err;
}

/* @tree is a string, or a table of names. */
static int add_part(const struct event_field *field, const struct print_argument *argument,
		    const struct tep_print_arg *tree, struct part_test test,
		    struct meaning *meaning)
{
	struct meaning_part part = { .kind = PART_TEXT, .test = test };
	const struct tep_print_flag_sym *names = NULL;
	struct bit_range range = { 0 };
	const char *text = NULL;

	tree = skip_wide_casts(tree);
	if (tree->type == TEP_PRINT_ATOM) {
		text = print_argument_string(argument, tree->atom.atom);
	} else if (tree->type == TEP_PRINT_FLAGS && read_range(field, tree->flags.field, &range)) {
		meaning->kind = MEANING_FLAGS;
		part.kind = PART_FLAGS;
		text = print_argument_string(argument, tree->flags.delim);
		names = tree->flags.flags;
	} else if (tree->type == TEP_PRINT_SYMBOL &&
		   read_range(field, tree->symbol.field, &range)) {
		part.kind = PART_CHOICE;
		text = "";
		names = tree->symbol.symbols;
	}
	if (!text)
		return -EINVAL;
	part.shift = range.shift;
	part.mask = range.mask;
	return meaning_add_part(meaning, part, text) ?: add_names(argument, names, meaning);
}

/* A part for each branch of A ? B : C ? D : E. */
static int add_branches(const struct event_field *field, const struct print_argument *argument,
			struct meaning *meaning)
{
	const struct tep_print_arg *tree = skip_wide_casts(argument->tree);
	struct part_test test = { 0 };
	bool is_else = false;

	for (; is_operator(tree, "?"); tree = skip_wide_casts(tree->op.right->op.right)) {
		int err;

		if (!is_operator(tree->op.right, ":") || !read_test(field, tree->op.left, &test))
			return -EINVAL;
		test.is_else = is_else;
		err = add_part(field, argument, tree->op.right->op.left, test, meaning);
		if (err)
			return err;
		/* The last branch gets the opposite test, from which a filter can tell its number. */
		test.is_negated = !test.is_negated;
		test.is_else = is_else = true;
	}
	return add_part(field, argument, tree, test, meaning);
}

/* ---- What a conversion makes of the field ---- */

static const char *find_between(const char *start, const char *end, const char *text)
{
	return memmem(start, end - start, text, strlen(text));
}

/* Whether the field's name follows @lead somewhere in the argument. */
static bool mentions(const struct subject *subject, const struct conversion *item, const char *lead)
{
	size_t length = strlen(subject->field->name);

	for (const char *at = item->argument; (at = find_between(at, item->argument_end, lead));) {
		at += strlen(lead);
		if (!strncmp(at, subject->field->name, length) &&
		    !isalnum((unsigned char)at[length]) && at[length] != '_')
			return true;
	}
	return false;
}

static int parse(const struct subject *subject, const struct conversion *item,
		 struct print_argument *argument)
{
	if (!mentions(subject, item, "REC->"))
		return -EINVAL;
	return print_argument_parse(subject->target, subject->event, subject->field, item->argument,
				    item->argument_end, argument);
}

static int expect_range(const struct subject *subject, const struct conversion *item,
			struct bit_range wanted)
{
	AUTO(print_argument_release) struct print_argument argument = { 0 };
	struct bit_range range;
	int err = parse(subject, item, &argument);

	if (err)
		return err;
	return read_range(subject->field, argument.tree, &range) && range.shift == wanted.shift &&
			       range.mask == wanted.mask ?
		       0 :
		       -EINVAL;
}

static int create(enum meaning_kind kind, struct meaning **meaning)
{
	*meaning = meaning_create(kind);
	return *meaning ? 0 : -ENOMEM;
}

/* MAJOR(dev) and MINOR(dev), one after the other. */
static int read_device(const struct subject *subject, const struct conversion *pair,
		       struct meaning **meaning)
{
	struct bit_range major = { MINOR_BITS, UINT32_MAX >> MINOR_BITS };
	struct bit_range minor = { 0, low_bits(MINOR_BITS) };

	if (!mentions(subject, &pair[1], "REC->"))
		return -EINVAL;
	return expect_range(subject, &pair[0], major)	      ?:
		       expect_range(subject, &pair[1], minor) ?:
								create(MEANING_DEVICE, meaning);
}

/* Whether the argument is the address of the field's bytes, and no more. */
static bool is_address_of_field(const struct subject *subject, const struct conversion *item)
{
	static const char *const forms[][2] = {
		[EVENT_FIELD_SCALAR] = { "&REC->%s" },
		[EVENT_FIELD_ARRAY] = { "REC->%s", "&REC->%s" },
		[EVENT_FIELD_DATA_LOC] = { "__get_dynamic_array(%s)", "__get_sockaddr(%s)" },
		[EVENT_FIELD_REL_LOC] = { "__get_rel_dynamic_array(%s)", "__get_rel_sockaddr(%s)" },
	};
	const char *start = item->argument + strspn(item->argument, " ");
	char wanted[128];

	for (size_t i = 0; i < ARRAY_SIZE(forms[0]) && forms[subject->field->kind][i]; i++) {
		size_t length = snprintf(wanted, sizeof(wanted), forms[subject->field->kind][i],
					 subject->field->name);

		if (length < sizeof(wanted) && !strncmp(start, wanted, length) &&
		    start + length + strspn(start + length, " \n") == item->argument_end)
			return true;
	}
	return false;
}

static int read_pointer(const struct subject *subject, const struct conversion *item,
			struct meaning **meaning)
{
	static const struct {
		const char *letters;
		enum meaning_kind kind;
	} known[] = {
		{ "pS", MEANING_SYMBOL },      { "ps", MEANING_SYMBOL_NAME },
		{ "pI4", MEANING_IP4 },	       { "pI6", MEANING_IP6 },
		{ "pI6c", MEANING_IP6 },       { "pM", MEANING_MAC },
		{ "pISp", MEANING_SOCKADDR },  { "pISpc", MEANING_SOCKADDR },
		{ "pIScp", MEANING_SOCKADDR },
	};
	const struct event_field *field = subject->field;
	size_t length = item->end - item->letter;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		enum meaning_kind kind = known[i].kind;

		if (strlen(known[i].letters) != length ||
		    strncmp(item->letter, known[i].letters, length) != 0)
			continue;
		if (kind != MEANING_SYMBOL && kind != MEANING_SYMBOL_NAME)
			return is_address_of_field(subject, item) ? create(kind, meaning) : -EINVAL;
		if (field->kind != EVENT_FIELD_SCALAR || field->size != sizeof(uint64_t))
			return -EINVAL;
		return expect_range(subject, item, (struct bit_range){ 0, UINT64_MAX }) ?:
			       create(kind, meaning);
	}
	return -EINVAL;
}

static bool has_table(const struct meaning *meaning)
{
	for (size_t i = 0; i < meaning->part_count; i++)
		if (meaning->parts[i].kind != PART_TEXT)
			return true;
	return false;
}

/*
 * Without a table, words name the field only if they are about all of it and stand alone. The "yes"
 * of "sync=%s", flags & 4 ? "yes" : "no" does not, nor does the "un" of "%slocked".
 */
static bool words_name_field(const struct subject *subject, const struct conversion *first,
			     const struct conversion *last, const struct meaning *meaning)
{
	if (isalnum((unsigned char)first->start[-1]) || isalnum((unsigned char)*last->end))
		return false;
	for (size_t i = 0; i < meaning->part_count; i++)
		if (meaning->parts[i].test.mask != all_bits(subject->field) ||
		    !isalpha((unsigned char)meaning->parts[i].text[0]))
			return false;
	return true;
}

/* Strings with nothing between them, as in "%s%s", make one name. */
static int read_strings(const struct subject *subject, const struct conversion *first,
			const struct conversion *last, struct meaning **meaning)
{
	AUTO(meaning_drop) struct meaning *made = NULL;
	int err = create(MEANING_CHOICE, &made);

	for (const struct conversion *item = first; !err && item <= last; item++) {
		AUTO(print_argument_release) struct print_argument argument = { 0 };

		err = parse(subject, item, &argument) ?:
							add_branches(subject->field, &argument, made);
	}
	if (err)
		return err;
	if (!has_table(made) && !words_name_field(subject, first, last, made))
		return -EINVAL;
	*meaning = TAKE(made);
	return 0;
}

static bool is_string_of_field(const struct subject *subject, const struct conversion *item)
{
	return *item->letter == 's' && mentions(subject, item, "REC->");
}

/* Moves *@item on to the last conversion that it has used. */
static int read_conversion(const struct subject *subject, const struct conversion **item,
			   const struct conversion *end, struct meaning **meaning)
{
	const struct conversion *first = *item;

	if (*first->letter == 'p')
		return read_pointer(subject, first, meaning);
	if (subject->field->kind != EVENT_FIELD_SCALAR)
		return -EINVAL;
	if (!is_string_of_field(subject, first))
		return first + 1 < end ? read_device(subject, first, meaning) : -EINVAL;
	while (*item + 1 < end && (*item)[1].start == (*item)->end &&
	       is_string_of_field(subject, *item + 1))
		++*item;
	return read_strings(subject, first, *item, meaning);
}

static bool is_only_words(const struct meaning *meaning)
{
	return meaning->part_count && !has_table(meaning);
}

int event_field_meaning(struct tapline_target *target, const struct event *event,
			const struct event_field *field, struct meaning **meaning)
{
	AUTO(conversions_release) struct conversions list = { 0 };
	const struct subject subject = { target, event, field };
	int err = split_format(event->print_format ?: "", &list);

	*meaning = NULL;
	if (err || !list.count)
		return err == -ENOMEM ? err : 0;
	/* A field may be printed several times. The first counts, but words give way to a table. */
	for (const struct conversion *item = list.items; item < list.items + list.count; item++) {
		AUTO(meaning_drop) struct meaning *found = NULL;

		if (read_conversion(&subject, &item, list.items + list.count, &found) == -ENOMEM) {
			meaning_drop(meaning);
			return -ENOMEM;
		}
		if (found && !is_only_words(found)) {
			meaning_drop(meaning);
			*meaning = TAKE(found);
			break;
		}
		if (!*meaning)
			*meaning = TAKE(found);
	}
	return 0;
}
