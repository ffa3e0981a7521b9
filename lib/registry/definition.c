// SPDX-License-Identifier: LGPL-2.1-or-later
#include "registry/definition.h"

#include <inttypes.h>

#include "compile/kinds/kind.h"
#include "lang/span.h"
#include "util/cleanup.h"
#include "util/text.h"

struct definer {
	const struct tapline_probe *probe;
	struct report report;
	const struct syntax *syntax;
	struct definition *definition;
	FILE *line;
};

/* One field, with all that is known of it. */
struct subject {
	size_t index;
	const struct field *field;
	const struct fetch *fetch; /* NULL for a field that its kind records unasked */
	bool is_part; /* of a struct that is passed by value, or of $arg* */
	const struct tapline_op *last_op;
	size_t op_count;
};

static bool is_identifier(const char *text)
{
	static const char letters[] = "0123456789_abcdefghijklmnopqrstuvwxyz"
				      "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	size_t length = strspn(text, letters);

	return length && length < TAPLINE_NAME_SIZE && !text[length] && text[0] > '9';
}

static bool is_file_name(const struct subject *subject)
{
	return subject->fetch && (subject->fetch->type.kind == FETCH_DENTRY ||
				  subject->fetch->type.kind == FETCH_FILE);
}

/* The kernel turns a bare $argN into that argument's name, but not one that follows NAME=. */
static const char *argument_name(const struct subject *subject)
{
	return subject->fetch && !subject->fetch->name.length && !subject->is_part ?
		       subject->field->argument :
		       NULL;
}

static void name_slot(const struct subject *subject, struct tapline_slot *slot)
{
	const char *name = argument_name(subject) ?: subject->field->label;

	if (!subject->fetch && name[0] == '$')
		name++;
	/* It also writes %pd out in full before it looks for a name. */
	if (is_identifier(name) && (!is_file_name(subject) || subject->fetch->name.length))
		snprintf(slot->name, sizeof(slot->name), "%s", name);
	else
		snprintf(slot->name, sizeof(slot->name), "arg%zu", subject->index + 1);
}

/* Whether the kernel knows this value's C type. It makes any other an x64. */
static bool is_typed(const struct definer *self, const struct subject *subject)
{
	const struct fetch *fetch = subject->fetch;

	if (!fetch || subject->is_part || fetch->type.kind != FETCH_NATURAL)
		return true;
	if (fetch->expr->kind == EXPR_VARIABLE)
		return !kind_of(self->syntax)->names->are_fields &&
		       (argument_name(subject) || !subject->field->argument);
	return fetch->expr->kind != EXPR_SYMBOL && fetch->expr->kind != EXPR_NUMBER;
}

/* The kernel gives a member that is a bitfield the least size that reaches it from its first byte. */
static uint8_t size_of_integer(const struct subject *subject)
{
	const struct tapline_op *op = subject->last_op;
	const struct fetch *fetch = subject->fetch;
	uint8_t size = 1;

	if (!fetch || fetch->type.kind != FETCH_NATURAL ||
	    (fetch->expr->kind != EXPR_ARROW && fetch->expr->kind != EXPR_DOT) ||
	    (op->code != TAPLINE_OP_BITS && op->code != TAPLINE_OP_SIGNED_BITS))
		return subject->field->size;
	while (size < 8 && 8 * size < op->index % 8 + op->size)
		size *= 2;
	return size;
}

static void type_slot(const struct definer *self, const struct subject *subject,
		      struct tapline_slot *slot)
{
	static const uint8_t types[] = {
		[FIELD_UNSIGNED] = TAPLINE_SLOT_UNSIGNED, [FIELD_SIGNED] = TAPLINE_SLOT_SIGNED,
		[FIELD_HEX] = TAPLINE_SLOT_HEX,		  [FIELD_CHAR] = TAPLINE_SLOT_CHAR,
		[FIELD_ENUM] = TAPLINE_SLOT_SIGNED,	  [FIELD_SYMBOL] = TAPLINE_SLOT_SYMBOL,
		[FIELD_STRING] = TAPLINE_SLOT_STRING,	  [FIELD_STACK] = TAPLINE_SLOT_SYMBOL,
		[FIELD_IP4] = TAPLINE_SLOT_HEX,		  [FIELD_IP6] = TAPLINE_SLOT_HEX,
		[FIELD_MAC] = TAPLINE_SLOT_HEX,		  [FIELD_SOCKADDR] = TAPLINE_SLOT_STRING,
		[FIELD_BYTES] = TAPLINE_SLOT_HEX,	  [FIELD_LIST] = TAPLINE_SLOT_STRING,
	};
	const struct field *field = subject->field;

	slot->type = types[field->format];
	if (slot->type == TAPLINE_SLOT_STRING) {
		slot->count = field->count;
	} else if (field->is_array) {
		if (field->format == FIELD_ENUM && !field->is_signed)
			slot->type = TAPLINE_SLOT_UNSIGNED;
		slot->size = field->size;
		slot->count = field->count ?: TAPLINE_SLOT_DYNAMIC;
		slot->bit_offset = field->bit_offset;
		slot->bit_count = field->bit_count;
	} else if (!is_typed(self, subject)) {
		slot->type = TAPLINE_SLOT_HEX;
		slot->size = sizeof(uint64_t);
	} else if (field->format == FIELD_ENUM) {
		slot->size = field->size > sizeof(int32_t) ? sizeof(int64_t) : sizeof(int32_t);
	} else {
		slot->size = size_of_integer(subject);
	}
}

/* A listing has a line for each probe, whatever was typed between its words. */
static void list_text(struct definer *self, struct text_span span)
{
	const char *text = self->syntax->origin.text + span.start;

	for (uint32_t i = 0; i < span.length; i++)
		putc(text[i] == '\n' ? ' ' : text[i], self->line);
}

static void list_value(struct definer *self, const struct subject *subject)
{
	if (argument_name(subject))
		fputs(argument_name(subject), self->line);
	else
		list_text(self, subject->fetch->expr->span);
}

/* The plan's last loads follow the same members as the kernel's own form does. */
static bool list_file_name(struct definer *self, const struct subject *subject)
{
	size_t loads = subject->fetch->type.kind == FETCH_FILE ? 2 : 1;

	for (size_t i = 0; i < loads; i++)
		if (subject->op_count <= loads || (subject->last_op - i)->code != TAPLINE_OP_LOAD)
			return false;
	fputs("+0x0(", self->line);
	for (size_t i = 0; i < loads; i++)
		fprintf(self->line, "+0x%" PRIx64 "(", (uint64_t)(subject->last_op - i)->operand);
	list_value(self, subject);
	fputs(loads == 2 ? "))):string" : ")):string", self->line);
	return true;
}

static void list_field(struct definer *self, const struct subject *subject, const char *name)
{
	const struct fetch *fetch = subject->fetch;
	const char *label = subject->field->label;

	fprintf(self->line, " %s=", name);
	if (subject->is_part && !fetch->name.length) {
		fputs(label, self->line);
	} else if (subject->is_part) {
		list_value(self, subject);
		fputs(label + fetch->name.length, self->line);
	} else if (!is_file_name(subject) || !list_file_name(self, subject)) {
		list_value(self, subject);
		if (fetch->type.span.length)
			fprintf(self->line, ":%.*s",
				SPAN_TEXT(self->syntax->origin.text, fetch->type.span));
	}
}

/* A whole value's label is its name or its expression, with #N if that came before. */
static bool is_part(const struct definer *self, const struct fetch *fetch, const char *label)
{
	struct text_span whole = fetch->name.length ? fetch->name : fetch->expr->span;

	return strncmp(label, self->syntax->origin.text + whole.start, whole.length) != 0 ||
	       (label[whole.length] && label[whole.length] != '#');
}

static int define_field(struct definer *self, size_t index)
{
	const struct tapline_value *value = &tapline_plan_fields(self->probe->plan)[index];
	struct subject subject = { index, &self->probe->fields[index],
				   .op_count = value->op_count };
	struct tapline_slot *slots = self->definition->slots;
	struct text_span *span = &self->definition->spans[index];

	if (subject.field->format == FIELD_STACK || subject.field->option)
		return error_usage(self->report.error, -EINVAL,
				   "an event has only the fields of its probe; "
				   "for the stack, use the stacktrace trigger or perf record -g");
	subject.last_op =
		&tapline_plan_ops(self->probe->plan)[value->first_op + value->op_count - 1];
	*span = self->syntax->target;
	if (subject.field->fetch) {
		subject.fetch = &self->syntax->fetches[subject.field->fetch - 1];
		subject.is_part = is_part(self, subject.fetch, subject.field->label);
		*span = subject.fetch->span;
	}
	if (subject.field->format == FIELD_STRUCT)
		return REFUSE(&self->report, STRUCT_IN_EVENT, *span);
	name_slot(&subject, &slots[index]);
	type_slot(self, &subject, &slots[index]);
	for (size_t i = 0; i < index; i++)
		if (!strcmp(slots[i].name, slots[index].name))
			return REFUSE(&self->report, DUPLICATE_FIELD, *span, slots[i].name);
	if (subject.fetch)
		list_field(self, &subject, slots[index].name);
	return 0;
}

static int define(struct definer *self)
{
	const struct syntax *syntax = self->syntax;
	int err = 0;

	self->definition->head.start = syntax->span.start;
	self->definition->head.length = strcspn(syntax->origin.text + syntax->span.start, " \t\n");
	self->definition->is_whole_event = syntax->kind == PROBE_WHOLE_EVENT;
	kind_print_head(self->probe, self->line);
	for (size_t i = 0; !err && i < self->probe->field_count; i++)
		err = define_field(self, i);
	if (syntax->filter) {
		fputs(" if ", self->line);
		list_text(self, syntax->filter_span);
	}
	return err;
}

/* The readers of an event cannot take a list or a socket address apart, so the hit makes it text. */
static struct tapline_probe *copy_as_added(const struct tapline_probe *probe)
{
	size_t size = tapline_plan_size(probe->plan);
	struct tapline_probe *copy = malloc(sizeof(*copy) + size);
	struct tapline_value *fields;

	if (!copy)
		return NULL;
	*copy = *probe;
	copy->plan = memcpy(copy + 1, probe->plan, size);
	fields = (struct tapline_value *)tapline_plan_fields(copy->plan);
	for (size_t i = 0; i < copy->plan->field_count; i++)
		if (fields[i].flags & TAPLINE_VALUE_WALKS)
			fields[i].kind = TAPLINE_VALUE_STRING;
	return copy;
}

int definition_create(const struct tapline_probe *probe, struct definition *definition,
		      struct tapline_error **error)
{
	struct definer self = { probe,
				{ .origin = &probe->origin, .error = error },
				probe->syntax,
				.definition = definition };
	struct text line;
	int err;

	*definition = (struct definition){ .probe = probe, .as_added = copy_as_added(probe) };
	definition->slots = calloc(probe->field_count + 1, sizeof(*definition->slots));
	definition->spans = calloc(probe->field_count + 1, sizeof(*definition->spans));
	if (definition->as_added && definition->slots && definition->spans)
		self.line = text_open(&line);
	if (!self.line)
		return error_no_memory(error);
	err = define(&self);
	definition->line = text_close(&line);
	if (!err && !definition->line)
		err = error_no_memory(error);
	if (!err && line.size >= TAPLINE_LINE_SIZE)
		err = REFUSE(&self.report, LINE_TOO_LONG, self.syntax->span, TAPLINE_LINE_SIZE - 1);
	return err;
}

void definition_release(struct definition *definition)
{
	free(definition->as_added);
	free(definition->slots);
	free(definition->spans);
	free(definition->line);
}
