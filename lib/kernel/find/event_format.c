// SPDX-License-Identifier: LGPL-2.1-or-later
/* From the text of an event's format file to its fields. */
#include <event-parse.h>

#include "kernel/find/scope.h"
#include "kernel/find/tracefs.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A field's C type, as far as its text can be followed. */
struct declared_type {
	uint32_t kinds; /* of @name in BTF; 0 for one of C's own */
	char name[128];
	uint32_t builtin_size;
	unsigned int stars;
	bool is_plain_char;
	bool is_unsigned;
};

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

static void take_word(struct declared_type *declared, const char *text, size_t length)
{
	if (is_word(text, length, "const") || is_word(text, length, "volatile") ||
	    is_word(text, length, "__data_loc") || is_word(text, length, "__rel_loc"))
		return;
	declared->is_unsigned |= is_word(text, length, "unsigned");
	if (is_word(text, length, "struct")) {
		declared->kinds = KIND_BIT(BTF_KIND_STRUCT);
	} else if (is_word(text, length, "union")) {
		declared->kinds = KIND_BIT(BTF_KIND_UNION);
	} else if (is_word(text, length, "enum")) {
		declared->kinds = KIND_BIT(BTF_KIND_ENUM) | KIND_BIT(BTF_KIND_ENUM64);
	} else if (is_word(text, length, "char")) {
		declared->is_plain_char = !declared->builtin_size;
		declared->builtin_size = 1;
	} else if (is_word(text, length, "short")) {
		declared->builtin_size = 2;
	} else if (is_word(text, length, "long")) {
		declared->builtin_size = 8;
	} else if (is_word(text, length, "int") || is_word(text, length, "unsigned") ||
		   is_word(text, length, "signed")) {
		declared->builtin_size = declared->builtin_size ? declared->builtin_size : 4;
	} else if (!declared->name[0] && !declared->builtin_size) {
		snprintf(declared->name, sizeof(declared->name), "%.*s", (int)length, text);
		declared->kinds = declared->kinds ? declared->kinds : KIND_BIT(BTF_KIND_TYPEDEF);
	}
}

static struct declared_type parse_declared_type(const char *text)
{
	struct declared_type declared = {};

	while (*text && *text != '[') {
		size_t length = strcspn(text, " *[");

		declared.stars += *text == '*';
		if (length)
			take_word(&declared, text, length);
		text += length ? length : 1;
	}
	return declared;
}

static struct type named_type(struct tapline_target *target, const struct event *event,
			      const struct declared_type *declared)
{
	if (!declared->name[0])
		return (struct type){};
	return scope_find_type(target, event->place.module, declared->name, declared->kinds);
}

struct type target_event_field_type(struct tapline_target *target, const struct event *event,
				    const struct event_field *field)
{
	struct declared_type declared = parse_declared_type(field->type_name);
	struct type type = named_type(target, event, &declared);

	if (!field->is_pointer || declared.stars > 1)
		return (struct type){};
	return declared.stars ? type : type_inner(type);
}

static enum event_field_kind kind_of(const struct tep_format_field *source)
{
	if (after_prefix(source->type, "__rel_loc"))
		return EVENT_FIELD_REL_LOC;
	if (after_prefix(source->type, "__data_loc"))
		return EVENT_FIELD_DATA_LOC;
	return source->flags & TEP_FIELD_IS_ARRAY ? EVENT_FIELD_ARRAY : EVENT_FIELD_SCALAR;
}

/* The format gives the size of a whole field, so that of an element comes from its type. */
static uint64_t element_size(const struct tep_format_field *source, enum event_field_kind kind,
			     const struct declared_type *declared, struct type type)
{
	if (kind == EVENT_FIELD_SCALAR)
		return source->size;
	if (declared->stars || !strcmp(declared->name, "cpumask_t"))
		return POINTER_SIZE;
	if (declared->builtin_size)
		return declared->builtin_size;
	return type.id ? type_size(type) : source->elementsize;
}

/* A system call's event holds whole registers, in which an int of -100 is 0xffffff9c. */
static void narrow_to_declared_type(const struct declared_type *declared, struct type type,
				    struct event_field *field)
{
	uint64_t size = type.id ? type_size(type) : declared->builtin_size;

	if (field->kind != EVENT_FIELD_SCALAR || !size || size > field->size || (size & (size - 1)))
		return;
	field->size = field->element_size = size;
	field->is_signed = type.id ? type_is_signed(type) : !declared->is_unsigned;
}

static void describe_field(struct tapline_target *target, const struct event *event,
			   const struct tep_format_field *source, struct event_field *field)
{
	struct declared_type declared = parse_declared_type(source->type);
	struct type type = declared.stars ? (struct type){} : named_type(target, event, &declared);
	uint64_t element;

	field->name = arena_copy(&target->arena, source->name);
	field->type_name = arena_copy(&target->arena, source->type);
	field->kind = kind_of(source);
	field->offset = source->offset;
	field->size = source->size;
	element = element_size(source, field->kind, &declared, type);
	if (!element || element > POINTER_SIZE || (element & (element - 1)) ||
	    (field->kind == EVENT_FIELD_ARRAY && field->size % element)) {
		field->kind = field->kind == EVENT_FIELD_SCALAR ? EVENT_FIELD_ARRAY : field->kind;
		field->element_size = 1;
		return;
	}
	field->element_size = element;
	field->is_signed = source->flags & TEP_FIELD_IS_SIGNED;
	field->is_pointer = element == POINTER_SIZE &&
			    (declared.stars || type_kind(type) == TYPE_POINTER);
	field->is_text = field->kind != EVENT_FIELD_SCALAR && declared.is_plain_char &&
			 !declared.stars;
	if (!strcmp(event->system, SYSTEM_CALL_EVENTS) && !field->is_pointer)
		narrow_to_declared_type(&declared, type, field);
	if (type_kind(type) == TYPE_ENUM && type_size(type) == field->element_size)
		field->type = type;
}

static int describe_fields(struct tapline_target *target, const struct tep_format *format,
			   struct event *event)
{
	const struct tep_format_field *lists[] = { format->common_fields, format->fields };
	size_t room = (size_t)format->nr_common + format->nr_fields;
	struct event_field *fields = arena_allocate(&target->arena, room, sizeof(*fields));

	event->fields = fields;
	event->field_count = 0;
	for (size_t i = 0; fields && i < ARRAY_SIZE(lists); i++) {
		for (const struct tep_format_field *source = lists[i];
		     source && event->field_count < room; source = source->next) {
			fields[event->field_count].is_common = !i;
			describe_field(target, event, source, &fields[event->field_count++]);
		}
	}
	return target->arena.is_exhausted ? -ENOMEM : 0;
}

/* The number, whole registers, then copies of user memory. A later kernel may add other fields. */
static bool is_system_call(const struct event *event, const struct tep_format *format)
{
	const struct tep_format_field *field = format->fields;

	if (strcmp(event->system, SYSTEM_CALL_EVENTS) != 0 || !field ||
	    strcmp(field->name, "__syscall_nr") != 0)
		return false;
	while ((field = field->next))
		if (field->size != POINTER_SIZE && kind_of(field) != EVENT_FIELD_DATA_LOC)
			return false;
	return true;
}

static void free_parser(struct tep_handle **parser)
{
	tep_free(*parser);
}

int parse_event_format(struct tapline_target *target, const char *format, struct event *event)
{
	AUTO(free_parser) struct tep_handle *parser = tep_alloc();
	const char *print = strstr(format, "\nprint fmt:");
	AUTO_FREE char *text = NULL;
	struct tep_event *parsed;

	/* The "print fmt" is not needed, is slow to parse, and often defeats libtraceevent. */
	text = text_format("%.*s\nprint fmt: \"\"\n",
			   (int)(print ? (size_t)(print - format) : strlen(format)), format);
	if (!parser || !text)
		return -ENOMEM;
	tep_set_long_size(parser, POINTER_SIZE);
	if (tep_parse_format(parser, &parsed, text, strlen(text), event->system))
		return -EBADMSG;
	event->id = parsed->id;
	event->is_system_call = is_system_call(event, &parsed->format);
	if (event->is_system_call)
		event->place.symbol = event->name;
	return describe_fields(target, &parsed->format, event);
}
