// SPDX-License-Identifier: LGPL-2.1-or-later
/* The fields of a record: what the plan fetches, and how each is to be labelled and printed. */
#include "compile/compiler.h"
#include "compile/meanings.h"
#include "kernel/find/source.h"
#include "kernel/find/user_sites.h"
#include "util/cleanup.h"
#include "util/order.h"
#include "util/text.h"

/* A struct that is passed by value and has more members than this is recorded as its words. */
#define EXPANDED_MEMBERS_MAX 16

/* What a field was asked for as. */
struct field_request {
	const char *label;
	bool is_name; /* the kernel too would call it that, so a second one is refused */
	struct text_span span; /* of its expression */
	const struct fetch_type *type;
	struct text_span type_span; /* empty unless the :TYPE was typed right here */
};

static bool is_name_refused(const struct compiler *c, const char *name)
{
	const char *group = c->kind->group_with_repeats;

	return !c->addition && probe_has_field(c->probe, name) &&
	       !(group && compiler_text_is(c, c->syntax->group, group));
}

/* The kernel numbers fields that have no name, so it takes the same expression twice. */
static char *make_label(const struct compiler *c, const char *wanted)
{
	char *label = strdup(wanted);

	for (unsigned int n = 2; label && !c->addition && probe_has_field(c->probe, label); n++) {
		free(label);
		label = text_format("%s#%u", wanted, n);
	}
	return label;
}

static int compare_enumerators(const void *left, const void *right)
{
	const struct enumerator *a = left, *b = right;

	return ORDER(a->value, b->value);
}

bool copy_enumerators(struct type type, struct field *field)
{
	size_t count = type_enumerator_count(type);

	field->enumerators = calloc(count ?: 1, sizeof(*field->enumerators));
	if (!field->enumerators)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct enumerator *copy = &field->enumerators[field->enumerator_count];
		const char *name = type_enumerator(type, i, &copy->value);
		const struct enumerator *earlier = field->enumerators;

		while (earlier->value != copy->value)
			earlier++;
		if (earlier < copy)
			continue;
		copy->name = strdup(name);
		if (!copy->name)
			return false;
		field->enumerator_count++;
	}
	qsort(field->enumerators, field->enumerator_count, sizeof(*field->enumerators),
	      compare_enumerators);
	return true;
}

static bool describe_format(const struct value *value, struct field *field)
{
	const struct datum_shape *shape = &value->datum.shape;

	field->format = value->format;
	field->is_array = value->is_array;
	if (value->format == FIELD_STRING) {
		field->count = value->is_array ? value->form.length : 0;
		return true;
	}
	field->size = shape->unit;
	field->is_signed = shape->is_signed;
	field->is_errno = value->datum.is_result && value->format != FIELD_ENUM &&
			  (shape->is_signed || shape->kind == SHAPE_POINTER);
	if (value->is_array) {
		field->count = value->form.length / shape->unit;
		field->bit_offset = value->type ? value->type->bit_offset : 0;
		field->bit_count = value->type ? value->type->bit_count : 0;
	}
	return value->format != FIELD_ENUM ||
	       copy_enumerators(value->is_array ? shape->inner : shape->type, field);
}

static struct field *new_field(struct compiler *c, const char *label)
{
	char *copy = make_label(c, label);
	struct field *field = copy ? APPEND(c->probe->fields, c->probe->field_count) : NULL;

	if (!field) {
		free(copy);
		return NULL;
	}
	field->label = copy;
	field->option = c->addition;
	return field;
}

static int add_field(struct compiler *c, const struct field_request *request, struct value *value)
{
	struct datum_shape declared = value->datum.shape;
	struct tapline_value form;
	struct field *field;
	int err;

	if (request->is_name && is_name_refused(c, request->label))
		return FAIL(c, DUPLICATE_FIELD, request->span, request->label);
	err = value_finish(c, request->type, request->span, value);
	if (err)
		return err;
	field = new_field(c, request->label);
	if (!field)
		return compiler_no_memory(c);
	field->type_name = request->type_span.length ?
				   span_copy(compiler_text(c), request->type_span) :
				   shape_format(&declared);
	if (!field->type_name || !describe_format(value, field))
		return compiler_no_memory(c);
	if (value->format == FIELD_STRUCT)
		err = describe_struct(c, request->span, value, field);
	if (err)
		return err;
	form = value_emit(c, value);
	builder_add_field(&c->builder, &form);
	return choose_field_meaning(c, value, field) ?: compiler_check_size(c, request->span);
}

static bool has_plain_members(const struct datum_shape *whole)
{
	struct member member;
	size_t count;

	if (type_is_union(whole->type))
		return false;
	for (count = 0; shape_member(whole, count, &member); count++) {
		struct datum_shape shape = shape_of_type(member.type);
		uint64_t bits = member.bit_count ?: 8 * shape.size;

		if (!member.name[0] || !bits || shape.kind == SHAPE_ARRAY ||
		    shape.kind == SHAPE_TEXT || member.bit_offset % 64 + bits > 64 ||
		    (bits & (bits - 1) && !member.bit_count))
			return false;
	}
	return count && count <= EXPANDED_MEMBERS_MAX;
}

/* Narrows @datum to its part number @index, a member or a word, and gives that part's label. */
static bool select_part(struct datum *datum, size_t index, const char *whole, char **label)
{
	uint64_t size = datum->shape.size, rest = size - 8 * index;
	struct member member;

	if (has_plain_members(&datum->shape)) {
		if (!shape_member(&datum->shape, index, &member))
			return false;
		datum_select(datum, &member);
		*label = text_format("%s.%s", whole, member.name);
	} else {
		if (8 * index >= size)
			return false;
		datum->shape = shape_word();
		datum->offset += 8 * index;
		datum->bit_count = rest < 8 ? 8 * rest : 0;
		*label = text_format("%s[%zu]", whole, index);
	}
	return true;
}

/* A struct that is passed by value takes a field for each part, wherever it is passed. */
static int add_parts(struct compiler *c, const struct field_request *whole, struct value *value)
{
	const struct datum original = value->datum;

	for (size_t i = 0;; i++) {
		struct field_request part = { .span = whole->span };
		AUTO_FREE char *label = NULL;
		int err;

		value->datum = original;
		value->datum.allows_gaps = true;
		if (!select_part(&value->datum, i, whole->label, &label))
			return 0;
		part.label = label;
		err = label ? add_field(c, &part, value) : compiler_no_memory(c);
		if (err)
			return err;
	}
}

static bool needs_parts(const struct datum *datum)
{
	const struct datum_shape *shape = &datum->shape;
	struct member second;

	if (shape_is_scalar(shape) || !shape->size ||
	    (datum->storage != STORAGE_WORDS && !datum->is_by_value))
		return false;
	return shape->kind != SHAPE_STRUCT || shape->size > 8 || shape->size & (shape->size - 1) ||
	       (shape_member(shape, 1, &second) && has_plain_members(shape));
}

static int add_value(struct compiler *c, const struct field_request *request, struct value *value)
{
	bool is_natural = !request->type || request->type->kind == FETCH_NATURAL;

	if (is_natural && needs_parts(&value->datum))
		return add_parts(c, request, value);
	return add_field(c, request, value);
}

static int add_all_arguments(struct compiler *c, struct text_span span)
{
	int err = require_prototype(c, span);

	for (size_t i = 0; !err && i < c->site->prototype->argument_count; i++) {
		const struct argument *argument = &c->site->prototype->arguments[i];
		struct field_request request = { argument->name, true, span, NULL, { 0, 0 } };
		char numbered[32];
		struct value value;

		if (argument->location.kind == LOCATION_NONE)
			continue;
		if (!argument->name[0]) {
			snprintf(numbered, sizeof(numbered), "$arg%zu", i + 1);
			request.label = numbered;
			request.is_name = false;
		}
		err = evaluate_argument(c, argument, span, &value.datum) ?:
			      add_value(c, &request, &value);
	}
	return err;
}

static int add_fetch(struct compiler *c, const struct fetch *fetch)
{
	AUTO_FREE char *label = span_copy(compiler_text(c),
					  fetch->name.length ? fetch->name : fetch->expr->span);
	struct field_request request = {
		.label = label,
		.is_name = fetch->name.length || fetch->expr->kind == EXPR_NAME,
		.span = fetch->expr->span,
		.type_span = fetch->type.span,
	};
	struct value value;

	if (!label)
		return compiler_no_memory(c);
	if (fetch->expr->kind == EXPR_ALL_ARGUMENTS)
		return c->kind->add_all_arguments ? c->kind->add_all_arguments(c) :
						    add_all_arguments(c, fetch->span);
	if (fetch->name.length && is_name_refused(c, label))
		return FAIL(c, DUPLICATE_FIELD, fetch->name, label);
	return value_begin(c, fetch, &value, &request.type) ?: add_value(c, &request, &value);
}

/* NULL unless it is a $argN that has one. */
static const char *name_of_argument(const struct compiler *c, const struct expr *expr)
{
	const struct prototype *prototype = c->site->prototype;
	uint64_t number;

	if (!prototype || expr->kind != EXPR_VARIABLE ||
	    !span_is_numbered(compiler_text(c), expr->name, "arg", &number) || !number ||
	    number > prototype->argument_count || !prototype->arguments[number - 1].name[0])
		return NULL;
	return prototype->arguments[number - 1].name;
}

static int add_nth_fetch(struct compiler *c, const struct syntax *list, size_t index)
{
	const struct fetch *fetch = &list->fetches[index];
	const char *argument = name_of_argument(c, fetch->expr);
	size_t first = c->probe->field_count;
	int err = add_fetch(c, fetch);

	for (size_t i = first; !err && i < c->probe->field_count; i++) {
		struct field *field = &c->probe->fields[i];

		field->fetch = index + 1;
		field->argument = argument ? strdup(argument) : NULL;
		if (argument && !field->argument)
			err = compiler_no_memory(c);
	}
	return err;
}

int compile_addition(struct compiler *c, const struct addition *addition)
{
	int err = 0;

	c->addition++;
	c->report.origin = &addition->list->origin;
	c->names_are_loose = true;
	for (size_t i = 0; !err && i < addition->count; i++)
		err = add_nth_fetch(c, addition->list, addition->first + i);
	c->report.origin = &c->syntax->origin;
	c->names_are_loose = false;
	return err;
}

int add_implicit_field(struct compiler *c, const char *label, struct value *value)
{
	return add_field(c, &(struct field_request){ .label = label, .span = c->syntax->target },
			 value);
}

static int add_stack(struct compiler *c, bool is_user)
{
	struct tapline_value form = { .kind = TAPLINE_VALUE_STACK,
				      .flags = is_user ? TAPLINE_VALUE_USER : 0,
				      .length = TAPLINE_MAX_FRAMES };
	struct field *field = new_field(c, stack_key(is_user));

	if (field)
		field->type_name = strdup("stack");
	if (!field || !field->type_name)
		return compiler_no_memory(c);
	if (is_user)
		c->probe->user_stacks = target_user_stacks(c->target);
	if (is_user && !c->probe->user_stacks)
		return compiler_no_memory(c);
	field->format = FIELD_STACK;
	field->size = 8;
	field->is_user = is_user;
	builder_add_field(&c->builder, &form);
	return compiler_check_size(c, c->syntax->span);
}

static bool mark_duration(struct compiler *c)
{
	for (size_t i = 0; i < c->builder.field_count; i++) {
		const struct tapline_value *value = &c->builder.fields[i];

		if (value->kind == TAPLINE_VALUE_WORD && value->length == 8 &&
		    value->op_count == 1 &&
		    c->builder.ops[value->first_op].code == TAPLINE_OP_DURATION) {
			c->probe->fields[i].is_duration = true;
			c->probe->duration_at = i + 1;
			return true;
		}
	}
	return false;
}

/* A whole word that no text asks for. */
static int add_plain_word(struct compiler *c, const char *label, struct tapline_op op)
{
	struct tapline_value form = { .kind = TAPLINE_VALUE_WORD, .length = 8 };
	struct field *field = new_field(c, label);

	if (field)
		field->type_name = strdup("u64");
	if (!field || !field->type_name)
		return compiler_no_memory(c);
	field->size = 8;
	builder_add_ops(&c->builder, &op, 1, &form);
	builder_add_field(&c->builder, &form);
	return compiler_check_size(c, c->syntax->span);
}

static int add_duration(struct compiler *c)
{
	int err = add_plain_word(c, "$duration",
				 (struct tapline_op){ .code = TAPLINE_OP_DURATION });

	if (!err && mark_duration(c))
		c->probe->fields[c->probe->field_count - 1].is_implied = true;
	return err;
}

/* Only a result that is sure to be one number. */
static int add_result(struct compiler *c)
{
	const struct prototype *prototype = c->site->prototype;
	struct value value;

	if (probe_has_field(c->probe, "$retval") || !prototype ||
	    prototype->result.location.kind != LOCATION_WORDS || prototype->result.location.doubt)
		return 0;
	if (evaluate_result(c, c->syntax->target, &value.datum))
		return compiler_no_memory(c);
	return shape_is_scalar(&value.datum.shape) ? add_implicit_field(c, "$retval", &value) : 0;
}

/* For the line of a call. It costs each hit a word, so only where there is DWARF to tell that. */
static int add_call_site(struct compiler *c)
{
	int err;

	if (c->kind->refuse_call ||
	    (!c->options->lines && target_lacks_lines(c->target, c->site->place.module)))
		return 0;
	err = add_plain_word(c, "$caller", (struct tapline_op){ .code = TAPLINE_OP_CALLER });
	if (err)
		return err;
	c->probe->caller_at = c->probe->field_count;
	c->probe->fields[c->probe->caller_at - 1].format = FIELD_SYMBOL;
	return 0;
}

static int add_place_in_tree(struct compiler *c)
{
	const struct tapline_op start = { TAPLINE_OP_DURATION, .index = TAPLINE_START_STAMP };
	const struct tapline_op context = { TAPLINE_OP_TASK, .index = TAPLINE_TASK_CONTEXT };

	c->probe->place_in_tree_at = c->probe->field_count + 1;
	return add_plain_word(c, "start", start) ?: add_plain_word(c, "$context", context);
}

int compile_fields(struct compiler *c)
{
	const struct syntax *syntax = c->syntax;
	int err = c->kind->add_fields ? c->kind->add_fields(c) : 0;

	for (size_t i = 0; !err && i < syntax->fetch_count; i++)
		err = add_nth_fetch(c, syntax, i);
	for (size_t i = 0; !err && i < syntax->addition_count; i++)
		err = compile_addition(c, &syntax->additions[i]);
	if (err)
		return err;
	c->addition = 0;
	if (syntax->is_in_tree)
		err = add_result(c);
	if (!err && syntax_has_duration(syntax) && !mark_duration(c) &&
	    (c->options->duration || syntax->is_in_tree))
		err = add_duration(c);
	if (!err && syntax->is_in_tree)
		err = add_place_in_tree(c) ?: add_call_site(c);
	if (!err && c->options->stack)
		err = add_stack(c, false);
	if (!err && c->options->ustack)
		err = add_stack(c, true);
	return err;
}
