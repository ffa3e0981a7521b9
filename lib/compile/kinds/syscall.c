// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * syscall: a system call's entry, or its return. It is compiled as a function with a prototype is.
 * The last pass then turns its arguments, result and duration into reads of the call's record.
 */
#include "compile/compiler.h"
#include "kernel/find/system_calls.h"
#include "kernel/symbols/symbol_table.h"
#include "util/cleanup.h"
#include "util/text.h"

#define RECORD_AT(member) offsetof(struct tapline_call_record, member)

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	return target_find_system_calls(target, lookup->name, syntax->is_return, sites, error);
}

static char *name_event(const struct syntax *syntax, const char *call)
{
	return text_format("%s%s", call, syntax->is_return ? "__exit" : "");
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	fprintf(stream, "%s%s", probe->site.name, probe->syntax->is_return ? "%return" : "");
}

static int refuse_call(struct compiler *c, struct text_span span)
{
	return FAIL(c, NOT_IN_SYSTEM_CALL, span, TEXT(c, span));
}

static int begin_plan(struct compiler *c)
{
	c->builder.header.event_id = c->site->event->id;
	c->builder.header.flags |= TAPLINE_PLAN_SYSTEM_CALL;
	if (c->syntax->is_return)
		c->builder.header.flags |= TAPLINE_PLAN_WHOLE_CALL;
	return 0;
}

static int add_default_fields(struct compiler *c)
{
	const struct prototype *prototype = c->site->prototype;
	struct text_span span = c->syntax->target;
	struct value value;
	int err = 0;

	if (c->syntax->fetch_count || c->syntax->is_only_counted)
		return 0;
	for (size_t i = 0; !err && i < prototype->argument_count; i++)
		err = evaluate_argument(c, &prototype->arguments[i], span, &value.datum) ?:
			      add_implicit_field(c, prototype->arguments[i].name, &value);
	if (err || !c->syntax->is_return)
		return err;
	err = evaluate_result(c, span, &value.datum) ?: add_implicit_field(c, "$retval", &value);
	datum_start(&value.datum, (struct tapline_op){ .code = TAPLINE_OP_DURATION },
		    shape_integer(FIELD_UNSIGNED, 8));
	return err ?: add_implicit_field(c, "$duration", &value);
}

/* ---- From a function's operations to an event's ---- */

/* One value on its way. A set of arguments has a bit for each. */
struct lowering {
	struct compiler *c;
	/* For each operand, the pointer arguments that it may have been reached through. */
	uint8_t origins[TAPLINE_MAX_OPS + 1];
	size_t depth;
	uint8_t followed; /* those through which memory is read */
	uint8_t laid_out; /* those of them that are read as a 64-bit program has them */
};

static void emit(struct lowering *self, struct tapline_op op)
{
	builder_add_ops(&self->c->builder, &op, 1, &(struct tapline_value){ 0 });
}

static void emit_record_read(struct lowering *self, uint64_t offset, uint8_t size)
{
	emit(self, (struct tapline_op){ .code = TAPLINE_OP_EVENT });
	emit(self, (struct tapline_op){ .code = TAPLINE_OP_LOAD, .size = size, .operand = offset });
}

/* Adds 0 divided by that part of the record, so that the value is unreadable where the part is 0. */
static void emit_guard(struct lowering *self, uint64_t offset, uint8_t size)
{
	emit(self, (struct tapline_op){ .code = TAPLINE_OP_CONSTANT });
	emit_record_read(self, offset, size);
	emit(self, (struct tapline_op){ .code = TAPLINE_OP_DIVIDE });
	emit(self, (struct tapline_op){ .code = TAPLINE_OP_PLUS });
}

static void emit_guards(struct lowering *self)
{
	const struct site *site = self->c->site;
	bool needs_native = false;

	for (size_t i = 0; i < site->prototype->argument_count; i++)
		needs_native |= self->laid_out & 1U << i &&
				pointee_varies_with_word_size(site->prototype->arguments[i].type);
	if (needs_native)
		emit_guard(self, RECORD_AT(is_native), sizeof(uint32_t));
	/* After a success, the same addresses hold the memory of the new program. */
	if (self->followed && self->c->syntax->is_return && after_prefix(site->name, "execve"))
		emit_guard(self, RECORD_AT(result), sizeof(uint64_t));
}

static void lower_start(struct lowering *self, struct tapline_op op)
{
	const struct compiler *c = self->c;
	uint64_t arguments = c->syntax->is_return ? RECORD_AT(args) : SYSTEM_CALL_ARGUMENTS_AT;

	self->origins[++self->depth] = 0;
	if (op.code == TAPLINE_OP_ARG) {
		if (type_kind(c->site->prototype->arguments[op.index].type) == TYPE_POINTER)
			self->origins[self->depth] = 1U << op.index;
		emit_record_read(self, arguments + op.index * sizeof(uint64_t), sizeof(uint64_t));
	} else if (op.code == TAPLINE_OP_RETVAL) {
		emit_record_read(self, RECORD_AT(result), sizeof(uint64_t));
	} else if (op.code == TAPLINE_OP_DURATION) {
		emit_record_read(self, op.index ? RECORD_AT(start_stamp) : RECORD_AT(duration),
				 sizeof(uint64_t));
	} else {
		emit(self, op);
	}
}

/* The caller chooses its pointers, so one that leads into the kernel must not be followed there. */
static void lower_step(struct lowering *self, struct tapline_op op)
{
	uint8_t *origin = &self->origins[self->depth];

	if (tapline_op_has_two_operands(op.code)) {
		origin[-1] |= *origin;
		self->depth--;
	} else if (*origin && (op.code == TAPLINE_OP_LOAD || op.code == TAPLINE_OP_LOAD_USER)) {
		op.code = TAPLINE_OP_LOAD_USER;
		self->followed |= *origin;
		self->laid_out |= *origin;
		if (op.size < sizeof(uint64_t))
			*origin = 0;
	}
	emit(self, op);
}

/* Gives @value new ops in the builder, in place of those that it has in @old. */
static void lower_value(struct compiler *c, const struct tapline_op *old,
			struct tapline_value *value)
{
	struct lowering self = { .c = c };
	size_t first = c->builder.op_count, count = value->op_count;
	bool is_bounded;

	if (!count)
		return;
	old += value->first_op;
	/* A bound has to stay the last op. */
	is_bounded = old[count - 1].code == TAPLINE_OP_BOUND;
	for (size_t i = 0; i < count - is_bounded; i++)
		(old[i].code < TAPLINE_OP_FIRST_STEP ? lower_start : lower_step)(&self, old[i]);
	if (self.origins[1] && value->kind != TAPLINE_VALUE_WORD &&
	    value->kind != TAPLINE_VALUE_SYMBOL) {
		value->flags |= TAPLINE_VALUE_USER;
		self.followed |= self.origins[1];
		/* The engine walks a list by the caller's size of pointer. */
		if (!(value->flags & TAPLINE_VALUE_LIST))
			self.laid_out |= self.origins[1];
	}
	emit_guards(&self);
	if (is_bounded)
		emit(&self, old[count - 1]);
	value->first_op = first;
	value->op_count = c->builder.op_count - first;
}

static int end_plan(struct compiler *c)
{
	struct builder *builder = &c->builder;
	AUTO_FREE struct tapline_op *old = TAKE(builder->ops);

	builder->op_count = 0;
	builder->header.arg_words = 0;
	for (size_t i = 0; i < builder->field_count; i++)
		lower_value(c, old, &builder->fields[i]);
	for (size_t i = 0; i < builder->test_count; i++) {
		lower_value(c, old, &builder->tests[i].left);
		lower_value(c, old, &builder->tests[i].right);
	}
	return compiler_check_size(c, c->syntax->span);
}

const struct kind system_call_kind = {
	.source = TAPLINE_SOURCE_EVENT,
	.find = find,
	.word = SYSTEM_CALL_WORD,
	.group = "syscall",
	.name_event = name_event,
	.print_target = print_target,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.refuse_call = refuse_call,
	.most_arguments = 6,
	.begin_plan = begin_plan,
	.add_fields = add_default_fields,
	.end_plan = end_plan,
};
