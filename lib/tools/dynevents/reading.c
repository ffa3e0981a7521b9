// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which expressions a kernel takes, and what it makes of them. */
#include "tools/dynevents/validate.h"
#include "util/cleanup.h"

/* Past its first, the kernel has room for this many instructions to fetch and store a field. */
#define MOST_STEPS 14

int take_step(struct judge *judge, struct reading *reading, int code)
{
	if (++reading->steps <= MOST_STEPS)
		return 0;
	return judge_refuse(judge, code, reading->column,
			    "Linux %s takes at most %d steps to fetch a field",
			    judge->dialect->name, MOST_STEPS);
}

static int refuse_extension(struct judge *judge, int code, uint32_t column, const char *what)
{
	return judge_refuse(judge, code, column, "Linux %s has no %s", judge->dialect->name, what);
}

static const struct prototype *prototype_of(const struct judge *judge)
{
	return judge->site ? judge->site->prototype : NULL;
}

static void give_type(struct reading *reading, struct type type)
{
	reading->is_typed = true;
	reading->type = type;
}

void read_argument(const struct judge *judge, const struct argument *argument,
		   struct reading *reading)
{
	reading->kind = judge->syntax->is_return ? READING_SPECIAL : READING_WORD;
	if (argument)
		give_type(reading, argument->type);
}

static int read_name(struct judge *judge, const struct expr *expr, struct reading *reading)
{
	const struct prototype *prototype = prototype_of(judge);

	/* The kernel would say only that there is no such argument. */
	if (span_is(judge->text, expr->name, "if"))
		return refuse_extension(judge, -ENOENT, expr->span.start,
					"filters here; write it to the event's filter file");
	for (size_t i = 0; prototype && i < prototype->argument_count; i++)
		if (span_is(judge->text, expr->name, prototype->arguments[i].name))
			read_argument(judge, &prototype->arguments[i], reading);
	return 0;
}

static int read_variable(struct judge *judge, const struct expr *expr, struct reading *reading)
{
	const char *text = judge->text;
	struct span name = expr->name;
	uint64_t number;

	if (span_is(text, name, "retval") && judge->syntax->is_return) {
		reading->kind = READING_WORD;
		if (prototype_of(judge))
			give_type(reading, prototype_of(judge)->result.type);
	} else if (span_is(text, name, "retval")) {
		return REFUSE(&judge->report, NOT_AT_EXIT, expr->span, SPAN_TEXT(text, expr->span));
	} else if (span_is(text, name, "comm") || span_is(text, name, "COMM")) {
		reading->kind = READING_TEXT;
	} else if (span_is(text, name, "stack") ||
		   (judge->dialect->has_casts && span_is(text, name, "current"))) {
		reading->kind = READING_SPECIAL;
	} else if (span_is_numbered(text, name, "stack", &number)) {
		reading->kind = READING_WORD;
	} else if (span_is_numbered(text, name, "arg", &number)) {
		read_argument(judge, NULL, reading);
	} else {
		return judge_refuse(judge, -EINVAL, expr->span.start,
				    "Linux %s has no variable %.*s", judge->dialect->name,
				    SPAN_TEXT(text, expr->span));
	}
	return 0;
}

static int read_expr(struct judge *judge, const struct expr *expr, unsigned int depth,
		     struct reading *reading);

/* What lies in the parentheses of @expr, which it takes for an address. */
static int read_inner(struct judge *judge, const struct expr *expr, unsigned int depth,
		      struct reading *reading)
{
	int err;

	if (depth == judge->dialect->deepest_nesting)
		return judge_refuse(judge, -E2BIG, expr->span.start,
				    "Linux %s nests values at most %u deep", judge->dialect->name,
				    depth);
	err = read_expr(judge, expr->inner, depth + 1, reading);
	if (err)
		return err;
	reading->column = expr->inner->span.start;
	reading->is_typed = reading->is_bitfield = false;
	if (reading->kind == READING_TEXT)
		return judge_refuse(judge, -EINVAL, reading->column, "text is not an address");
	return 0;
}

static int read_memory(struct judge *judge, enum reading_kind kind, struct reading *reading)
{
	if (reading->kind != READING_UNKNOWN)
		reading->kind = kind;
	return take_step(judge, reading, -EINVAL);
}

static int read_dereference(struct judge *judge, const struct expr *expr, unsigned int depth,
			    struct reading *reading)
{
	enum reading_kind kind = expr->is_user ? READING_USER_MEMORY : READING_MEMORY;

	return read_inner(judge, expr, depth, reading) ?: read_memory(judge, kind, reading);
}

static int read_this_cpu(struct judge *judge, const struct expr *expr, unsigned int depth,
			 struct reading *reading)
{
	int err;

	if (!judge->dialect->has_casts)
		return refuse_extension(judge, -ENOENT, expr->span.start, "per-CPU access");
	err = read_inner(judge, expr, depth, reading);
	if (err)
		return err;
	/* There it takes the place of the load. */
	reading->steps -= judge->text[expr->inner->span.start] == '@';
	err = read_memory(judge, READING_SPECIAL, reading);
	if (err || expr->kind == EXPR_THIS_CPU_POINTER)
		return err;
	return read_memory(judge, READING_MEMORY, reading);
}

/* Leaves the type void unless it finds the struct. */
static void point_at_struct(struct judge *judge, const char *name, struct reading *reading)
{
	struct type type = { 0 };

	if (!name || !judge->site ||
	    target_find_struct(judge->target, judge->site->place.module, name, &type, NULL))
		reading->kind = READING_UNKNOWN;
	give_type(reading, type);
}

static int read_cast(struct judge *judge, const struct expr *expr, unsigned int depth,
		     struct reading *reading)
{
	AUTO_FREE char *name = span_copy(judge->text, expr->name);
	const struct expr *inner = expr->inner;
	int err;

	if (!judge->dialect->has_casts)
		return refuse_extension(judge, -EINVAL, expr->span.start, "casts");
	if (inner->kind == EXPR_SYMBOL && inner->number_span.length &&
	    judge->text[inner->span.start - 1] != '(')
		return judge_refuse(judge, -EINVAL, inner->span.start,
				    "in a cast, a symbol with an offset needs parentheses");
	err = read_inner(judge, expr, depth, reading);
	if (err)
		return err;
	point_at_struct(judge, name, reading);
	if (reading->kind != READING_UNKNOWN &&
	    (type_is_union(reading->type) || strcmp(type_name(reading->type), name) != 0))
		return judge_refuse(judge, -EINVAL, expr->name.start,
				    "a cast takes the tag of a struct, not a union or a typedef");
	return 0;
}

/* Makes @reading's type that of what the arrow of @expr leads to. */
static int follow_arrow(struct judge *judge, const struct expr *expr, struct reading *reading)
{
	const struct expr *inner = expr->inner;
	bool is_variable = inner->kind == EXPR_VARIABLE;

	if (is_variable && span_is(judge->text, inner->name, "current")) {
		point_at_struct(judge, "task_struct", reading);
	} else if (is_variable && !reading->is_typed &&
		   span_is(judge->text, inner->name, "retval")) {
		return judge_refuse(judge, -ENOENT, expr->name.start,
				    "the type of the function's result is not known");
	} else if (!reading->is_typed) {
		return judge_refuse(judge, -EINVAL, inner->span.start,
				    "in Linux %s, \"%.*s\" has no type, and so no members",
				    judge->dialect->name, SPAN_TEXT(judge->text, inner->span));
	} else if (inner->kind != EXPR_CAST) {
		bool is_pointer = type_kind(reading->type) == TYPE_POINTER;

		reading->type = is_pointer ? target_complete_type(judge->target,
								  judge->site->place.module,
								  type_inner(reading->type)) :
					     (struct type){ 0 };
	}
	return 0;
}

static int read_member(struct judge *judge, const struct expr *expr, struct reading *reading)
{
	AUTO_FREE char *name = span_copy(judge->text, expr->name);
	bool is_arrow = expr->kind == EXPR_ARROW;
	struct member member;
	int err;

	if (!is_arrow && expr->inner->kind != EXPR_ARROW && expr->inner->kind != EXPR_DOT)
		return refuse_extension(judge, -EOPNOTSUPP, expr->name.start,
					"\".\" before the first \"->\"");
	err = is_arrow && reading->kind != READING_UNKNOWN ? follow_arrow(judge, expr, reading) : 0;
	if (err || reading->kind == READING_UNKNOWN)
		return err;
	if (type_kind(reading->type) != TYPE_STRUCT)
		return judge_refuse(judge, -EINVAL, expr->name.start, "\"%.*s\" is not %s",
				    SPAN_TEXT(judge->text, expr->inner->span),
				    is_arrow ? "a pointer to a struct" : "a struct");
	if (!name || !type_find_member(reading->type, name, &member)) {
		reading->kind = READING_UNKNOWN;
		return 0;
	}
	reading->type = member.type;
	reading->is_bitfield = member.bit_count;
	reading->column = expr->name.start;
	return is_arrow ? read_memory(judge, READING_MEMORY, reading) : 0;
}

static int read_expr(struct judge *judge, const struct expr *expr, unsigned int depth,
		     struct reading *reading)
{
	*reading = (struct reading){ .column = expr->span.start };
	switch (expr->kind) {
	case EXPR_NAME:
		return read_name(judge, expr, reading);
	case EXPR_VARIABLE:
		return read_variable(judge, expr, reading);
	case EXPR_REGISTER:
		reading->kind = READING_WORD;
		return 0;
	case EXPR_NUMBER:
	case EXPR_STRING:
		reading->kind = expr->kind == EXPR_NUMBER ? READING_NUMBER : READING_TEXT;
		return 0;
	case EXPR_ADDRESS:
	case EXPR_SYMBOL:
		reading->kind = READING_MEMORY;
		reading->steps = expr->kind == EXPR_ADDRESS ? 1 : 2;
		return 0;
	case EXPR_DEREFERENCE:
		return read_dereference(judge, expr, depth, reading);
	case EXPR_ARROW:
	case EXPR_DOT:
		return read_expr(judge, expr->inner, depth, reading) ?:
			       read_member(judge, expr, reading);
	case EXPR_CAST:
		return read_cast(judge, expr, depth, reading);
	case EXPR_THIS_CPU_POINTER:
	case EXPR_THIS_CPU_READ:
		return read_this_cpu(judge, expr, depth, reading);
	case EXPR_INDEX:
		return read_expr(judge, expr->inner, depth, reading) ?:
			       refuse_extension(judge, -ENOENT, reading->column, "[INDEX]");
	case EXPR_ALL_ARGUMENTS:
	case EXPR_NEGATED_NAME:
	case EXPR_CPUS:
		break; /* parse_expr() makes none of these */
	}
	return 0;
}

int judge_expr(struct judge *judge, const struct expr *expr, struct reading *reading)
{
	return read_expr(judge, expr, 0, reading);
}
