/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The items of a stream, wherever it comes from, and how to get at a checked record's values. */
#ifndef TAPLINE_SESSION_EVENT_H
#define TAPLINE_SESSION_EVENT_H

#include <string.h>
#include <tapline/event.h>

#include "abi/record.h"
#include "abi/status.h"
#include "compile/probe.h"

#define COMM_SIZE 16
#define NO_CPU (-1)

struct task {
	uint32_t pid;
	uint32_t tid;
	uint32_t comm_length;
	char comm[COMM_SIZE + 1];
};

struct tapline_event {
	uint64_t time;
	unsigned int cpu;
	const struct task *task;
	const struct tapline_probe *probe; /* only its name, event and fields are used */
	const struct tapline_record *record; /* its id is small, and the same for one probe */
	unsigned int level; /* of its ring */
};

struct tapline_gap {
	uint64_t time;
	uint64_t count;
	int cpu;
	enum tapline_loss cause;
	unsigned int level; /* with a CPU: the gap lasts until the next event of that ring */
};

struct tapline_notice {
	uint64_t time;
	const char *message;
	const char *module; /* NULL if it is about no module */
	const char *state; /* of the module's probes, or "start" or "end" of the snapshot */
	uint32_t probe_count;
	uint32_t snapshot; /* from 1; 0 if it is about none */
};

/* A string, an array or a stack within a record. */
struct blob {
	const char *bytes;
	size_t size;
	bool cut;
	bool fault;
};

static inline bool field_is_ref(const struct field *field)
{
	return field->is_array || field->format == FIELD_STRING || field->format == FIELD_STACK;
}

static inline bool field_has_addresses(const struct field *field)
{
	return field->format == FIELD_SYMBOL || field->format == FIELD_STACK;
}

/* Whether it has addresses, or is a number that is named by a symbol. */
static inline bool field_needs_symbols(const struct field *field)
{
	return field_has_addresses(field) || meaning_needs_symbols(field->meaning);
}

static inline bool field_is_string_array(const struct field *field)
{
	return field->is_array && field->format == FIELD_STRING;
}

/* Whether it is an array of bytes that is shown as one value, such as an address or a struct. */
static inline bool field_is_compound(const struct field *field)
{
	return field->format >= FIELD_IP6 && field->format <= FIELD_STRUCT;
}

/* Takes the first element off a FIELD_LIST. The last may have been cut anywhere. */
static inline bool list_take(struct blob *list, struct blob *element)
{
	size_t taken;

	if (!list->size)
		return false;
	*element = (struct blob){ .bytes = list->bytes + 1,
				  .size = strnlen(list->bytes + 1, list->size - 1),
				  .fault = list->bytes[0] != TAPLINE_ELEMENT_TEXT };
	element->cut = element->size + 1 == list->size;
	taken = element->size + 1 + !element->cut;
	list->bytes += taken;
	list->size -= taken;
	return true;
}

static inline struct tapline_ref ref_at(const void *address)
{
	struct tapline_ref ref;

	memcpy(&ref, address, sizeof(ref));
	return ref;
}

static inline struct blob record_follow(const struct tapline_record *record, struct tapline_ref ref)
{
	const char *bytes = (const char *)record + (ref.size ? ref.offset : 0);

	if (ref.flags & TAPLINE_REF_FAULT)
		return (struct blob){ .fault = true };
	return (struct blob){
		.bytes = bytes,
		.size = ref.flags & TAPLINE_REF_PADDED ? strnlen(bytes, ref.size) : ref.size,
		.cut = ref.flags & TAPLINE_REF_CUT,
	};
}

static inline struct blob record_blob(const struct tapline_record *record, size_t index)
{
	if (tapline_record_has_fault(record, index))
		return (struct blob){ .fault = true };
	return record_follow(record, ref_at(&record->field[index]));
}

/* Keeps the low @bits (1 to 64) of @word, and extends them. */
static inline uint64_t extend_bits(uint64_t word, unsigned int bits, bool is_signed)
{
	unsigned int spare = (64 - bits) % 64;

	word <<= spare;
	return is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
}

static inline bool field_is_signed(const struct field *field)
{
	return field->format == FIELD_SIGNED || (field->format == FIELD_ENUM && field->is_signed);
}

/* The upper bytes of a narrow field's word are garbage. */
static inline uint64_t field_narrow(const struct field *field, uint64_t word)
{
	return extend_bits(word, 8U * field->size, field_is_signed(field));
}

/* False unless it is an exit's, a wait's or a span's, and has that. */
static inline bool event_duration(const struct tapline_event *event, uint64_t *duration)
{
	size_t at = event->probe->duration_at;

	if (!at || tapline_record_has_fault(event->record, at - 1))
		return false;
	*duration = event->record->field[at - 1];
	return true;
}

/* Whether showing its events takes a namer. */
static inline bool probe_has_addresses(const struct tapline_probe *probe)
{
	for (size_t i = 0; i < probe->field_count; i++)
		if (field_needs_symbols(&probe->fields[i]))
			return true;
	return false;
}

static inline bool probe_has_cgroups(const struct tapline_probe *probe)
{
	for (size_t i = 0; i < probe->field_count; i++)
		if (meaning_is(probe->fields[i].meaning, MEANING_CGROUP))
			return true;
	return false;
}

#endif
