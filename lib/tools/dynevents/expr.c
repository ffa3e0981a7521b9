// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which expressions a kernel takes, and what it makes of them. */
#include "tools/dynevents/validate.h"
#include "util/cleanup.h"

/* Past its first, the kernel has room for this many instructions to fetch and store a field. */
#define MOST_STEPS 14

int take_step(struct validator *v, struct kernel_fetch *fetched, int code)
{
	if (++fetched->steps <= MOST_STEPS)
		return 0;
	return validator_refuse(v, code, fetched->column,
				"Linux %s takes at most %d steps to fetch a field",
				v->dialect->name, MOST_STEPS);
}

static int refuse_extension(struct validator *v, int code, uint32_t column, const char *what)
{
	return validator_refuse(v, code, column, "Linux %s has no %s", v->dialect->name, what);
}

static const struct prototype *prototype_of(const struct validator *v)
{
	return v->site ? v->site->prototype : NULL;
}

static void give_type(struct kernel_fetch *fetched, struct type type)
{
	fetched->is_typed = true;
	fetched->type = type;
}

void read_argument(const struct validator *v, const struct argument *argument,
		   struct kernel_fetch *fetched)
{
	fetched->kind = v->syntax->is_return ? FROM_SPECIAL : FROM_WORD;
	if (argument)
		give_type(fetched, argument->type);
}

static int read_name(struct validator *v, const struct expr *expr, struct kernel_fetch *fetched)
{
	const struct prototype *prototype = prototype_of(v);

	/* The kernel would say only that there is no such argument. */
	if (span_is(v->text, expr->name, "if"))
		return refuse_extension(v, -ENOENT, expr->span.start,
					"filters here; write it to the event's filter file");
	for (size_t i = 0; prototype && i < prototype->argument_count; i++)
		if (span_is(v->text, expr->name, prototype->arguments[i].name))
			read_argument(v, &prototype->arguments[i], fetched);
	return 0;
}

static int read_variable(struct validator *v, const struct expr *expr, struct kernel_fetch *fetched)
{
	const char *text = v->text;
	struct text_span name = expr->name;
	uint64_t number;

	if (span_is(text, name, "retval") && v->syntax->is_return) {
		fetched->kind = FROM_WORD;
		if (prototype_of(v))
			give_type(fetched, prototype_of(v)->result.type);
	} else if (span_is(text, name, "retval")) {
		return REFUSE(&v->report, NOT_AT_EXIT, expr->span, SPAN_TEXT(text, expr->span));
	} else if (span_is(text, name, "comm") || span_is(text, name, "COMM")) {
		fetched->kind = FROM_TEXT;
	} else if (span_is(text, name, "stack") ||
		   (v->dialect->has_casts && span_is(text, name, "current"))) {
		fetched->kind = FROM_SPECIAL;
	} else if (span_is_numbered(text, name, "stack", &number)) {
		fetched->kind = FROM_WORD;
	} else if (span_is_numbered(text, name, "arg", &number)) {
		read_argument(v, NULL, fetched);
	} else {
		return validator_refuse(v, -EINVAL, expr->span.start,
					"Linux %s has no variable %.*s", v->dialect->name,
					SPAN_TEXT(text, expr->span));
	}
	return 0;
}

static int read_expr(struct validator *v, const struct expr *expr, unsigned int depth,
		     struct kernel_fetch *fetched);

/* What lies in the parentheses of @expr, which it takes for an address. */
static int read_inner(struct validator *v, const struct expr *expr, unsigned int depth,
		      struct kernel_fetch *fetched)
{
	int err;

	if (depth == v->dialect->deepest_nesting)
		return validator_refuse(v, -E2BIG, expr->span.start,
					"Linux %s nests values at most %u deep", v->dialect->name,
					depth);
	err = read_expr(v, expr->inner, depth + 1, fetched);
	if (err)
		return err;
	fetched->column = expr->inner->span.start;
	fetched->is_typed = fetched->is_bitfield = false;
	if (fetched->kind == FROM_TEXT)
		return validator_refuse(v, -EINVAL, fetched->column, "text is not an address");
	return 0;
}

static int read_memory(struct validator *v, enum fetch_origin kind, struct kernel_fetch *fetched)
{
	if (fetched->kind != FROM_UNKNOWN)
		fetched->kind = kind;
	return take_step(v, fetched, -EINVAL);
}

static int read_dereference(struct validator *v, const struct expr *expr, unsigned int depth,
			    struct kernel_fetch *fetched)
{
	enum fetch_origin kind = expr->is_user ? FROM_USER_MEMORY : FROM_MEMORY;

	return read_inner(v, expr, depth, fetched) ?: read_memory(v, kind, fetched);
}

static int read_this_cpu(struct validator *v, const struct expr *expr, unsigned int depth,
			 struct kernel_fetch *fetched)
{
	int err;

	if (!v->dialect->has_casts)
		return refuse_extension(v, -ENOENT, expr->span.start, "per-CPU access");
	err = read_inner(v, expr, depth, fetched);
	if (err)
		return err;
	/* After @SYM, the kernel's per-CPU instruction replaces the load. */
	fetched->steps -= v->text[expr->inner->span.start] == '@';
	err = read_memory(v, FROM_SPECIAL, fetched);
	if (err || expr->kind == EXPR_THIS_CPU_POINTER)
		return err;
	return read_memory(v, FROM_MEMORY, fetched);
}

/* Leaves the type void unless it finds the struct. */
static void point_at_struct(struct validator *v, const char *name, struct kernel_fetch *fetched)
{
	struct type type = { 0 };

	if (!name || !v->site ||
	    target_find_struct(v->target, v->site->place.module, name, &type, NULL))
		fetched->kind = FROM_UNKNOWN;
	give_type(fetched, type);
}

static int read_cast(struct validator *v, const struct expr *expr, unsigned int depth,
		     struct kernel_fetch *fetched)
{
	AUTO_FREE char *name = span_copy(v->text, expr->name);
	const struct expr *inner = expr->inner;
	int err;

	if (!v->dialect->has_casts)
		return refuse_extension(v, -EINVAL, expr->span.start, "casts");
	if (inner->kind == EXPR_SYMBOL && inner->number_span.length &&
	    v->text[inner->span.start - 1] != '(')
		return validator_refuse(v, -EINVAL, inner->span.start,
					"in a cast, a symbol with an offset needs parentheses");
	err = read_inner(v, expr, depth, fetched);
	if (err)
		return err;
	point_at_struct(v, name, fetched);
	if (fetched->kind != FROM_UNKNOWN &&
	    (type_is_union(fetched->type) || strcmp(type_name(fetched->type), name) != 0))
		return validator_refuse(
			v, -EINVAL, expr->name.start,
			"a cast takes the tag of a struct, not a union or a typedef");
	return 0;
}

/* Makes @fetched's type that of what the arrow of @expr leads to. */
static int follow_arrow(struct validator *v, const struct expr *expr, struct kernel_fetch *fetched)
{
	const struct expr *inner = expr->inner;
	bool is_variable = inner->kind == EXPR_VARIABLE;

	if (is_variable && span_is(v->text, inner->name, "current")) {
		point_at_struct(v, "task_struct", fetched);
	} else if (is_variable && !fetched->is_typed && span_is(v->text, inner->name, "retval")) {
		return validator_refuse(v, -ENOENT, expr->name.start,
					"the type of the function's result is not known");
	} else if (!fetched->is_typed) {
		return validator_refuse(v, -EINVAL, inner->span.start,
					"in Linux %s, \"%.*s\" has no type, and so no members",
					v->dialect->name, SPAN_TEXT(v->text, inner->span));
	} else if (inner->kind != EXPR_CAST) {
		bool is_pointer = type_kind(fetched->type) == TYPE_POINTER;

		fetched->type = is_pointer ? target_complete_type(v->target, v->site->place.module,
								  type_inner(fetched->type)) :
					     (struct type){ 0 };
	}
	return 0;
}

static int read_member(struct validator *v, const struct expr *expr, struct kernel_fetch *fetched)
{
	AUTO_FREE char *name = span_copy(v->text, expr->name);
	bool is_arrow = expr->kind == EXPR_ARROW;
	struct member member;
	int err;

	if (!is_arrow && expr->inner->kind != EXPR_ARROW && expr->inner->kind != EXPR_DOT)
		return refuse_extension(v, -EOPNOTSUPP, expr->name.start,
					"\".\" before the first \"->\"");
	err = is_arrow && fetched->kind != FROM_UNKNOWN ? follow_arrow(v, expr, fetched) : 0;
	if (err || fetched->kind == FROM_UNKNOWN)
		return err;
	if (type_kind(fetched->type) != TYPE_STRUCT)
		return validator_refuse(v, -EINVAL, expr->name.start, "\"%.*s\" is not %s",
					SPAN_TEXT(v->text, expr->inner->span),
					is_arrow ? "a pointer to a struct" : "a struct");
	if (!name || !type_find_member(fetched->type, name, &member)) {
		fetched->kind = FROM_UNKNOWN;
		return 0;
	}
	fetched->type = member.type;
	fetched->is_bitfield = member.bit_count;
	fetched->column = expr->name.start;
	return is_arrow ? read_memory(v, FROM_MEMORY, fetched) : 0;
}

static int read_expr(struct validator *v, const struct expr *expr, unsigned int depth,
		     struct kernel_fetch *fetched)
{
	*fetched = (struct kernel_fetch){ .column = expr->span.start };
	switch (expr->kind) {
	case EXPR_NAME:
		return read_name(v, expr, fetched);
	case EXPR_VARIABLE:
		return read_variable(v, expr, fetched);
	case EXPR_REGISTER:
		fetched->kind = FROM_WORD;
		return 0;
	case EXPR_NUMBER:
	case EXPR_STRING:
		fetched->kind = expr->kind == EXPR_NUMBER ? FROM_NUMBER : FROM_TEXT;
		return 0;
	case EXPR_ADDRESS:
	case EXPR_SYMBOL:
		fetched->kind = FROM_MEMORY;
		fetched->steps = expr->kind == EXPR_ADDRESS ? 1 : 2;
		return 0;
	case EXPR_DEREFERENCE:
		return read_dereference(v, expr, depth, fetched);
	case EXPR_ARROW:
	case EXPR_DOT:
		return read_expr(v, expr->inner, depth, fetched) ?: read_member(v, expr, fetched);
	case EXPR_CAST:
		return read_cast(v, expr, depth, fetched);
	case EXPR_THIS_CPU_POINTER:
	case EXPR_THIS_CPU_READ:
		return read_this_cpu(v, expr, depth, fetched);
	case EXPR_INDEX:
		return read_expr(v, expr->inner, depth, fetched) ?:
			       refuse_extension(v, -ENOENT, fetched->column, "[INDEX]");
	case EXPR_ALL_ARGUMENTS:
	case EXPR_NEGATED_NAME:
	case EXPR_CPUS:
	case EXPR_PARENTHESES:
	case EXPR_TYPED:
	case EXPR_ADDRESS_OF:
	case EXPR_NEGATE:
	case EXPR_COMPLEMENT:
	case EXPR_BINARY:
	case EXPR_NET_ADDRESS:
	case EXPR_TEXT:
	case EXPR_BYTES:
	case EXPR_STRINGS:
	case EXPR_POINTEE:
		break; /* a strict parser makes none of these */
	}
	return 0;
}

int validate_expr(struct validator *v, const struct expr *expr, struct kernel_fetch *fetched)
{
	return read_expr(v, expr, 0, fetched);
}
