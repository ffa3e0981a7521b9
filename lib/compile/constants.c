// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names that stand for numbers in a filter. */
#include "compile/lowering.h"
#include "util/cleanup.h"
#include "util/errno_names.h"

#define LAST_USER_ERRNO 133
#define LAST_SIGNAL 31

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
	for (*value = 1; *value <= LAST_SIGNAL && !strncmp(name, "SIG", 3); ++*value)
		if (!strcmp(name + 3, sigabbrev_np((int)*value) ?: "?"))
			return true;
	return false;
}

static int find_enumerator(struct compiler *c, struct span span, const char *name, int64_t *value)
{
	const char *scope = c->site->place.module;
	struct known_enumerator *known;

	for (size_t i = c->enumerator_count; i--;) {
		known = &c->enumerators[i];
		if (!strcmp(known->scope, scope) && compiler_text_is(c, known->name, name)) {
			*value = known->value;
			return known->result;
		}
	}
	known = APPEND(c->enumerators, c->enumerator_count);
	if (!known)
		return -ENOMEM;
	*known = (struct known_enumerator){ .scope = scope, .name = span };
	known->result = target_find_enumerator(c->target, scope, name, &known->value);
	*value = known->value;
	return known->result;
}

static int find_name(struct compiler *c, const struct comparand *left, const struct expr *expr,
		     const char *name, wide_int *number)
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
		return FAIL(c, AMBIGUOUS_CONSTANT, expr->name, name);
	if (err)
		return err == -ENOMEM ? compiler_no_memory(c) : -ESRCH;
	*number = value;
	return 0;
}

int find_constant(struct compiler *c, const struct comparand *left, const struct expr *expr,
		  wide_int *number)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), expr->name);
	int err;

	*number = expr->number;
	if (!name)
		return compiler_no_memory(c);
	if (expr->kind == EXPR_NUMBER)
		return 0;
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
		return shape->kind == SHAPE_TEXT ||
		       (shape->kind == SHAPE_POINTER && type_is_char(shape->inner));
	return kind == FETCH_STRING || kind == FETCH_USTRING || kind == FETCH_SYMSTR ||
	       kind == FETCH_DENTRY || kind == FETCH_FILE;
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

int refuse_constant(struct compiler *c, const struct comparand *left, const struct expr *expr)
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
	suggest_values(c, &suggestion);
	suggest_offer(&suggestion, "NULL");
	for (int number = 1; may_be_errno && number <= LAST_USER_ERRNO; number++)
		suggest_offer(&suggestion, strerrorname_np(number) ?: "");
	err = FAIL_NEAR(c, NO_SUCH_CONSTANT, expr->name, suggest_best(&suggestion), name);
	if (!suggest_best(&suggestion))
		explain_unknown_constant(c, name);
	return show_prototype(c, err);
}
