// SPDX-License-Identifier: LGPL-2.1-or-later
/* From an expression to a datum: memory, members, casts and per-CPU variables. */
#include "compile/arithmetic.h"
#include "kernel/find/user_sites.h"
#include "lang/scanner.h"
#include "user/types.h"
#include "util/cleanup.h"

int load_scalar(struct compiler *c, struct text_span span, struct datum *datum)
{
	if (!shape_is_scalar(&datum->shape))
		return FAIL_SHAPE(c, NOT_ONE_VALUE, span, &datum->shape);
	if (!datum_load(datum))
		return FAIL(c, UNREADABLE, span, TEXT(c, span),
			    datum->placement ? "that part is optimised out here" :
					       "it lies across two words");
	return 0;
}

int load_address(struct compiler *c, struct text_span span, struct datum *datum)
{
	struct datum_shape *shape = &datum->shape;
	int err;

	if (datum->is_only_text ||
	    (!shape_is_scalar(shape) && datum->storage != STORAGE_MEMORY && shape->size != 8))
		return FAIL_SHAPE(c, NOT_AN_ADDRESS, span, shape);
	if (datum->storage == STORAGE_MEMORY &&
	    (shape->kind == SHAPE_TEXT || (shape->kind == SHAPE_ARRAY && shape->unit < 8))) {
		datum_take_address(datum);
		*shape = shape_pointer(shape->inner);
		return 0;
	}
	/* As in the kernel, anything else that is bigger than a word stands for its first. */
	if (!shape_is_scalar(shape))
		*shape = shape_word();
	err = load_scalar(c, span, datum);
	if (!err)
		datum_extend(datum);
	return err;
}

static int evaluate_address(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	int err = evaluate(c, expr, datum) ?: load_address(c, expr->span, datum);

	/* The address of an array has no length, and any op makes the engines forget it. */
	if (!err && datum->is_dynamic)
		datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_ADD });
	return err;
}

void depend_on_type(struct compiler *c, struct type type)
{
	struct place place;

	if (target_type_module(c->target, type_strip(type), &place))
		builder_require_module(&c->builder, &place);
}

int find_kernel_struct(struct compiler *c, const char *name, struct text_span span,
		       struct type *type)
{
	int err = target_find_struct(c->target, c->site->place.module, name, type,
				     compiler_error(c));

	if (err)
		report_blame(&c->report, DIAG_NO_SUCH_STRUCT, span);
	return err;
}

static int find_struct(struct compiler *c, const char *name, struct text_span span,
		       struct type *type)
{
	*type = c->site->user ? user_find_struct(c->site->user->file, name) : (struct type){ 0 };
	return type->id ? 0 : find_kernel_struct(c, name, span, type);
}

int find_symbol(struct compiler *c, struct text_span module, struct text_span name,
		struct variable *variable)
{
	AUTO_FREE char *module_text = span_copy(compiler_text(c), module);
	AUTO_FREE char *name_text = span_copy(compiler_text(c), name);
	struct lookup lookup = { module.length ? module_text : NULL, name_text,
				 .wait = c->options->wait };
	int err;

	if (!module_text || !name_text)
		return compiler_no_memory(c);
	if (c->site->user && !module.length)
		err = user_site_find_variable(c->site->user, name_text, variable,
					      compiler_error(c));
	else
		err = target_find_variable(c->target, &lookup, c->site->place.module, variable,
					   compiler_error(c));
	if (err)
		report_blame(&c->report, DIAG_NO_SUCH_SYMBOL, name);
	return err;
}

static int find_member(struct compiler *c, struct type type, struct text_span span,
		       struct member *member)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), span);
	AUTO_FREE char *formatted = NULL;
	struct suggestion suggestion;

	if (!name)
		return compiler_no_memory(c);
	depend_on_type(c, type);
	if (type_find_member(type, name, member))
		return 0;
	formatted = type_format(type_name(type)[0] ? type_strip(type) : type, NULL);
	if (!formatted)
		return compiler_no_memory(c);
	suggest_init(&suggestion, name);
	type_suggest_member(type, &suggestion);
	return FAIL_NEAR(c, NO_SUCH_MEMBER, span, suggest_best(&suggestion), formatted, name);
}

/* A struct with no name can be found in DWARF only through the one that holds it. */
static bool may_hide_dimensions(struct compiler *c, struct type type)
{
	if (type_kind(type) == TYPE_POINTER)
		type = type_inner(type);
	if (target_type_may_be_flat(c->target, type))
		return true;
	if (type_kind(type) == TYPE_ARRAY && !type_length(type))
		return true;
	if (type_kind(type) == TYPE_ARRAY)
		type = type_inner(type);
	return type_kind(type) == TYPE_STRUCT && !type_name(type)[0];
}

static void restore_dimensions(struct compiler *c, struct type owner, struct member *member)
{
	struct type twin = target_dwarf_twin(c->target, c->site->place.module, owner);
	struct member same;

	if (!type_find_member(twin, member->name, &same) || same.bit_offset != member->bit_offset)
		return;
	depend_on_type(c, twin);
	*member = same;
}

static int select_member(struct compiler *c, struct text_span name, struct datum *datum)
{
	struct member member;
	int err = find_member(c, datum->shape.type, name, &member);

	if (err)
		return err;
	if (c->index_depth && may_hide_dimensions(c, member.type))
		restore_dimensions(c, datum->shape.type, &member);
	datum_select(datum, &member);
	return 0;
}

int explain_flat_array(struct compiler *c, const struct datum *datum, int err)
{
	if (datum->may_be_row)
		error_add_line(compiler_error(c), "Note that " FLAT_ARRAYS ".");
	return err;
}

/* The "->" or "." of a member. */
static struct text_span selector_span(const struct expr *expr)
{
	return span_between(span_end(expr->inner->span), expr->name.start);
}

static int evaluate_arrow(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct text_span base = expr->inner->span;
	struct type type;
	int err = evaluate_with_c_type(c, expr->inner, datum);

	if (err)
		return err;
	/* A cast has followed its pointer already. */
	if (expr->inner->kind == EXPR_CAST)
		return select_member(c, expr->name, datum);
	if (type_kind(datum->shape.type) == TYPE_STRUCT)
		return FAIL(c, NEEDS_DOT, selector_span(expr), TEXT(c, base));
	type = target_complete_type(c->target, c->site->place.module, datum->shape.inner);
	if (datum->shape.kind == SHAPE_WORD ||
	    (datum->shape.kind == SHAPE_POINTER &&
	     (type_kind(type) == TYPE_VOID || type_kind(type) == TYPE_FORWARD)))
		return FAIL(c, UNTYPED_POINTER, base, TEXT(c, base));
	if (type_kind(type) != TYPE_STRUCT ||
	    (datum->shape.kind != SHAPE_POINTER && datum->storage != STORAGE_MEMORY))
		return FAIL_SHAPE(c, NOT_A_POINTER, base, &datum->shape);
	err = load_address(c, base, datum);
	if (err)
		return err;
	datum_point(datum, 0, shape_of_type(type));
	return select_member(c, expr->name, datum);
}

static int evaluate_dot(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	int err = evaluate(c, expr->inner, datum);

	if (err)
		return err;
	if (datum->shape.kind == SHAPE_POINTER)
		return FAIL(c, NEEDS_ARROW, selector_span(expr), TEXT(c, expr->inner->span));
	if (type_kind(datum->shape.type) != TYPE_STRUCT)
		return FAIL_SHAPE(c, NOT_A_STRUCT, expr->inner->span, &datum->shape);
	return select_member(c, expr->name, datum);
}

/* Moves @datum, an array or what a pointer leads to, on to its element. @count is 0 if unknown. */
static int apply_index(struct compiler *c, const struct expr *expr, uint64_t size, uint64_t count,
		       struct datum *datum)
{
	unsigned int index_depth = c->index_depth;
	struct datum index;
	wide_int number;
	int err;

	c->index_depth = 0;
	err = evaluate_integer(c, expr->right, &index);
	c->index_depth = index_depth;
	if (err)
		return err;
	if (!datum_is_constant(&index, &number)) {
		if (datum->storage != STORAGE_MEMORY)
			return FAIL(
				c, UNREADABLE, expr->span, TEXT(c, expr->span),
				datum->placement ?
					"the array is not in memory here, so its index must be a constant" :
					"the array is passed by value, so its index must be a constant");
		return append_index(c, expr->span, datum, &index, size, count);
	}
	if ((count || datum->storage != STORAGE_MEMORY) && (number < 0 || number >= count))
		return FAIL(c, INDEX_OUT_OF_RANGE, expr->right->span, TEXT(c, expr->inner->span),
			    (unsigned int)count);
	datum->offset += (uint64_t)number * size;
	return 0;
}

static int evaluate_index(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct text_span base = expr->inner->span;
	struct datum_shape element;
	uint64_t count = 0;
	bool is_pointer, is_array;
	int err;

	c->index_depth++;
	err = evaluate(c, expr->inner, datum);
	c->index_depth--;
	if (err)
		return err;
	is_pointer = datum->shape.kind == SHAPE_POINTER && type_size(datum->shape.inner);
	is_array = datum->shape.kind == SHAPE_ARRAY || datum->shape.kind == SHAPE_TEXT;
	/* Damaged types can have an array of nothing. */
	if (!is_pointer &&
	    !(is_array && (datum->shape.unit || type_kind(datum->shape.inner) != TYPE_VOID)))
		return explain_flat_array(c, datum,
					  FAIL_SHAPE(c, NOT_AN_ARRAY, base, &datum->shape));
	if (datum->is_dynamic)
		return FAIL(c, UNREADABLE, expr->span, TEXT(c, expr->span),
			    "the array's length varies, so record all of it");
	element = shape_of_element(&datum->shape);
	if (is_pointer) {
		err = load_scalar(c, base, datum);
		datum_point(datum, 0, element);
	} else {
		count = datum->shape.size / (element.size ?: 1);
	}
	datum->may_be_row = !is_pointer && target_type_may_be_flat(c->target, datum->shape.type);
	datum->shape = element;
	datum->is_raw = datum->is_only_text = false;
	return err ?: apply_index(c, expr, element.size, count, datum);
}

/* The offset of the member that a container-of cast names, such as "se.group_node". */
static int find_anchor(struct compiler *c, struct type type, struct text_span path,
		       uint64_t *offset)
{
	const char *text = compiler_text(c);

	for (uint32_t at = path.start; at <= span_end(path);) {
		struct text_span rest = span_between(at, span_end(path));
		struct text_span name = span_between(at, span_find(text, rest, "."));
		struct member member;
		int err;

		if (!name.length)
			return FAIL(c, EXPECTED_MEMBER, name);
		err = find_member(c, type, name, &member);
		if (err)
			return err;
		if (member.bit_count)
			return FAIL(c, CAST_TO_BITFIELD, name);
		*offset += member.bit_offset / 8;
		type = member.type;
		at = span_end(name) + 1;
	}
	return 0;
}

static int evaluate_cast(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), expr->name);
	uint64_t anchor = 0;
	struct type type;
	int err;

	if (!name)
		return compiler_no_memory(c);
	err = evaluate_address(c, expr->inner, datum) ?: find_struct(c, name, expr->name, &type);
	if (!err && expr->qualifier.length)
		err = find_anchor(c, type, expr->qualifier, &anchor);
	if (!err)
		datum_point(datum, -anchor, shape_of_type(type));
	return err;
}

/* The accumulator holds an address; @type is what is there, or void. */
static void point_raw(struct datum *datum, uint64_t offset, struct type type)
{
	datum_point(datum, offset, type_size(type) ? shape_of_type(type) : shape_word());
	datum->is_raw = true;
}

/* Wherever a program is mapped, its parts are as far from the probed instruction as in its file. */
static void start_in_program(uint64_t distance, struct datum *datum)
{
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_PLACE }, shape_word());
	datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_ADD, .operand = distance });
}

static void start_at_variable(struct compiler *c, const struct variable *variable,
			      struct datum *datum)
{
	struct tapline_op op = { .code = TAPLINE_OP_PLACE };

	if (variable->is_user) {
		start_in_program(variable->place.offset, datum);
		return;
	}
	op.index = builder_add_place(&c->builder, &variable->place);
	datum_start(datum, op, shape_word());
}

static bool has_symbol(struct compiler *c, const struct expr *expr, struct text_span name,
		       struct variable *variable)
{
	struct report *report = &c->report, saved = *report;
	int err;

	report->error = NULL;
	err = find_symbol(c, expr->qualifier, name, variable);
	*report = saved;
	return !err;
}

static int refuse_untyped_variable(struct compiler *c, struct text_span name)
{
	int err = FAIL(c, UNTYPED_VARIABLE, name, TEXT(c, name));

	error_add_line(
		compiler_error(c),
		"BTF describes few variables. Install the debug package for its DWARF, or write (STRUCT)(&@%.*s)->MEMBER.",
		TEXT(c, name));
	return err;
}

/* @SYM.MEMBER..., where @name is the part of the whole that names @variable. */
static int evaluate_symbol_member(struct compiler *c, const struct expr *expr,
				  struct text_span name, const struct variable *variable,
				  struct datum *datum)
{
	struct type type = target_variable_type(c->target, variable);
	const char *text = compiler_text(c);
	int err = 0;

	if (!type_size(type))
		return refuse_untyped_variable(c, name);
	start_at_variable(c, variable, datum);
	datum_point(datum, 0, shape_of_type(type));
	for (uint32_t at = span_end(name); !err && at < span_end(expr->name); at = span_end(name)) {
		name = span_between(at + 1, span_end(expr->name));
		name = span_between(at + 1, span_find(text, name, "."));
		if (datum->shape.kind == SHAPE_POINTER)
			return FAIL(c, NEEDS_ARROW, span_between(at, at + 1),
				    TEXT(c, span_between(expr->span.start, at)));
		if (type_kind(datum->shape.type) != TYPE_STRUCT)
			return FAIL_SHAPE(c, NOT_A_STRUCT, span_between(expr->span.start, at),
					  &datum->shape);
		err = select_member(c, name, datum);
	}
	if (!err && expr->number_span.length) {
		datum_take_address(datum);
		point_raw(datum, (uint64_t)expr->number, (struct type){ 0 });
	}
	return err;
}

static int evaluate_symbol(struct compiler *c, const struct expr *expr, bool wants_type,
			   struct datum *datum)
{
	struct text_span stem = span_between(expr->name.start,
					     span_find(compiler_text(c), expr->name, "."));
	struct variable variable;
	int err;

	/* A compiler puts dots in symbols too, so the whole name comes first. */
	if (stem.length < expr->name.length && !has_symbol(c, expr, expr->name, &variable) &&
	    is_name_start(compiler_text(c)[span_end(stem) + 1]) &&
	    has_symbol(c, expr, stem, &variable))
		return evaluate_symbol_member(c, expr, stem, &variable, datum);
	err = find_symbol(c, expr->qualifier, expr->name, &variable);
	if (err)
		return err;
	if ((wants_type || c->index_depth) && !expr->number_span.length &&
	    (!variable.type.id || target_type_may_be_flat(c->target, variable.type)))
		variable.type = target_variable_type(c->target, &variable);
	start_at_variable(c, &variable, datum);
	point_raw(datum, (uint64_t)expr->number,
		  expr->number_span.length ? (struct type){ 0 } : variable.type);
	return 0;
}

/* A lone @SYM is a word to the kernel, so DWARF gives it a type only where it is more than that. */
int evaluate_with_c_type(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	int err;

	if (expr->kind != EXPR_SYMBOL)
		return evaluate(c, expr, datum);
	err = evaluate_symbol(c, expr, true, datum);
	if (!err && datum->shape.type.id)
		datum->is_raw = false;
	return err;
}

static int evaluate_this_cpu(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct type type;
	bool is_named;
	int err = evaluate(c, expr->inner, datum);

	if (err)
		return err;
	/* At a line, the bare name of a per-CPU variable is this CPU's copy already. */
	is_named = c->site->is_at_point && expr->inner->kind == EXPR_NAME &&
		   datum->storage == STORAGE_MEMORY &&
		   datum->ops[datum->op_count - 1].code == TAPLINE_OP_THIS_CPU;
	datum->op_count -= is_named;
	/* In this_cpu_ptr(@SYM), the symbol is the per-CPU variable, not a pointer to one. */
	if (is_named || expr->inner->kind == EXPR_SYMBOL || expr->inner->kind == EXPR_ADDRESS) {
		type = datum->shape.type;
		datum_take_address(datum);
	} else {
		err = load_address(c, expr->inner->span, datum);
		type = datum->shape.inner;
	}
	if (err)
		return err;
	datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_THIS_CPU });
	datum->shape = shape_pointer(type);
	datum->width = 64;
	datum->is_raw = datum->is_result = false;
	if (expr->kind == EXPR_THIS_CPU_READ)
		point_raw(datum, 0, type);
	return 0;
}

static int evaluate_dereference(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	int err = evaluate_address(c, expr->inner, datum);

	if (err)
		return err;
	point_raw(datum, (uint64_t)expr->number, (struct type){ 0 });
	datum->is_user = expr->is_user;
	return 0;
}

static int evaluate_register(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), expr->name);
	enum arch arch = target_arch(c->target);
	struct suggestion suggestion;
	int word;

	if (!name)
		return compiler_no_memory(c);
	if (!c->kind->has_registers)
		return FAIL(c, REGISTER_NEEDS_KPROBE, expr->span);
	word = abi_find_register(arch, name);
	if (word < 0) {
		suggest_init(&suggestion, name);
		abi_suggest_register(arch, &suggestion);
		return FAIL_NEAR(c, NO_SUCH_REGISTER, expr->span, suggest_best(&suggestion),
				 arch_name(arch), name);
	}
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_REGISTER, .index = word },
		    shape_word());
	return 0;
}

static void evaluate_string(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct tapline_op op = { .code = TAPLINE_OP_DATA };

	op.operand = builder_add_string(&c->builder, compiler_text(c) + expr->name.start,
					expr->name.length);
	datum_start(datum, op, shape_word());
	datum_point(datum, 0, shape_text(expr->name.length + 1, "string"));
	datum->is_only_text = true;
}

int evaluate(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	struct tapline_op constant = { .code = TAPLINE_OP_CONSTANT,
				       .operand = (uint64_t)expr->number };

	switch (expr->kind) {
	case EXPR_NAME:
		return evaluate_name(c, expr, datum);
	case EXPR_VARIABLE:
		return evaluate_variable(c, expr, datum);
	case EXPR_REGISTER:
		return evaluate_register(c, expr, datum);
	case EXPR_NUMBER:
	case EXPR_ADDRESS:
		datum_start(datum, constant, shape_word());
		if (expr->is_user)
			start_in_program(constant.operand - c->site->place.offset, datum);
		if (expr->kind == EXPR_ADDRESS)
			point_raw(datum, 0, (struct type){ 0 });
		return 0;
	case EXPR_SYMBOL:
		return evaluate_symbol(c, expr, false, datum);
	case EXPR_STRING:
		evaluate_string(c, expr, datum);
		return 0;
	case EXPR_DEREFERENCE:
		return evaluate_dereference(c, expr, datum);
	case EXPR_ARROW:
		return evaluate_arrow(c, expr, datum);
	case EXPR_DOT:
		return evaluate_dot(c, expr, datum);
	case EXPR_INDEX:
		return evaluate_index(c, expr, datum);
	case EXPR_CAST:
		return evaluate_cast(c, expr, datum);
	case EXPR_THIS_CPU_POINTER:
	case EXPR_THIS_CPU_READ:
		return evaluate_this_cpu(c, expr, datum);
	case EXPR_PARENTHESES:
		if (expr_is_constant(c, expr))
			return evaluate_arithmetic(c, expr, datum);
		return evaluate_with_c_type(c, expr->inner, datum);
	case EXPR_ADDRESS_OF:
		return evaluate_address_of(c, expr, datum);
	case EXPR_TYPED:
	case EXPR_NEGATE:
	case EXPR_NEGATED_NAME:
	case EXPR_COMPLEMENT:
	case EXPR_BINARY:
		return evaluate_arithmetic(c, expr, datum);
	case EXPR_TEXT:
	case EXPR_BYTES:
	case EXPR_STRINGS:
	case EXPR_POINTEE:
		return evaluate_contents(c, expr, datum);
	case EXPR_ALL_ARGUMENTS:
		return FAIL(c, ALL_ARGUMENTS_NOT_ALONE, expr->span);
	case EXPR_CPUS:
	case EXPR_NET_ADDRESS:
		break;
	}
	return FAIL(c, TWO_CONSTANTS, expr->span);
}

int evaluate_recorded(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const struct origin *origin = c->report.origin;
	int err;

	c->report.origin = &c->syntax->origin;
	c->names_are_loose = false;
	err = evaluate(c, expr, datum);
	c->names_are_loose = true;
	c->report.origin = origin;
	return err;
}
