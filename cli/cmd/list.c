// SPDX-License-Identifier: GPL-2.0
/* tapline list: what can be probed, and the members of types. */
#include <inttypes.h>
#include <string.h>

#include "cli.h"

/* A longer probe pushes its own declaration out, and not the others. */
#define PROBE_COLUMN 32
#define MEMBER_COLUMN 44

struct list {
	struct probe_set set;
	struct destination destination;
	int status; /* of opening that */
	struct tapline_list_options options;
};

static const struct {
	const char *letter;
	const char *name;
	enum tapline_listing_kind kind;
} kinds[] = {
	{ "f", "function", TAPLINE_LIST_FUNCTIONS },
	{ "t", "tracepoint", TAPLINE_LIST_TRACEPOINTS },
	{ "e", "event", TAPLINE_LIST_EVENTS },
	{ "syscall", "syscall", TAPLINE_LIST_SYSTEM_CALLS },
};

static int add_kind(void *list, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(value, kinds[i].letter) || !strcmp(value, kinds[i].name)) {
			((struct list *)list)->options.kinds |= kinds[i].kind;
			return STATUS_OK;
		}
	}
	return fail_usage(
		"--kind takes function, tracepoint or event (or f, t, e), or syscall, not \"%s\"",
		value);
}

static int ask_for_lines(void *list, const char *value __attribute__((unused)))
{
	((struct list *)list)->options.kinds |= TAPLINE_LIST_LINES;
	return STATUS_OK;
}

static const struct cli_option list_options[] = {
	{ "kind", 'k', "KIND", "Only this: function, tracepoint, event or syscall", .set = add_kind,
	  .repeats = true },
	{ "lines", 0, NULL, "The lines of one function, with their variables",
	  .set = ask_for_lines },
	{ "names", 0, NULL, "Only the names, as for shell completion",
	  STORED_IN(struct list, options.names_only) },
	{ 0 },
};

static void print_as_json(const struct tapline_listing *listing)
{
	struct json json = { .stream = stdout };

	json_begin_object(&json, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].kind == listing->kind)
			json_string(&json, "kind", kinds[i].name);
	json_string(&json, "probe", listing->probe);
	json_string(&json, "name", listing->name);
	json_string(&json, "module", listing->module);
	json_string(&json, "prototype", listing->declaration);
	json_end_object(&json);
}

static void print_line_as_json(const struct tapline_listing *listing)
{
	struct json json = { .stream = stdout };

	json_begin_object(&json, NULL);
	json_string(&json, "kind", "line");
	json_string(&json, "probe", listing->probe);
	json_string(&json, "name", listing->name);
	json_string(&json, "module", listing->module);
	json_string(&json, "function", listing->function);
	json_unsigned(&json, "line", listing->line);
	json_unsigned(&json, "copies", listing->copy_count);
	json_begin_array(&json, "variables");
	for (size_t i = 0; i < listing->member_count; i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", listing->members[i]->name);
		json_string(&json, "type", listing->members[i]->type);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

/* The declaration is a comment, so that the whole line is a probe. */
static void print_as_text(const struct tapline_listing *listing)
{
	size_t length = strlen(listing->probe);

	tapline_print_text(listing->probe, stdout);
	if (!listing->declaration)
		return;
	printf("%*s # ", length < PROBE_COLUMN ? (int)(PROBE_COLUMN - length) : 0, "");
	tapline_print_text(listing->declaration, stdout);
}

static const char *keyword_of(const struct tapline_listing *listing)
{
	return listing->kind == TAPLINE_LIST_STRUCTS ? "struct" :
	       listing->kind == TAPLINE_LIST_UNIONS  ? "union" :
						       "enum";
}

static void print_member_as_json(const struct tapline_member *member, struct json *json)
{
	json_begin_object(json, NULL);
	json_string(json, "name", member->name);
	if (member->type) {
		json_string(json, "type", member->type);
		json_unsigned(json, "offset", member->offset);
		json_unsigned(json, "size", member->size);
	} else if (member->is_signed) {
		json_signed(json, "value", member->value);
	} else {
		json_unsigned(json, "value", member->value);
	}
	if (member->bit_count) {
		json_unsigned(json, "bit_offset", member->bit_offset);
		json_unsigned(json, "bits", member->bit_count);
	}
	json_end_object(json);
}

static void print_type_as_json(const struct tapline_listing *listing)
{
	struct json json = { .stream = stdout };

	json_begin_object(&json, NULL);
	json_string(&json, "kind", keyword_of(listing));
	json_string(&json, "name", listing->name);
	json_string(&json, "module", listing->module);
	json_unsigned(&json, "size", listing->size);
	if (listing->members) {
		json_begin_array(&json, "members");
		for (size_t i = 0; i < listing->member_count; i++)
			print_member_as_json(listing->members[i], &json);
		json_end_array(&json);
	}
	json_end_object(&json);
}

static void print_member_as_text(const struct tapline_member *member)
{
	const char *text = member->declaration ?: member->name;
	int length = (int)strlen(text) + 1;

	fputs("    ", stdout);
	tapline_print_text(text, stdout);
	if (!member->declaration) {
		printf(member->is_signed ? " = %" PRId64 ",\n" : " = %" PRIu64 ",\n",
		       member->value);
		return;
	}
	if (member->bit_count)
		length += printf(":%u", member->bit_count);
	printf(";%*s /* offset %" PRIu64, length < MEMBER_COLUMN ? MEMBER_COLUMN - length : 0, "",
	       member->offset);
	if (member->bit_count)
		printf(", bit %u */\n", member->bit_offset);
	else
		printf(", size %" PRIu64 " */\n", member->size);
}

static void print_type_as_text(const struct tapline_listing *listing)
{
	tapline_print_text(listing->name, stdout);
	fputs(" {\n", stdout);
	for (size_t i = 0; i < listing->member_count; i++)
		print_member_as_text(listing->members[i]);
	printf("}; /* size %" PRIu64 " */", listing->size);
}

static int print_listing(const struct tapline_listing *listing, void *context)
{
	struct list *list = context;

	/* Only now, so that a pattern that is refused leaves -o's file alone. */
	list->status = destination_redirect(&list->destination);
	if (list->status)
		return 1;
	if (list->destination.format.json && !listing->probe)
		print_type_as_json(listing);
	else if (list->destination.format.json && listing->kind == TAPLINE_LIST_LINES)
		print_line_as_json(listing);
	else if (list->destination.format.json)
		print_as_json(listing);
	else if (list->options.names_only)
		tapline_print_text(listing->name, stdout);
	else if (!listing->probe)
		print_type_as_text(listing);
	else
		print_as_text(listing);
	putchar('\n');
	/* main() reports it. */
	return ferror(stdout) != 0;
}

/* A pattern may start as a probe does, as in 'syscall open*' or 'f vfs_*'. */
static void set_pattern(struct tapline_list_options *options, const char *pattern)
{
	size_t length = pattern ? strcspn(pattern, " ") : 0;

	options->pattern = pattern;
	for (size_t i = 0; length && pattern[length] && i < ARRAY_SIZE(kinds); i++) {
		if (strlen(kinds[i].letter) != length ||
		    strncmp(pattern, kinds[i].letter, length) != 0)
			continue;
		options->kinds = kinds[i].kind | (options->kinds & TAPLINE_LIST_LINES);
		options->pattern += length + strspn(pattern + length, " ");
	}
}

static int print_list(struct list *list, const struct arguments *arguments)
{
	struct tapline_error *error = NULL;
	int status;

	if (arguments->count > 1)
		return fail_usage(
			"list takes one pattern, not %zu; put it in quotes, or the shell expands it",
			arguments->count);
	set_pattern(&list->options, arguments->words[0]);
	status = destination_check_inputs(&list->destination, &list->set);
	if (!status)
		status = probe_set_open_target(&list->set);
	if (status)
		return status;
	if (tapline_target_list(list->set.target, &list->options, print_listing, list, &error) < 0)
		return fail_with(error);
	return list->status;
}

static int run_list(int argc, char **argv)
{
	struct list list = { .options = { .size = sizeof(list.options), .wait = true } };
	const struct option_group groups[] = {
		{ list_options, &list },
		{ module_options, &list.set },
		{ btf_options, &list.set },
		{ destination_options, &list.destination },
		{ 0 },
	};
	struct arguments arguments;
	int status = parse_arguments(&list_command, groups, argc, argv, &arguments);

	if (!status)
		status = print_list(&list, &arguments);
	probe_set_destroy(&list.set);
	return status;
}

const struct command list_command = {
	.name = "list",
	.synopsis = "[OPTION...] [[MODULE:]GLOB]",
	.summary = "Show what can be probed, with C prototypes",
	.description =
		"Each line is a probe for a function, a tracepoint or an event, with its prototype or\n"
		"fields as a comment. MODULE need only be installed; it also stands for a system of\n"
		"events. Without root there are no events, and functions that cannot be hooked show too.\n"
		"With struct, union or enum before GLOB, it shows those types and their members.\n"
		"With a file such as read_write.c, it shows the lines that have code, and their variables.\n",
	.examples = "  tapline list 'vfs_*'\n"
		    "  tapline list 'ext4:*sync*'\n"
		    "  tapline list 'syscall *'\n"
		    "  tapline list 'struct file'\n"
		    "  tapline list --lines vfs_read\n"
		    "  tapline list --kind tracepoint --btf /sys/kernel/btf/vmlinux 'sched_*'\n",
	.run = run_list,
};
