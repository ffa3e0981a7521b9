/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compiled probe: the plan for an engine, and all that it takes to print the plan's records. */
#ifndef TAPLINE_COMPILE_PROBE_H
#define TAPLINE_COMPILE_PROBE_H

#include <string.h>
#include <tapline/probe.h>

#include "abi/span.h"
#include "kernel/find/target.h"
#include "lang/syntax.h"
#include "util/meaning.h"

enum field_format {
	FIELD_UNSIGNED,
	FIELD_SIGNED,
	FIELD_HEX, /* x types and pointers */
	FIELD_CHAR,
	FIELD_ENUM,
	FIELD_SYMBOL, /* an address, to be shown by name */
	FIELD_STRING, /* TAPLINE_VALUE_STRING and _SYMBOL; _STRINGS if it is an array */
	FIELD_STACK,
	FIELD_IP4, /* a word with the bytes in network order */
	/* Each of the rest is an array of bytes that is shown as one value. */
	FIELD_IP6,
	FIELD_MAC,
	FIELD_SOCKADDR, /* see TAPLINE_VALUE_SOCKADDR */
	FIELD_BYTES,
	FIELD_LIST, /* see TAPLINE_VALUE_LIST */
	FIELD_STRUCT,
};

struct enumerator {
	char *name;
	int64_t value;
};

/* It owns its strings and points into no BTF, so that a recording can rebuild it. */
struct field {
	char *label; /* NAME=, else the expression as typed, less :TYPE */
	char *type_name; /* for check: the C type, or the :TYPE */
	char *location; /* for check: such as "rdx" or "+16(rdi)" */
	enum field_format format;
	uint8_t size; /* of an integer or an element, in bytes */
	bool is_signed;
	bool is_errno; /* a value from -4095 to -1 is an error number: a signed or pointer $retval */
	bool is_duration; /* the first field that is all of an exit's $duration */
	bool is_implied; /* such a $duration that an option added, and not the probe */
	bool is_user; /* a FIELD_STACK that is the program's */
	bool is_array; /* integers come as TAPLINE_VALUE_BYTES, whose ref gives their number */
	uint16_t count; /* of an array; 0 if it is dynamic */
	uint8_t bit_offset; /* of an array of bitfields; the plan extracts a single one itself */
	uint8_t bit_count; /* 0 for whole elements */
	uint16_t option; /* which of the tree's additions made it, from 1; else 0 */
	uint16_t fetch; /* which fetch of the probe or of that addition's list, from 1; or 0 */
	char *argument; /* for $argN: that argument's name, if it is known */
	struct enumerator *enumerators; /* sorted by value */
	size_t enumerator_count;
	struct meaning *meaning; /* of a number that is shown with its name; or NULL */
	/* The members of a FIELD_STRUCT are fields too, and layout.h says what they have. */
	struct field *members;
	size_t member_count;
	uint16_t offset; /* of a member, in bytes */
	uint16_t extent; /* the bytes of a struct, of a member, or of each element of a member */
};

/* Or an array of them. Only such a field can have a meaning. */
static inline bool field_is_number(const struct field *field)
{
	return field->format == FIELD_UNSIGNED || field->format == FIELD_SIGNED ||
	       field->format == FIELD_HEX;
}

struct tapline_probe {
	char *name; /* GROUP/EVENT */
	const char *event; /* within name */
	char *title; /* GROUP/ and what probe_title() gives; NULL where that is the name */
	char *text; /* the line, without its comment or spare blanks */
	struct origin origin; /* the line and where it came from; owned */
	struct text_span target_span; /* what to blame if the engine refuses to hook it */
	char *symbol; /* what it hooks, as the kernel names it */
	char *module; /* NULL in the kernel proper */
	bool from_glob; /* so one that cannot be hooked is skipped with a notice, not an error */
	bool is_listed_as_typed; /* by the registry, even if its target is a glob */
	bool wants_kretprobe; /* an exit that is to leave the function's trampoline to others */
	bool waits_for_any_module; /* its target is in whichever module first has that name */
	bool ends_with_module; /* it is not armed again when its module is reloaded */
	bool shows_lines; /* with its addresses */
	enum arch arch;
	struct tapline_plan *plan; /* tapline_plan_size() bytes */
	struct field *fields; /* one for each field of the plan; the stacks, if any, are last */
	size_t field_count;
	/* Each counts from 1, and is 0 for none. In a recording, the duration may follow the fields. */
	size_t duration_at;
	size_t place_in_tree_at; /* of two fields: its TAPLINE_START_STAMP, and its context */
	size_t caller_at; /* in a tree: the return address, which follows those two */
	uint32_t ring_flags;
	/* Of either side of a span, or NULL. The start has no fields, and the end the joined ones. */
	struct tapline_span_config *span;
	bool is_span; /* its events are joined from two hits */
	bool is_evidence; /* tapline has added it, to make sense of another probe's events */
	struct user_stacks *user_stacks; /* the target's, if the last field is yet to be resolved */
	char **warnings;
	const char **warning_kinds; /* for each, the address of its format */
	size_t warning_count;
	/* The first probe of a line has these two for all of that line's. */
	char **brief_warnings;
	size_t brief_warning_count;
	char **omissions; /* a line for each match of a glob that was left out */
	size_t omission_count;

	/* What it was compiled from. A probe that was read from a recording has none of these. */
	struct syntax *syntax;
	struct tapline_target *target;
	struct site site; /* it points into the target */
};

/* What a stack is called, whatever other field has that label. */
static inline const char *stack_key(bool is_user)
{
	return is_user ? "ustack" : "stack";
}

/* The index of its first stack, or else its count of fields. */
static inline size_t probe_first_stack(const struct tapline_probe *probe)
{
	size_t index = probe->field_count;

	while (index && probe->fields[index - 1].format == FIELD_STACK)
		index--;
	return index;
}

/* The index of the first field with that @label, or else the number of fields. */
static inline size_t probe_find_field(const struct tapline_probe *probe, const char *label)
{
	size_t index = 0;

	while (index < probe->field_count && strcmp(probe->fields[index].label, label) != 0)
		index++;
	return index;
}

static inline bool probe_has_field(const struct tapline_probe *probe, const char *label)
{
	return probe_find_field(probe, label) < probe->field_count;
}

/* Recordings store these names, so they must not change. */
extern const char *const source_names[TAPLINE_SOURCE_COUNT];

void field_release(struct field *field);
void probe_destroy(struct tapline_probe *probe);

/* What text calls its events: EVENT, unless that would garble the name of its function. */
static inline const char *probe_title(const struct tapline_probe *probe)
{
	return probe->title ? probe->title + (probe->event - probe->name) : probe->event;
}

/* As it was typed. */
static inline const char *probe_line(const struct tapline_probe *probe)
{
	return probe->is_span ? probe->text : probe->origin.text;
}

/* Takes @text over, and leaves out one that the probe has already. 0 or -ENOMEM. */
int probe_add_warning(struct tapline_probe *probe, const char *kind, char *text);
/* For a probe that only repeats the target of another. */
void probe_drop_warnings(struct tapline_probe *probe);
/* For a probe that takes the place of @model, which may speak for a whole glob. 0 or -ENOMEM. */
int probe_inherit_warnings(struct tapline_probe *probe, const struct tapline_probe *model);
bool probe_has_warning(const struct tapline_probe *probe, const char *warning);

/* Sets its title, from its name, symbol, module and line. */
int probe_make_title(struct tapline_probe *probe);

/* Where a value is read from, such as "rdx" or "+16(rdi)". The caller frees it. */
char *describe_location(const struct tapline_probe *probe, const struct tapline_value *value);

#endif
