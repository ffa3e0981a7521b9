// SPDX-License-Identifier: LGPL-2.1-or-later
/* From SYSTEM:EVENT to events. */
#include "kernel/find/events.h"

#include <event-parse.h>
#include <fnmatch.h>
#include <limits.h>
#include <tracefs.h>

#include "kernel/find/diagnose.h"
#include "kernel/find/functions.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/suggest.h"
#include "util/text.h"

/* A directory among the systems, with a format for each kind of entry but no events. */
#define FTRACE_ENTRIES "ftrace"

static void free_names(char ***names)
{
	tracefs_list_free(*names);
}

static int check_tracefs(struct tapline_target *target, struct tapline_error **error)
{
	char path[PATH_MAX];
	int code;

	if (!target->is_live)
		return error_usage(
			error, -EOPNOTSUPP,
			"an event's fields are described by the running kernel, not by a BTF file; check it without --btf");
	if (!tracefs_tracing_dir())
		return error_system(
			error, -ENOENT,
			"events need tracefs; as root, run: mount -t tracefs tracefs /sys/kernel/tracing");
	snprintf(path, sizeof(path), "%s/events", tracefs_tracing_dir());
	if (!access(path, R_OK))
		return 0;
	code = -errno;
	if (checkup_explain(error, code, "read tracefs", CHECKS(diagnose_lockdown)))
		return code;
	return error_system(error, code, "cannot read %s: %s%s", path, strerror(-code),
			    geteuid() ? "; run as root" : "");
}

static bool is_file_name(const char *name)
{
	return name[0] && name[0] != '.' && !strchr(name, '/');
}

static int add_event(struct tapline_target *target, const char *system, const char *name,
		     struct events *events)
{
	struct event *event = APPEND(events->items, events->count);

	if (!event)
		return -ENOMEM;
	event->system = arena_copy(&target->arena, system);
	event->name = arena_copy(&target->arena, name);
	return 0;
}

static int add_from_system(struct tapline_target *target, const char *system, const char *name,
			   struct events *events)
{
	AUTO(free_names) char **names = NULL;
	int result = 0;

	if (!is_file_name(system) || !strcmp(system, FTRACE_ENTRIES))
		return 0;
	if (!lookup_is_glob(name))
		return is_file_name(name) &&
				       tracefs_event_file_exists(NULL, system, name, "enable") ?
			       add_event(target, system, name, events) :
			       0;
	names = tracefs_system_events(NULL, system);
	for (size_t i = 0; !result && names && names[i]; i++)
		if (!fnmatch(name, names[i], 0))
			result = add_event(target, system, names[i], events);
	return result;
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	int order = strcmp(a->system, b->system);

	return order ? order : strcmp(a->name, b->name);
}

int find_event_names(struct tapline_target *target, const char *system, const char *name,
		     struct events *events, struct tapline_error **error)
{
	AUTO(free_names) char **systems = NULL;
	int result = check_tracefs(target, error);

	*events = (struct events){ .from_glob = lookup_is_glob(name) ||
						(system && lookup_is_glob(system)) };
	if (result)
		return result;
	if (system && !lookup_is_glob(system))
		result = add_from_system(target, system, name, events);
	else
		systems = tracefs_event_systems(NULL);
	for (size_t i = 0; !result && systems && systems[i]; i++)
		if (!system || !fnmatch(system, systems[i], 0))
			result = add_from_system(target, systems[i], name, events);
	if (events->count)
		qsort(events->items, events->count, sizeof(*events->items), compare_events);
	return result ? error_no_memory(error) : 0;
}

/* Two modules may each have a tracepoint of one name, but they then differ in TRACE_SYSTEM. */
static struct object *pick_owner(const struct search *search, const char *system)
{
	char marker[NAME_MAX];

	snprintf(marker, sizeof(marker), "str__%s__trace_system_name", system);
	for (size_t i = 0; i < search->count; i++)
		if (search->count == 1 || symbol_find(search->candidates[i].table, marker, 0) ||
		    module_names_equal(search->candidates[i].object->name, system))
			return search->candidates[i].object;
	return NULL;
}

static int gather_exactly(struct search *search, struct candidate from)
{
	char name[NAME_MAX + sizeof(TRACEPOINT_PREFIX)];
	const struct symbol *symbol;

	snprintf(name, sizeof(name), TRACEPOINT_PREFIX "%s", search->name);
	symbol = symbol_find(from.table, name, 0);
	return symbol ? search_add(search, from, symbol) : 0;
}

/* The kernel's own probes, synthetic and user events may be named like a tracepoint. */
static bool is_dynamic(const struct event *event, const char *format)
{
	return strstr(format, " __probe_ip;") || strstr(format, " __probe_func;") ||
	       event->is_synthetic || !strcmp(event->system, "user_events") ||
	       !strcmp(event->system, "eprobes");
}

static int find_owner(struct tapline_target *target, struct event *event, const char *format,
		      struct tapline_error **error)
{
	const struct lookup lookup = { .name = event->name };
	AUTO(search_release) struct search search = {};
	struct object *owner = &target->kernel;

	event->is_synthetic = !strcmp(event->system, "synthetic");
	event->place = (struct place){ .module = "",
				       .symbol = event->is_synthetic ? event->name : "" };
	if (!strcmp(event->system, SYSTEM_CALL_EVENTS) || is_dynamic(event, format))
		return 0;
	if (!kernel_has_tracepoint(target, event->name)) {
		int result = search_init(&search, target, &lookup, error);

		if (!result)
			result = search_present(&search, gather_exactly, error);
		if (result)
			return result;
		owner = pick_owner(&search, event->system);
	}
	if (owner)
		event->place = object_place(target, owner, event->name);
	return 0;
}

int read_event(struct tapline_target *target, struct event *event, struct tapline_error **error)
{
	AUTO_FREE char *format = tracefs_event_file_read(NULL, event->system, event->name, "format",
							 NULL);
	int result = format ? find_owner(target, event, format, error) : 0;

	if (result)
		return result;
	result = format ? parse_event_format(target, format, event) : -ENOENT;
	if (result)
		return error_system(error, result,
				    "cannot read the format of %s:%s from tracefs: %s",
				    event->system, event->name, strerror(-result));
	return 0;
}

static const char *suggest_among(struct suggestion *near, const char *typed, char **names)
{
	suggest_init(near, typed);
	for (size_t i = 0; names && names[i]; i++)
		suggest_offer(near, names[i]);
	tracefs_list_free(names);
	return suggest_phrase(near);
}

/* A module's name is often taken for its system's, and a tracepoint for an event. */
static void add_hint(struct tapline_target *target, const char *system, const char *name,
		     struct tapline_error **error)
{
	struct object *module = NULL;
	struct events elsewhere;

	if (!find_event_names(target, NULL, name, &elsewhere, NULL) && elsewhere.count &&
	    !elsewhere.from_glob)
		error_add_line(error, "There is %s:%s.", elsewhere.items[0].system, name);
	else if (kernel_has_tracepoint(target, name))
		error_add_line(error, "A bare tracepoint has that name: write 't %s'.", name);
	else if (system && !target_refresh(target, NULL) && !target_loaded_module(target, system) &&
		 !target_module_file(target, system, &module, NULL))
		error_add_line(
			error,
			"Module %s is not loaded, and its events exist only while it is. Load it, or use 't %s:%s' with --wait.",
			system, system, name);
	free(elsewhere.items);
}

static int fail_no_event(struct tapline_target *target, const char *system, const char *name,
			 struct tapline_error **error)
{
	bool is_named = system && !lookup_is_glob(system) && is_file_name(system);
	char **names = is_named ? tracefs_system_events(NULL, system) : NULL;
	struct suggestion near;

	if (is_named && !names) {
		struct object *module = target_refresh(target, NULL) ?
						NULL :
						target_loaded_module(target, system);
		int result = module ? check_taint(target, module, error) : 0;

		if (result)
			return result;
		error_usage(error, -ENOENT, "there is no event system \"%s\"%s", system,
			    suggest_among(&near, system, tracefs_event_systems(NULL)));
	} else if (is_named && !lookup_is_glob(name)) {
		error_usage(error, -ENOENT, "system %s has no event \"%s\"%s", system, name,
			    suggest_among(&near, name, names));
	} else {
		tracefs_list_free(names);
		error_usage(error, -ENOENT, "no event matches \"%s:%s\"", system ? system : "*",
			    name);
	}
	add_hint(target, system, name, error);
	return -ENOENT;
}

static int fail_ftrace_entry(const char *name, struct tapline_error **error)
{
	error_usage(
		error, -ENOENT,
		"ftrace:%s cannot be probed: that system only describes the entries that ftrace writes to its own buffer",
		name);
	error_add_line(error, "Probe the function that writes them, as in 'f tracing_mark_write'.");
	return -ENOENT;
}

int target_find_events(struct tapline_target *target, const char *system, const char *name,
		       struct events *events, struct tapline_error **error)
{
	int result = find_event_names(target, system, name, events, error);

	if (!result && system && !strcmp(system, FTRACE_ENTRIES))
		result = fail_ftrace_entry(name, error);
	if (!result && !events->count)
		result = fail_no_event(target, system, name, error);
	for (size_t i = 0; !result && i < events->count; i++)
		result = read_event(target, &events->items[i], error);
	if (result) {
		free(events->items);
		*events = (struct events){};
	}
	return result;
}

int target_find_event_sites(struct tapline_target *target, const struct lookup *lookup,
			    struct sites *sites, struct tapline_error **error)
{
	struct events events;
	int result = target_find_events(target, lookup->module, lookup->name, &events, error);

	*sites = (struct sites){};
	if (result)
		return result;
	if (arena_adopt(&target->arena, events.items))
		sites->items = reallocarray(NULL, events.count, sizeof(*sites->items));
	if (!sites->items)
		return error_no_memory(error);
	for (sites->from_glob = events.from_glob; sites->count < events.count; sites->count++)
		sites->items[sites->count] = site_of_event(&events.items[sites->count]);
	return 0;
}

/* ---- From the text of an event's format file to its fields ---- */

/* A field's C type, as far as its text can be followed. */
struct declared_type {
	uint32_t kinds; /* of @name in BTF; 0 for one of C's own */
	char name[128];
	uint32_t builtin_size;
	unsigned int stars;
	bool is_plain_char;
	bool is_unsigned;
};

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

/* Compilers name C's own types differently, as "long unsigned int" or "unsigned long". */
static uint32_t find_integer(const struct btf *btf, const struct declared_type *declared)
{
	for (struct type type = { btf, 1 }; type.id < btf__type_cnt(btf); type.id++) {
		if (!btf_is_int(raw_type(type)) || type_size(type) != declared->builtin_size ||
		    strstr(type_name(type), "long long") || !strcmp(type_name(type), "_Bool"))
			continue;
		if (declared->is_plain_char ?
			    type_is_char(type) :
			    !type_is_char(type) && type_is_signed(type) != declared->is_unsigned)
			return type.id;
	}
	return 0;
}

/*
 * BTF cannot be searched for a pointer to a type, so these go in a BTF of our own on top of the one
 * that has the type. Nothing with a name may be added: libbpf would then move the other's strings.
 */
static struct btf *pointer_types_on(struct tapline_target *target, const struct btf *base)
{
	struct btf **slot;

	for (size_t i = 0; i < target->pointer_type_count; i++)
		if (target->pointer_types[i] && btf__base_btf(target->pointer_types[i]) == base)
			return target->pointer_types[i];
	slot = APPEND(target->pointer_types, target->pointer_type_count);
	if (slot)
		*slot = btf__new_empty_split((struct btf *)base);
	return slot ? *slot : NULL;
}

struct type target_declared_type(struct tapline_target *target, const char *text)
{
	static const struct declared_type word = { .builtin_size = 8, .is_unsigned = true };
	struct declared_type declared = parse_declared_type(text);
	struct type type = {};
	struct btf *pointers;
	int id;

	if (declared.name[0])
		type = object_find(target, &target->kernel, declared.name, declared.kinds);
	/* DWARF has a BTF for each unit, and one that has a task has every kind of integer. */
	if (!type.id)
		type.btf = object_catalog(target, &target->kernel)->btf ?:
				   object_find(target, &target->kernel, "task_struct",
					       KIND_BIT(BTF_KIND_STRUCT))
					   .btf;
	if (!type.btf)
		return type;
	if (!declared.name[0])
		type.id = find_integer(type.btf, &declared);
	if (!declared.stars)
		return type_at(type, type.id ?: find_integer(type.btf, &word));
	pointers = pointer_types_on(target, type.btf);
	id = (int)type.id;
	for (unsigned int i = 0; id >= 0 && i < declared.stars; i++)
		id = pointers ? btf__add_ptr(pointers, id) : -ENOMEM;
	target->arena.is_exhausted |= id < 0;
	return id < 0 ? (struct type){} : (struct type){ pointers, id };
}

bool event_integer_type(struct tapline_target *target, const struct event *event, const char *text,
			unsigned int *size, bool *is_signed)
{
	struct declared_type declared = parse_declared_type(text);
	struct type type;

	*size = declared.stars ? POINTER_SIZE : declared.builtin_size;
	*is_signed = !declared.stars && !declared.is_unsigned;
	if (*size)
		return true;
	type = named_type(target, event, &declared);
	*size = type_size(type);
	*is_signed = type_is_signed(type);
	return (type_kind(type) == TYPE_INTEGER || type_kind(type) == TYPE_ENUM) && *size &&
	       *size <= POINTER_SIZE && strcmp(type_name(type), "_Bool") != 0;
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

	/* A whole "print fmt" is slow to parse, and often defeats libtraceevent: see print_argument.c. */
	text = text_format("%.*s\nprint fmt: \"\"\n",
			   (int)(print ? (size_t)(print - format) : strlen(format)), format);
	if (!parser || !text)
		return -ENOMEM;
	tep_set_long_size(parser, POINTER_SIZE);
	if (tep_parse_format(parser, &parsed, text, strlen(text), event->system))
		return -EBADMSG;
	event->id = parsed->id;
	if (print)
		event->print_format = arena_copy(&target->arena, print + strcspn(print, "\""));
	event->is_system_call = is_system_call(event, &parsed->format);
	if (event->is_system_call)
		event->place.symbol = event->name;
	return describe_fields(target, &parsed->format, event);
}
