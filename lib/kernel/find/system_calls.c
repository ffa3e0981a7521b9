// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/system_calls.h"

#include <fnmatch.h>

#include "kernel/find/object.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/suggest.h"
#include "util/text.h"

#define MOST_ARGUMENTS 6

/* ---- Names ---- */

/* The kernel's name for the function that serves a call, or the C library's for its wrapper. */
static const struct {
	const char *plain;
	const char *other;
} other_names[] = {
	{ "fadvise64", "fadvise64_64" }, { "fstat", "newfstat" },
	{ "lstat", "newlstat" },	 { "personality", "arm64_personality" },
	{ "sendfile", "sendfile64" },	 { "stat", "newstat" },
	{ "umount2", "umount" },	 { "uname", "newuname" },
	{ "newfstatat", "fstatat" },	 { "pread64", "pread" },
	{ "prlimit64", "prlimit" },	 { "pwrite64", "pwrite" },
};

static const char *plain_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_names); i++)
		if (!strcmp(name, other_names[i].other))
			return other_names[i].plain;
	return name;
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

static int compare_sites(const void *left, const void *right)
{
	return strcmp(((const struct site *)left)->name, ((const struct site *)right)->name);
}

int find_system_call_names(struct tapline_target *target, const char *name, struct sites *sites,
			   struct tapline_error **error)
{
	struct events events;
	int result = find_event_names(target, SYSTEM_CALL_EVENTS, SYS_ENTER_PREFIX "*", &events,
				      error);

	*sites = (struct sites){ .from_glob = lookup_is_glob(name) };
	if (result) {
		free(events.items);
		return result;
	}
	if (!events.count)
		return error_system(
			error, -EOPNOTSUPP,
			"this kernel has no events for system calls, since it lacks CONFIG_FTRACE_SYSCALLS; 't sys_enter' gives their numbers");
	if (arena_adopt(&target->arena, events.items) && !target->arena.is_exhausted)
		sites->items = calloc(events.count, sizeof(*sites->items));
	if (!sites->items)
		return error_no_memory(error);
	for (size_t i = 0; i < events.count; i++) {
		const char *plain = plain_name(events.items[i].name + strlen(SYS_ENTER_PREFIX));

		if (!fnmatch(plain_name(name), plain, 0))
			sites->items[sites->count++] = (struct site){ plain, plain,
								      .event = &events.items[i] };
	}
	qsort(sites->items, sites->count, sizeof(*sites->items), compare_sites);
	return 0;
}

static int fail_no_call(struct tapline_target *target, const char *name,
			struct tapline_error **error)
{
	struct suggestion near;
	struct sites all;

	if (lookup_is_glob(name))
		return error_usage(error, -ENOENT, "no system call matches \"%s\"", name);
	suggest_init(&near, name);
	find_system_call_names(target, "*", &all, NULL);
	for (size_t i = 0; i < all.count; i++)
		suggest_offer(&near, all.items[i].name);
	free(all.items);
	error_usage(error, -ENOENT, "this kernel has no system call \"%s\"%s", name,
		    suggest_phrase(&near));
	error_add_line(error, "To see them all, run: tapline list 'syscall *'");
	return -ENOENT;
}

/* ---- Prototypes ---- */

/* A char * may as well be a buffer with no end mark, so only these are taken for text. */
static bool is_string(const char *call, const struct event_field *field)
{
	/* clang-format off */
	static const char *const names[] = {
		"_callout_info", "_description", "_fs_name", "_key", "_type", "cmdline_ptr",
		"dev_name", "dir_name", "filename", "from_pathname", "library", "name", "name_user",
		"new_root", "newname", "oldname", "path", "pathname", "put_old", "special",
		"specialfile", "to_pathname", "type", "u_name", "u_path", "uargs", "uname", NULL,
	};
	/* clang-format on */
	static const char *const counted[] = { "gethostname", "setdomainname", "sethostname",
					       NULL };
	const char *type = after_prefix(field->type_name, "const ") ?: field->type_name;

	return !strcmp(type, "char *") && is_among(field->name, names) && !is_among(call, counted);
}

static int make_prototype(struct tapline_target *target, struct site *site)
{
	struct prototype *prototype = arena_allocate(&target->arena, 1, sizeof(*prototype));
	struct argument *arguments = arena_allocate(&target->arena, MOST_ARGUMENTS,
						    sizeof(*arguments));
	const struct event *event = site->event;
	uint32_t count = 0;
	struct text text;

	if (!prototype || !arguments || !text_open(&text))
		return -ENOMEM;
	fprintf(text.stream, "long %s(", site->name);
	for (size_t i = 0; i < event->field_count && count < MOST_ARGUMENTS; i++) {
		const struct event_field *field = &event->fields[i];

		if (field->kind != EVENT_FIELD_SCALAR || field->offset < SYSTEM_CALL_ARGUMENTS_AT)
			continue;
		arguments[count] = (struct argument){
			.name = field->name,
			.type = target_declared_type(target, field->type_name),
			.location = { .kind = LOCATION_WORDS, .word = count, .word_count = 1 },
			.is_string = is_string(site->name, field),
		};
		fprintf(text.stream, "%s%s%s%s", count++ ? ", " : "", field->type_name,
			strchr(field->type_name, '\0')[-1] == '*' ? "" : " ", field->name);
	}
	fputs(count ? ")" : "void)", text.stream);
	*prototype = (struct prototype){
		.text = arena_adopt(&target->arena, text_close(&text)),
		.arguments = arguments,
		.argument_count = count,
		.result = { .name = "",
			    .type = target_declared_type(target, "long"),
			    .location = { .kind = LOCATION_WORDS, .word_count = 1 } },
	};
	site->prototype = prototype;
	return prototype->text && !target->arena.is_exhausted ? 0 : -ENOMEM;
}

/* Makes the site that of @event, which the target owns. */
static int hook_event(struct tapline_target *target, struct site *site, struct event *event,
		      struct tapline_error **error)
{
	int result = read_event(target, event, error);

	if (result)
		return result;
	if (!event->is_system_call)
		return error_system(
			error, -EOPNOTSUPP,
			"the event of %s has a form that tapline does not know; probe %s:%s instead",
			site->name, event->system, event->name);
	site->event = event;
	site->place = event->place;
	return 0;
}

int read_system_call(struct tapline_target *target, struct site *site, struct tapline_error **error)
{
	int result = hook_event(target, site, (struct event *)site->event, error);

	if (result)
		return result;
	if (object_lacks_types(target, &target->kernel))
		return error_system(
			error, -EOPNOTSUPP,
			"the types of a system call's arguments come from BTF or DWARF, which this kernel lacks; give them with --vmlinux FILE, or probe %s:%s instead",
			site->event->system, site->event->name);
	return make_prototype(target, site) ? error_no_memory(error) : 0;
}

static int move_to_exit(struct tapline_target *target, struct site *site,
			struct tapline_error **error)
{
	struct event *exit = arena_allocate(&target->arena, 1, sizeof(*exit));
	const char *name = arena_format(&target->arena, SYS_EXIT_PREFIX "%s",
					site->event->name + strlen(SYS_ENTER_PREFIX));

	if (!exit || target->arena.is_exhausted)
		return error_no_memory(error);
	*exit = (struct event){ .system = SYSTEM_CALL_EVENTS, .name = name };
	return hook_event(target, site, exit, error);
}

static int keep_those_that_return(struct sites *sites, struct tapline_error **error)
{
	static const char *const last_calls[] = { "exit", "exit_group", NULL };
	const char *first = sites->items->name;
	size_t kept = 0;

	for (size_t i = 0; i < sites->count; i++)
		if (!is_among(sites->items[i].name, last_calls))
			sites->items[kept++] = sites->items[i];
	sites->count = kept;
	if (kept)
		return 0;
	return error_usage(error, -EINVAL, "%s never returns; probe its entry, with 'syscall %s'",
			   first, first);
}

int target_find_system_calls(struct tapline_target *target, const char *name, bool is_return,
			     struct sites *sites, struct tapline_error **error)
{
	int result = find_system_call_names(target, name, sites, error);

	if (!result && !sites->count)
		result = fail_no_call(target, name, error);
	if (!result && is_return)
		result = keep_those_that_return(sites, error);
	for (size_t i = 0; !result && i < sites->count; i++) {
		result = read_system_call(target, &sites->items[i], error);
		if (!result && is_return)
			result = move_to_exit(target, &sites->items[i], error);
	}
	if (result) {
		free(sites->items);
		*sites = (struct sites){};
	}
	return result;
}

/* ---- Layouts ---- */

static bool varies_with_word_size(struct type type, unsigned int depth);

/* Padding may be there for an 8-byte member, which i386 aligns to only 4. */
static bool members_vary(struct type type, unsigned int depth)
{
	uint64_t end = 0;

	for (uint32_t i = 0; i < btf_vlen(raw_type(type)); i++) {
		struct member member = raw_member(type, i);
		uint64_t bits = member.bit_count ?: 8 * type_size(member.type);

		if (member.bit_offset >= end + 32 || varies_with_word_size(member.type, depth + 1))
			return true;
		if (member.bit_offset + bits > end)
			end = member.bit_offset + bits;
	}
	return 8 * type_size(type) >= end + 32;
}

static bool varies_with_word_size(struct type type, unsigned int depth)
{
	if (depth == TYPE_DEPTH_MAX)
		return true;
	switch (type_kind(type)) {
	case TYPE_INTEGER:
		return type_size(type) == 8 && !strstr(type_name(type), "long long");
	case TYPE_ARRAY:
		return varies_with_word_size(type_inner(type), depth + 1);
	case TYPE_STRUCT:
		return members_vary(type_strip(type), depth);
	case TYPE_POINTER:
	case TYPE_FORWARD:
		return true;
	case TYPE_VOID:
	case TYPE_ENUM:
	case TYPE_FUNCTION:
	case TYPE_FLOAT:
		break;
	}
	return false;
}

bool pointee_varies_with_word_size(struct type pointer)
{
	return varies_with_word_size(type_inner(pointer), 0);
}
