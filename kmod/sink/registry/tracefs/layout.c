// SPDX-License-Identifier: GPL-2.0
/* Where an event's fields lie in its entries, and its format file, as the kernel would have them. */
#include "retry.h"
#include "sink/registry/tracefs/tracefs.h"

/* Leaves room for strings in the smallest page of a buffer. */
#define FIXED_SIZE_MAX 3072

#define FIELD_IP "__probe_ip"
#define FIELD_FUNCTION "__probe_func"
#define FIELD_RETURN "__probe_ret_ip"

/* The fields that say where a hit was, each an unsigned long. */
struct location {
	const char *format;
	const char *fields[2];
	unsigned int count;
};

static const struct location *location_of(enum tapline_source source)
{
	static const struct location nowhere = { "" };
	static const struct location address = { "(%lx)", { FIELD_IP }, 1 };
	static const struct location call = { "(%lx <- %lx)", { FIELD_FUNCTION, FIELD_RETURN }, 2 };

	if (source == TAPLINE_SOURCE_EVENT)
		return &nowhere;
	return source == TAPLINE_SOURCE_EXIT || source == TAPLINE_SOURCE_URETPROBE ? &call :
										     &address;
}

static const char *column_format(const struct column *column)
{
	bool is_long = column->slot.size == sizeof(u64);

	switch ((enum tapline_slot_type)column->slot.type) {
	case TAPLINE_SLOT_UNSIGNED:
		return is_long ? "%Lu" : "%u";
	case TAPLINE_SLOT_SIGNED:
		return is_long ? "%Ld" : "%d";
	case TAPLINE_SLOT_HEX:
		return is_long ? "0x%Lx" : "0x%x";
	case TAPLINE_SLOT_CHAR:
		return "'%c'";
	case TAPLINE_SLOT_SYMBOL:
		return "%pS";
	case TAPLINE_SLOT_STRING:
		return "\\\"%s\\\"";
	}
	return "";
}

static unsigned int column_size(const struct column *column)
{
	const struct tapline_slot *slot = &column->slot;

	if (slot->count == TAPLINE_SLOT_DYNAMIC)
		return sizeof(u32);
	return (slot->type == TAPLINE_SLOT_STRING ? sizeof(u32) : slot->size) * (slot->count ?: 1);
}

static void name_type(struct column *column)
{
	const struct tapline_slot *slot = &column->slot;
	char sign = slot->type == TAPLINE_SLOT_SIGNED ? 's' : 'u';
	char *type = column->type;
	size_t room = sizeof(column->type), length;

	if (slot->count == TAPLINE_SLOT_DYNAMIC) {
		snprintf(type, room, "__data_loc %c%u[]", sign, 8 * slot->size);
		return;
	}
	if (slot->type == TAPLINE_SLOT_STRING)
		length = scnprintf(type, room, "__data_loc char[]");
	else
		length = scnprintf(type, room, "%c%u", sign, 8 * slot->size);
	if (slot->count)
		snprintf(type + length, room - length, "[%u]", slot->count);
}

/* With no buffer, it only counts. */
struct text {
	char *buffer;
	size_t room;
	size_t length;
};

static __printf(2, 3) void add(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text->length += vsnprintf(text->buffer ? text->buffer + text->length : NULL,
				  text->buffer ? text->room - text->length : 0, format, arguments);
	va_end(arguments);
}

static void add_conversions(struct text *text, const struct column *column)
{
	const struct tapline_slot *slot = &column->slot;

	add(text, " %s=", slot->name);
	if (slot->count == TAPLINE_SLOT_DYNAMIC) {
		add(text, "{%%s}");
		return;
	}
	if (!slot->count)
		add(text, "%s", column_format(column));
	for (unsigned int i = 0; i < slot->count; i++)
		add(text, "%c%s%s", i ? ',' : '{', column_format(column),
		    i + 1 < slot->count ? "" : "}");
}

static void add_arguments(struct text *text, const struct column *column)
{
	const struct tapline_slot *slot = &column->slot;
	const char *open = slot->type == TAPLINE_SLOT_STRING ? "__get_str(" : "REC->";
	const char *close = slot->type == TAPLINE_SLOT_STRING ? ")" : "";

	if (slot->count == TAPLINE_SLOT_DYNAMIC) {
		add(text, ", __print_hex(__get_dynamic_array(%s), __get_dynamic_array_len(%s))",
		    slot->name, slot->name);
		return;
	}
	if (!slot->count)
		add(text, ", %s%s%s", open, slot->name, close);
	for (unsigned int i = 0; i < slot->count; i++)
		add(text, ", %s%s[%u]%s", open, slot->name, i, close);
}

static void write_print_fmt(struct text *text, const struct layout *layout)
{
	const struct location *location = location_of(layout->source);

	add(text, "\"%s", location->format);
	for (unsigned int i = 0; i < layout->count; i++)
		add_conversions(text, &layout->columns[i]);
	add(text, "\"");
	for (unsigned int i = 0; i < location->count; i++)
		add(text, ", REC->%s", location->fields[i]);
	for (unsigned int i = 0; i < layout->count; i++)
		add_arguments(text, &layout->columns[i]);
}

static bool is_reserved(const char *name)
{
	static const char *const names[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"common_tgid", FIELD_IP,       FIELD_FUNCTION,	       FIELD_RETURN,
	};

	return match_string(names, ARRAY_SIZE(names), name) >= 0;
}

static bool has_only_words(const struct layout *layout)
{
	size_t end = round_up(layout->fixed_size, sizeof(u32)) + sizeof(u32);

	for (unsigned int i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];

		if (!column->slot.size || column->slot.count || column->offset + sizeof(u64) > end)
			return false;
	}
	return layout->source != TAPLINE_SOURCE_EVENT && !layout->has_strings;
}

static int place_columns(struct layout *layout, const struct registry_event *event,
			 struct tapline_objection *objection)
{
	layout->count = event->slot_count;
	layout->fixed_size = sizeof(struct trace_entry) +
			     location_of(event->source)->count * sizeof(long);
	for (unsigned int i = 0; i < layout->count; i++) {
		struct column *column = &layout->columns[i];

		column->slot = event->slots[i];
		column->offset = layout->fixed_size;
		name_type(column);
		layout->fixed_size += column_size(column);
		layout->has_strings |= column_is_dynamic(column);
		objection->field = i + 1;
		if (is_reserved(column->slot.name))
			snprintf(objection->reason, sizeof(objection->reason),
				 "tracefs keeps the field name %s for itself", column->slot.name);
		else if (layout->fixed_size - layout->columns[0].offset > FIXED_SIZE_MAX)
			snprintf(objection->reason, sizeof(objection->reason),
				 "in tracefs, its fields may take only %d bytes", FIXED_SIZE_MAX);
		if (objection->reason[0])
			return -EDOM;
	}
	objection->field = 0;
	layout->has_only_words = has_only_words(layout);
	return 0;
}

/* Moves it to an allocation that has room for the format after the columns. */
static struct layout *append_print_fmt(const struct layout *draft)
{
	size_t size = struct_size(draft, columns, draft->count);
	struct text text = {};
	struct layout *layout;

	write_print_fmt(&text, draft);
	layout = kvmalloc(size + text.length + 1, GFP_KERNEL);
	if (!layout)
		return ERR_PTR(-ENOMEM);
	memcpy(layout, draft, size);
	layout->print_fmt = (char *)layout + size;
	text = (struct text){ .buffer = layout->print_fmt, .room = text.length + 1 };
	write_print_fmt(&text, layout);
	return layout;
}

struct layout *layout_create(const struct registry_event *event,
			     struct tapline_objection *objection)
{
	struct layout *layout,
		*draft = kvzalloc(struct_size(draft, columns, event->slot_count), GFP_KERNEL);
	int error;

	if (!draft)
		return ERR_PTR(-ENOMEM);
	strscpy(draft->name, event->name, sizeof(draft->name));
	draft->source = event->source;
	draft->epoch = atomic_inc_return(&tracefs_epoch);
	error = place_columns(draft, event, objection);
	layout = error ? ERR_PTR(error) : append_print_fmt(draft);
	kvfree(draft);
	return layout;
}

/* The kernel would keep an event that lacks some of its fields. */
static int define_field(struct trace_event_call *call, const char *type, const char *name,
			int offset, int size, bool is_signed)
{
	return retry_on_enomem(
		trace_define_field(call, type, name, offset, size, is_signed, FILTER_OTHER));
}

int layout_define_fields(const struct layout *layout, struct trace_event_call *call)
{
	const struct location *location = location_of(layout->source);
	int error = 0;

	for (unsigned int i = 0; !error && i < location->count; i++)
		error = define_field(call, "unsigned long", location->fields[i],
				     sizeof(struct trace_entry) + i * sizeof(long), sizeof(long),
				     false);
	for (unsigned int i = 0; !error && i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		u8 type = column->slot.type;

		error = define_field(call, column->type, column->slot.name, column->offset,
				     column_size(column),
				     type == TAPLINE_SLOT_SIGNED || type == TAPLINE_SLOT_STRING);
	}
	return error;
}
