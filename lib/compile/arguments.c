// SPDX-License-Identifier: LGPL-2.1-or-later
/* Arguments and results: the true value where the calling convention put it, or a refusal. */
#include "compile/locals.h"
#include "util/cleanup.h"

int show_prototype(struct compiler *c, int err)
{
	if (c->site->prototype)
		error_add_line(compiler_error(c), "%s", c->site->prototype->text);
	return err;
}

int require_call(struct compiler *c, struct text_span span)
{
	return c->kind->refuse_call ? c->kind->refuse_call(c, span) : 0;
}

int require_entry(struct compiler *c, struct text_span span)
{
	int err = c->site->prototype ? 0 : require_call(c, span);

	if (err || !c->site->offset || c->site->is_at_point)
		return err;
	return FAIL(c, NOT_AT_ENTRY, span, TEXT(c, span), (unsigned long long)c->site->offset);
}

int require_prototype(struct compiler *c, struct text_span span)
{
	int err = require_entry(c, span);

	if (err || c->site->prototype)
		return err;
	err = FAIL(c, NO_PROTOTYPE, span, c->site->symbol, c->site->no_prototype);
	if (!c->site->irregular)
		error_add_line(compiler_error(c), "$arg1, $arg2 and so on work without them");
	return err;
}

const struct argument *find_argument(const struct compiler *c, struct text_span name)
{
	const struct prototype *prototype = c->site->prototype;

	for (size_t i = 0; prototype && i < prototype->argument_count; i++)
		if (compiler_text_is(c, name, prototype->arguments[i].name))
			return &prototype->arguments[i];
	return NULL;
}

static int refuse_unreadable(struct compiler *c, struct text_span span, const char *name,
			     const char *reason)
{
	if (name && name[0])
		return show_prototype(c,
				      FAIL(c, UNREADABLE, span, (int)strlen(name), name, reason));
	return show_prototype(c, FAIL(c, UNREADABLE, span, TEXT(c, span), reason));
}

static int warn_of_doubt(struct compiler *c, const struct argument *argument, uint8_t code,
			 struct text_span span)
{
	if (code == TAPLINE_OP_RETVAL)
		return compiler_warn(c, "the result of %s may be wrong: %s", c->site->symbol,
				     argument->location.doubt);
	if (c->site->prototype->is_unproven)
		return compiler_warn(
			c,
			"%.*s of %s is read where the calling convention puts it, and may be wrong: %s",
			TEXT(c, span), c->site->symbol, argument->location.doubt);
	return compiler_warn(c, "%s of %s may be wrong: %s", argument->name, c->site->symbol,
			     argument->location.doubt);
}

/* @code is TAPLINE_OP_ARG or TAPLINE_OP_RETVAL. */
static int evaluate_location(struct compiler *c, const struct argument *argument, uint8_t code,
			     struct text_span span, struct datum *datum)
{
	const struct location *location = &argument->location;
	struct tapline_op op = { .code = code, .index = location->word };
	struct datum_shape shape = shape_of_type(argument->type);

	shape.is_string = argument->is_string;
	shape.declared_in = c->site->name;
	shape.declared_as = argument->name;
	if (location->word + location->word_count > TAPLINE_MAX_ARG_WORDS)
		return refuse_unreadable(c, span, argument->name, "it lies too far up the stack");
	if (location->doubt && location->kind != LOCATION_UNKNOWN &&
	    warn_of_doubt(c, argument, code, span))
		return -ENOMEM;
	if (location->kind == LOCATION_UNKNOWN && code == TAPLINE_OP_ARG && c->site->point) {
		int result = evaluate_parameter(c, argument, span, datum);

		if (result <= 0)
			return result;
	}
	switch (location->kind) {
	case LOCATION_WORDS:
		datum_start(datum, op, shape);
		datum->storage = STORAGE_WORDS;
		return 0;
	case LOCATION_REFERENCE:
		if (code == TAPLINE_OP_ARG && c->syntax->is_return)
			return refuse_unreadable(
				c, span, argument->name,
				"it is passed as a copy in memory, which may have changed by the exit");
		datum_start(datum, op, shape_word());
		datum_point(datum, 0, shape);
		datum->is_by_value = true;
		return 0;
	case LOCATION_CONSTANT:
		if (!shape_is_scalar(&shape))
			return refuse_unreadable(c, span, argument->name,
						 "the compiler has folded it into the code");
		op = (struct tapline_op){ .code = TAPLINE_OP_CONSTANT,
					  .operand = location->constant };
		datum_start(datum, op, shape);
		return 0;
	case LOCATION_NONE:
		return refuse_unreadable(c, span, argument->name, "it is empty");
	case LOCATION_UNKNOWN:
		break;
	}
	return refuse_unreadable(c, span, argument->name, location->reason);
}

int evaluate_argument(struct compiler *c, const struct argument *argument, struct text_span span,
		      struct datum *datum)
{
	int err = require_entry(c, span);

	if (err)
		return err;
	/* A name promises that very argument. $argN stays usable, as it is in the kernel's probes. */
	if (!c->site->prototype->is_unproven || !argument->location.doubt)
		return evaluate_location(c, argument, TAPLINE_OP_ARG, span, datum);
	err = refuse_unreadable(c, span, argument->name, argument->location.doubt);
	error_add_line(
		compiler_error(c),
		"Install the debug package, or give a module's unstripped file with --module. $arg%td reads its usual place anyway.",
		argument - c->site->prototype->arguments + 1);
	return err;
}

static bool has_argument(const struct compiler *c, struct text_span name)
{
	return find_argument(c, name);
}

static int evaluate_named_argument(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	return evaluate_argument(c, find_argument(c, expr->name), expr->span, datum);
}

static void suggest_arguments(const struct compiler *c, struct suggestion *suggestion)
{
	const struct prototype *prototype = c->site->prototype;

	for (size_t i = 0; prototype && i < prototype->argument_count; i++)
		suggest_offer(suggestion, prototype->arguments[i].name);
}

const struct site_names argument_names = {
	.has = has_argument,
	.evaluate = evaluate_named_argument,
	.suggest = suggest_arguments,
};

static int evaluate_word(struct compiler *c, uint8_t code, unsigned int word, struct text_span span,
			 struct datum *datum)
{
	if (c->site->irregular)
		return refuse_unreadable(c, span, NULL, c->site->irregular);
	if (word >= TAPLINE_MAX_ARG_WORDS)
		return refuse_unreadable(c, span, NULL, "it lies too far up the stack");
	datum_start(datum, (struct tapline_op){ .code = code, .index = word }, shape_word());
	return 0;
}

/* Further arguments take the words that follow, as long as the named ones have left no gap. */
static int evaluate_variadic(struct compiler *c, unsigned int index, struct text_span span,
			     struct datum *datum)
{
	const struct prototype *prototype = c->site->prototype;
	uint32_t next = 0;

	for (size_t i = 0; i < prototype->argument_count; i++) {
		const struct location *location = &prototype->arguments[i].location;

		if (location->kind != LOCATION_WORDS || location->word != next)
			return refuse_unreadable(
				c, span, NULL, "the arguments before it leave its place in doubt");
		next += location->word_count;
	}
	return evaluate_word(c, TAPLINE_OP_ARG, next + index, span, datum);
}

int evaluate_nth_argument(struct compiler *c, uint64_t number, struct text_span span,
			  struct datum *datum)
{
	int most = c->kind->most_arguments;
	const struct prototype *prototype;
	size_t count;
	int err;

	if (c->kind->evaluate_nth)
		return c->kind->evaluate_nth(c, number, span, datum);
	err = require_entry(c, span);
	if (err)
		return err;
	if (!number || number > (uint64_t)most)
		return FAIL(c, BAD_ARGUMENT_NUMBER, span, most);
	prototype = c->site->prototype;
	if (!prototype)
		return evaluate_word(c, TAPLINE_OP_ARG, c->kind->first_argument_word + number - 1,
				     span, datum);
	count = prototype->argument_count;
	if (number <= count)
		return evaluate_location(c, &prototype->arguments[number - 1], TAPLINE_OP_ARG, span,
					 datum);
	if (prototype->is_variadic)
		return evaluate_variadic(c, number - count - 1, span, datum);
	return show_prototype(c, FAIL(c, TOO_FEW_ARGUMENTS, span, c->site->name, count,
				      count == 1 ? "" : "s"));
}

int evaluate_result(struct compiler *c, struct text_span span, struct datum *datum)
{
	const struct prototype *prototype = c->site->prototype;
	int err;

	if (prototype && prototype->result.location.kind == LOCATION_NONE)
		return show_prototype(c, FAIL(c, NO_RETURN_VALUE, span, c->site->name));
	err = prototype ? evaluate_location(c, &prototype->result, TAPLINE_OP_RETVAL, span, datum) :
			  evaluate_word(c, TAPLINE_OP_RETVAL, 0, span, datum);
	/* A program's -1 is no error number. */
	if (!err)
		datum->is_result = !c->site->user;
	return err;
}
