// SPDX-License-Identifier: LGPL-2.1-or-later
/* Works out what the two sides of a comparison are, and compares text and symbols. */
#include "compile/arithmetic.h"
#include "compile/filter.h"
#include "compile/meanings.h"
#include "kernel/symbols/symbols.h"
#include "util/cleanup.h"
#include "util/errno_names.h"
#include "util/text.h"

#define TASK_NAME_MAX 15

static const struct fetch_type string_type = { .kind = FETCH_STRING };
static const struct fetch_type ustring_type = { .kind = FETCH_USTRING };

/* ---- Names that stand for numbers ---- */

#define LAST_USER_ERRNO 133

static const struct {
	const char *name;
	int value;
} plain_constants[] = {
	{ "NULL", 0 },
	{ "false", 0 },
	{ "true", 1 },
	{ "EWOULDBLOCK", EAGAIN },
	{ "EDEADLOCK", EDEADLK },
};

static bool find_plain_constant(const char *name, int64_t *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(plain_constants); i++) {
		*value = plain_constants[i].value;
		if (!strcmp(name, plain_constants[i].name))
			return true;
	}
	for (*value = 1; *value <= LAST_NAMED_ERRNO; ++*value)
		if (!strcmp(name, errno_name((int)*value) ?: ""))
			return true;
	for (*value = 1; *value <= LAST_SIGNAL; ++*value)
		if (!strcmp(name, signal_name((int)*value)))
			return true;
	return false;
}

static int find_enumerator(struct compiler *c, struct text_span span, const char *name,
			   int64_t *value)
{
	const char *scope = c->site->place.module;
	struct known_enumerator *known;

	for (size_t i = c->enumerator_count; i--;) {
		known = &c->enumerators[i];
		if (!strcmp(known->scope, scope) && known->length == span.length &&
		    !memcmp(known->name, name, span.length)) {
			*value = known->value;
			return known->result;
		}
	}
	known = APPEND(c->enumerators, c->enumerator_count);
	if (!known)
		return -ENOMEM;
	*known = (struct known_enumerator){ .scope = scope,
					    .name = compiler_text(c) + span.start,
					    .length = span.length };
	known->result = target_find_enumerator(c->target, scope, name, &known->value);
	*value = known->value;
	return known->result;
}

/* -ESRCH and -ENOTUNIQ set no error. */
static int find_general_name(struct compiler *c, const struct comparand *left,
			     const struct expr *expr, const char *name, wide_int *number)
{
	const struct datum *datum = &left->value.datum;
	struct type type = datum->shape.type;
	int64_t value;
	int err;

	if (type_kind(type) == TYPE_ENUM && type_find_enumerator(type, name, &value)) {
		*number = type_is_signed(type) ? (wide_int)value : (wide_int)(uint64_t)value;
		return 0;
	}
	if (find_plain_constant(name, &value)) {
		*number = value;
		if (name[0] == 'E' && expr->kind == EXPR_NAME && datum->is_result)
			return compiler_warn(c, "the kernel returns errors as -%s, not %s", name,
					     name);
		return 0;
	}
	err = find_enumerator(c, expr->name, name, &value);
	if (err == -ENOTUNIQ)
		return err;
	if (err)
		return err == -ENOMEM ? compiler_no_memory(c) : -ESRCH;
	*number = value;
	return 0;
}

/* A name that the left side is shown with gives way to a constant of C's. */
static int find_name(struct compiler *c, const struct comparand *left, const struct expr *expr,
		     const char *name, wide_int *number)
{
	const struct datum_shape *shape = &left->value.datum.shape;
	int64_t value;
	int shown = find_name_of_shape(c, shape, name, &value);
	int err = shown == -ENOMEM ? compiler_no_memory(c) :
				     find_general_name(c, left, expr, name, number);

	if (!err && !shown && expr->kind == EXPR_NAME && (int64_t)*number != value)
		return compiler_warn(
			c, "the constant %s is %lld, but \"%.*s\" is shown as %s where it is %lld",
			name, (long long)*number, TEXT(c, left->span), name, (long long)value);
	if (err == -ENOTUNIQ && shown)
		return FAIL(c, AMBIGUOUS_CONSTANT, expr->name, name);
	if (err != -ESRCH && err != -ENOTUNIQ)
		return err;
	err = shown ? find_flag_name(c, name, &value) : 0;
	if (!err)
		*number = shape->is_signed ? (wide_int)value : (wide_int)(uint64_t)value;
	return err == -ENOMEM ? compiler_no_memory(c) : err;
}

/* The number that @expr stands for beside @left. -ESRCH, with no error, for an unknown name. */
static int find_constant(struct compiler *c, const struct comparand *left, const struct expr *expr,
			 wide_int *number)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), expr->name);
	int err;

	*number = expr->number;
	if (!name)
		return compiler_no_memory(c);
	if (expr->kind == EXPR_NUMBER)
		return 0;
	if (expr->kind != EXPR_NAME && expr->kind != EXPR_NEGATED_NAME)
		return fold_constant(c, expr, &left->value.datum, number);
	err = find_name(c, left, expr, name, number);
	if (expr->kind == EXPR_NEGATED_NAME)
		*number = -*number;
	return err;
}

static bool is_text(const struct comparand *left)
{
	const struct datum_shape *shape = &left->value.datum.shape;
	enum fetch_type_kind kind = left->type->kind;

	if (kind == FETCH_NATURAL)
		return shape->kind == SHAPE_TEXT || shape->format == FIELD_LIST ||
		       (shape->kind == SHAPE_POINTER && type_is_char(shape->inner));
	return kind == FETCH_STRING || kind == FETCH_USTRING || kind == FETCH_SYMSTR ||
	       kind == FETCH_DENTRY || kind == FETCH_FILE || kind == FETCH_PATH;
}

/* Any of the kernel's many enumerators may be near by chance, so none is offered as a fix. */
static void explain_unknown_constant(struct compiler *c, const char *name)
{
	const char *words = strchr(name + strspn(name, "_"), '_');
	struct suggestion near;

	if (!compiler_error(c) || strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
		return;
	error_add_line(compiler_error(c),
		       "If it is a macro, write its number: the kernel's types hold no macros.");
	suggest_init(&near, name);
	target_suggest_enumerator(c->target, c->site->place.module, &near);
	if (suggest_best(&near) && words && !strncmp(name, near.best, words - name + 1))
		error_add_line(compiler_error(c),
			       "The nearest enum constant is %s, which may mean something else.",
			       near.best);
}

static int refuse_constant(struct compiler *c, const struct comparand *left,
			   const struct expr *expr)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), expr->name);
	bool may_be_errno = expr->kind == EXPR_NEGATED_NAME || left->value.datum.is_result;
	struct type type = left->value.datum.shape.type;
	struct suggestion suggestion;
	int64_t value;
	int err;

	if (!name)
		return compiler_no_memory(c);
	if (is_text(left))
		return FAIL(c, TEXT_AGAINST_NUMBER, expr->span, TEXT(c, left->span));
	suggest_init(&suggestion, name);
	for (size_t i = 0; type_kind(type) == TYPE_ENUM && i < type_enumerator_count(type); i++)
		suggest_offer(&suggestion, type_enumerator(type, i, &value));
	suggest_flag_names(c, &left->value.datum.shape, &suggestion);
	suggest_values(c, &suggestion);
	suggest_offer(&suggestion, "NULL");
	for (int number = 1; may_be_errno && number <= LAST_USER_ERRNO; number++)
		suggest_offer(&suggestion, errno_name(number) ?: "");
	err = FAIL_NEAR(c, NO_SUCH_CONSTANT, expr->name, suggest_best(&suggestion), name);
	if (!suggest_best(&suggestion))
		explain_unknown_constant(c, name);
	return show_prototype(c, err);
}

int find_named_constant(struct compiler *c, const struct expr *expr, const struct datum *beside,
			wide_int *number)
{
	static const struct fetch_type natural = { .kind = FETCH_NATURAL };
	struct comparand other = { .type = &natural };
	const char *name = compiler_text(c) + expr->name.start;
	int err;

	if (beside)
		other.value.datum = *beside;
	/* Only a comparison can have the wrong sign for an error. */
	other.value.datum.is_result = false;
	err = find_constant(c, &other, expr, number);
	if (err != -ESRCH)
		return err;
	/* A name in lower case is more likely a misspelt value, and is refused as one. */
	if (name[strspn(name, "_")] >= 'a' || is_text(&other))
		return evaluate_name(c, expr, &other.value.datum);
	return refuse_constant(c, &other, expr);
}

/* ---- Comparisons ---- */

static bool is_constant(const struct compiler *c, const struct fetch *operand)
{
	enum expr_kind kind = operand->expr->kind;

	if (operand->type.kind != FETCH_NATURAL)
		return false;
	return kind == EXPR_STRING || kind == EXPR_CPUS || kind == EXPR_NET_ADDRESS ||
	       expr_is_constant(c, operand->expr);
}

static bool is_equality(enum comparison comparison)
{
	return comparison == COMPARE_EQUAL || comparison == COMPARE_UNEQUAL;
}

int refuse_operator(struct compiler *c, const struct comparand *left, const char *what,
		    const char *operators)
{
	return FAIL(c, BAD_OPERATOR, left->filter->comparison_span, what, operators);
}

/* .ustring and .function are the kernel's suffixes, unless they can be a struct's members. */
static int begin_side(struct compiler *c, const struct fetch *operand, struct comparand *side)
{
	const struct expr *expr = operand->expr;
	bool is_function = expr->kind == EXPR_DOT && compiler_text_is(c, expr->name, "function");
	bool is_ustring = expr->kind == EXPR_DOT && compiler_text_is(c, expr->name, "ustring");

	side->span = expr->span;
	side->is_function = false;
	if (is_function || is_ustring) {
		struct fetch base = { .expr = expr->inner };
		int err = value_begin(c, &base, &side->value, &side->type);

		if (err)
			return err;
		if (type_kind(side->value.datum.shape.type) != TYPE_STRUCT) {
			side->span = expr->inner->span;
			side->is_function = is_function;
			if (is_ustring)
				side->type = &ustring_type;
			else if (side->type == &base.type)
				side->type = &operand->type;
			return 0;
		}
	}
	return value_begin(c, operand, &side->value, &side->type);
}

int comparand_finish_word(struct compiler *c, struct comparand *left)
{
	struct value *value = &left->value;
	struct datum_shape declared = value->datum.shape;
	int err;

	/* Beside a number, as in filename == NULL, it is the pointer that is meant. */
	value->datum.shape.is_string = false;
	err = value_finish(c, left->type, left->span, value);
	if (err)
		return err;
	if (value->is_array)
		return FAIL_SHAPE(c, NOT_ONE_VALUE, left->span, &declared);
	if (value->form.kind != TAPLINE_VALUE_WORD)
		return FAIL(c, TEXT_AGAINST_NUMBER, left->span, TEXT(c, left->span));
	if (left->comparison == COMPARE_GLOB)
		return refuse_operator(c, left, "a number", "== != < <= > >= and &");
	return 0;
}

static void emit_pattern(struct compiler *c, const struct value *value, bool is_glob,
			 const char *pattern, size_t length, struct branch branch)
{
	struct tapline_test test = { .kind = is_glob ? TAPLINE_TEST_GLOB : TAPLINE_TEST_TEXT };

	test.low = builder_add_string(&c->builder, pattern, length);
	emit_test(c, test, value, NULL, branch);
}

static void make_symbol_text(struct value *value)
{
	value->form = (struct tapline_value){ .kind = TAPLINE_VALUE_SYMBOL };
}

static bool is_one_character(const struct comparand *left)
{
	const struct datum_shape *shape = &left->value.datum.shape;

	if (left->type->kind == FETCH_NATURAL)
		return shape->kind == SHAPE_INTEGER && shape->unit == 1;
	return left->type->kind == FETCH_CHAR;
}

/* The length of the shortest text that a glob matches. */
static size_t shortest_match(const char *glob, size_t length)
{
	size_t shortest = 0;

	for (size_t at = length && *glob == '!'; at < length; at++) {
		size_t first = at + 1 + (at + 1 < length && glob[at + 1] == '!');
		const char *close = glob[at] == '[' && first + 1 < length ?
					    memchr(glob + first + 1, ']', length - first - 1) :
					    NULL;

		shortest += glob[at] != '*';
		if (close)
			at = close - glob;
		else if (glob[at] == '\\')
			at++;
	}
	return shortest;
}

/* The kernel calls it comm wherever it keeps one, and newer events keep it in a dynamic array. */
static bool is_task_name(const struct compiler *c, const struct comparand *left)
{
	const struct expr *expr = left->right == &left->filter->left ? left->filter->right.expr :
								       left->filter->left.expr;
	const struct datum *datum = &left->value.datum;
	size_t length = strlen("comm");

	if (datum->op_count == 1 && datum->ops[0].code == TAPLINE_OP_COMM)
		return true;
	return (datum->is_dynamic || datum->shape.size == TASK_NAME_MAX + 1) &&
	       expr->name.length >= length &&
	       compiler_text_is(c, (struct text_span){ span_end(expr->name) - length, length },
				"comm");
}

/* Warns of text that the array on the left, which is not yet finished, is too short to hold. */
static int check_text_fits(struct compiler *c, const struct comparand *left, struct text_span text)
{
	const struct datum *datum = &left->value.datum;
	const char *pattern = compiler_text(c) + text.start;
	bool is_glob = left->comparison == COMPARE_GLOB;
	size_t length = is_glob ? shortest_match(pattern, text.length) : text.length;

	if (datum->shape.kind != SHAPE_TEXT || datum->is_raw)
		return 0;
	if (length > TASK_NAME_MAX && is_task_name(c, left) && is_glob)
		return compiler_warn(
			c,
			"\"%.*s\" never matches \"%.*s\": a task's name has at most %d characters",
			TEXT(c, left->span), TEXT(c, text), TASK_NAME_MAX);
	if (length > TASK_NAME_MAX && is_task_name(c, left))
		return compiler_warn(
			c,
			"\"%.*s\" is never \"%.*s\": a task's name has at most %d characters, so write \"%.*s\"",
			TEXT(c, left->span), TEXT(c, text), TASK_NAME_MAX, TASK_NAME_MAX, pattern);
	if (datum->shape.size && length > datum->shape.size)
		return compiler_warn(
			c, "\"%.*s\" never matches \"%.*s\": it holds at most %llu characters",
			TEXT(c, left->span), TEXT(c, text), (unsigned long long)datum->shape.size);
	return 0;
}

static int compare_with_text(struct compiler *c, struct comparand *left, struct branch branch)
{
	struct value *value = &left->value;
	struct datum_shape declared = value->datum.shape;
	struct text_span text = left->right->expr->name;
	const char *pattern = compiler_text(c) + text.start;
	bool is_glob = left->comparison == COMPARE_GLOB;
	int err;

	/* As in the kernel's filters, a pointer to text needs no :string. */
	if (left->type->kind == FETCH_NATURAL && declared.kind == SHAPE_POINTER)
		left->type = &string_type;
	if (!is_glob && text.length == 1 && is_one_character(left))
		return compare_with_number(c, left, (unsigned char)*pattern, branch);
	err = check_text_fits(c, left, text) ?: value_finish(c, left->type, left->span, value);
	if (err)
		return err;
	value_prefer_text(value);
	if (value->format == FIELD_SYMBOL && !value->is_array)
		make_symbol_text(value);
	else if (value->format != FIELD_STRING || value->is_array)
		return FAIL_SHAPE(c, NUMBER_AGAINST_TEXT, left->span, &declared);
	if (!is_glob && !is_equality(left->comparison))
		return refuse_operator(c, left, "text", "== != and ~");
	if (text.length > TAPLINE_MAX_PATTERN)
		return FAIL(c, PATTERN_TOO_LONG, text, TAPLINE_MAX_PATTERN);

	branch = branch_negated(branch, left->comparison == COMPARE_UNEQUAL);
	if (is_glob && text.length && *pattern == '!')
		emit_pattern(c, value, true, pattern + 1, text.length - 1,
			     branch_negated(branch, true));
	else
		emit_pattern(c, value, is_glob, pattern, text.length, branch);
	return 0;
}

/* The right side, as [MOD:]NAME. */
static int find_named_symbol(struct compiler *c, const struct expr *expr, struct variable *variable)
{
	uint32_t colon = span_find(compiler_text(c), expr->name, ":");

	if (colon == span_end(expr->name))
		return find_symbol(c, (struct text_span){ 0, 0 }, expr->name, variable);
	return find_symbol(c, span_between(expr->name.start, colon),
			   span_between(colon + 1, span_end(expr->name)), variable);
}

static void emit_equals_place(struct compiler *c, const struct value *value,
			      const struct place *place, struct branch branch)
{
	struct tapline_op op = { .code = TAPLINE_OP_PLACE };
	struct value address = { .form = { .kind = TAPLINE_VALUE_WORD, .length = 8 } };

	op.index = builder_add_place(&c->builder, place);
	datum_start(&address.datum, op, shape_word());
	emit_test(c, (struct tapline_test){ .kind = TAPLINE_TEST_EQUAL }, value, &address, branch);
}

/* For a function that may move, or whose extent is not known: ask the kernel for the name. */
static int compare_by_name(struct compiler *c, struct value *value, const struct place *place,
			   struct text_span name, struct branch branch)
{
	AUTO_FREE char *pattern = place->module[0] ?
					  text_format("%s+0x* ?%s?", place->symbol, place->module) :
					  text_format("%.*s+0x*", TEXT(c, name));

	if (!pattern)
		return compiler_no_memory(c);
	if (strlen(pattern) > TAPLINE_MAX_PATTERN)
		return FAIL(c, PATTERN_TOO_LONG, name, TAPLINE_MAX_PATTERN);
	make_symbol_text(value);
	emit_pattern(c, value, true, pattern, strlen(pattern), branch);
	return 0;
}

static int compare_with_function(struct compiler *c, struct comparand *left, struct branch branch)
{
	const struct expr *expr = left->right->expr;
	uint64_t address = (uint64_t)expr->number;
	struct symbol_match match;
	struct variable variable;
	int err = comparand_finish_word(c, left);

	if (err)
		return err;
	if (!is_equality(left->comparison))
		return refuse_operator(c, left, "a function", "== and !=");
	if (left->value.datum.width != 64)
		return FAIL_SHAPE(c, NOT_AN_ADDRESS, left->span, &left->value.datum.shape);
	branch = branch_negated(branch, left->comparison == COMPARE_UNEQUAL);
	if (expr->kind == EXPR_NAME) {
		err = find_named_symbol(c, expr, &variable);
		if (err)
			return err;
		if (variable.place.module[0] || !target_is_live(c->target))
			return compare_by_name(c, &left->value, &variable.place, expr->name,
					       branch);
		address = variable.place.offset;
	}
	if ((expr->kind != EXPR_NAME && expr->kind != EXPR_NUMBER) || !target_is_live(c->target) ||
	    !symbols_find(target_symbols(c->target), address, &match) || !match.size)
		return FAIL(c, NOT_A_FUNCTION, expr->span, TEXT(c, expr->span));
	address -= match.offset;
	emit_range(c, &left->value, address, (wide_int)address + match.size - 1, branch);
	return 0;
}

/* A name that is no constant may still be the function that a pointer is compared with. */
static int compare_with_unknown_name(struct compiler *c, struct comparand *left,
				     struct branch branch)
{
	const struct datum_shape *shape = &left->value.datum.shape;
	const struct expr *expr = left->right->expr;
	struct variable variable;
	int err;

	if (expr->kind != EXPR_NAME || !is_equality(left->comparison))
		return refuse_constant(c, left, expr);
	if (left->type->kind == FETCH_SYMBOL ||
	    (left->type->kind == FETCH_NATURAL && shape->format == FIELD_SYMBOL))
		return compare_with_function(c, left, branch);
	if (shape->kind != SHAPE_POINTER || type_kind(shape->inner) != TYPE_FUNCTION)
		return refuse_constant(c, left, expr);
	err = comparand_finish_word(c, left) ?: find_named_symbol(c, expr, &variable);
	if (err)
		return err;
	datum_extend(&left->value.datum);
	emit_equals_place(c, &left->value, &variable.place,
			  branch_negated(branch, left->comparison == COMPARE_UNEQUAL));
	return 0;
}

static int compare_with_constant(struct compiler *c, struct comparand *left, struct branch branch)
{
	const struct expr *expr = left->right->expr;
	wide_int number;
	int err;

	if (expr->kind == EXPR_STRING)
		return compare_with_text(c, left, branch);
	if (expr->kind == EXPR_CPUS)
		return compare_with_cpus(c, left, branch);
	err = find_constant(c, left, expr, &number);
	if (err == -ESRCH)
		return compare_with_unknown_name(c, left, branch);
	return err ?: compare_with_number(c, left, number, branch);
}

static int find_mask_constant(struct compiler *c, const struct comparand *left,
			      const struct fetch *operand, wide_int *number)
{
	const struct expr *expr = operand->expr;
	int err;

	if (expr->kind == EXPR_STRING || expr->kind == EXPR_CPUS)
		return FAIL(c, MASK_NOT_CONSTANT, operand->span);
	err = find_constant(c, left, expr, number);
	return err == -ESRCH ? refuse_constant(c, left, expr) : err;
}

static int compare_with_mask(struct compiler *c, struct comparand *left, struct branch branch)
{
	wide_int mask, bits;
	int err = find_mask_constant(c, left, &left->filter->mask, &mask);

	if (!err)
		err = find_mask_constant(c, left, left->right, &bits);
	return err ?: compare_masked(c, left, mask, bits, branch);
}

static enum comparison mirror(enum comparison comparison)
{
	switch (comparison) {
	case COMPARE_LESS:
		return COMPARE_GREATER;
	case COMPARE_AT_MOST:
		return COMPARE_AT_LEAST;
	case COMPARE_GREATER:
		return COMPARE_LESS;
	case COMPARE_AT_LEAST:
		return COMPARE_AT_MOST;
	case COMPARE_EQUAL:
	case COMPARE_UNEQUAL:
	case COMPARE_OVERLAP:
	case COMPARE_GLOB:
	case COMPARE_NONZERO:
	case COMPARE_IS_ERROR:
		break;
	}
	return comparison;
}

static int compare_with_value(struct compiler *c, struct comparand *left, struct branch branch)
{
	struct comparand right = { .filter = left->filter, .comparison = left->comparison };

	return begin_side(c, left->right, &right) ?: compare_values(c, left, &right, branch);
}

static int refuse_constants(struct compiler *c, const struct filter *filter,
			    const struct expr *left)
{
	wide_int number;
	int err = left->inner ? fold_constant(c, left, NULL, &number) : 0;

	return err ?: FAIL(c, TWO_CONSTANTS, filter->span);
}

/* (LEFT & MASK) == RIGHT, where the & is an operator like any other. */
static int compare_computed_mask(struct compiler *c, const struct filter *filter,
				 struct branch branch)
{
	struct filter plain = *filter;

	plain.left = filter->masked;
	plain.mask = (struct fetch){ 0 };
	return lower_comparison(c, &plain, branch);
}

int lower_comparison(struct compiler *c, const struct filter *filter, struct branch branch)
{
	struct comparand left = { .filter = filter,
				  .comparison = filter->comparison,
				  .right = &filter->right };
	const struct fetch *operand = &filter->left;
	int err;

	if (filter->mask.expr &&
	    (!is_constant(c, &filter->mask) || !is_constant(c, &filter->right)))
		return compare_computed_mask(c, filter, branch);
	if (is_constant(c, operand) && filter->right.expr && !filter->mask.expr &&
	    filter->comparison != COMPARE_GLOB && !is_constant(c, &filter->right)) {
		operand = &filter->right;
		left.right = &filter->left;
		left.comparison = mirror(filter->comparison);
	}
	/* An unknown name is far more often a misspelt value, and is refused as one below. */
	if (is_constant(c, operand) && operand->expr->kind != EXPR_NAME)
		return refuse_constants(c, filter, operand->expr);
	err = begin_side(c, operand, &left);
	if (err)
		return err;

	if (is_address_comparison(&left))
		return compare_addresses(c, &left, branch);
	if (filter->comparison == COMPARE_IS_ERROR)
		return compare_with_errors(c, &left, branch);
	if (filter->comparison == COMPARE_NONZERO) {
		left.comparison = COMPARE_UNEQUAL;
		left.right = operand;
		return compare_with_number(c, &left, 0, branch);
	}
	if (filter->mask.expr)
		return compare_with_mask(c, &left, branch);
	if (left.is_function)
		return compare_with_function(c, &left, branch);
	if (is_constant(c, left.right))
		return compare_with_constant(c, &left, branch);
	return compare_with_value(c, &left, branch);
}
