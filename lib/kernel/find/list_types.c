// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/list_types.h"

#include <fnmatch.h>

#include "kernel/find/search.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/order.h"
#include "util/suggest.h"
#include "util/text.h"

/* No real struct has so many, but damaged BTF can nest one in itself. */
#define MEMBERS_MAX 65536

static const struct keyword {
	const char *text;
	enum tapline_listing_kind kind;
	uint32_t btf_kinds;
} keywords[] = {
	{ "struct", TAPLINE_LIST_STRUCTS, KIND_BIT(BTF_KIND_STRUCT) },
	{ "union", TAPLINE_LIST_UNIONS, KIND_BIT(BTF_KIND_UNION) },
	{ "enum", TAPLINE_LIST_ENUMS, KIND_BIT(BTF_KIND_ENUM) | KIND_BIT(BTF_KIND_ENUM64) },
};

/* The keyword that starts @text or follows its MODULE:, and in @at where it is; or NULL. */
static const struct keyword *find_keyword(const char *text, const char **at)
{
	size_t length = strcspn(text, ": ");

	*at = text[length] == ':' ? text + length + 1 : text;
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		const char *rest = after_prefix(*at, keywords[i].text);

		if (rest && *rest == ' ')
			return &keywords[i];
	}
	return NULL;
}

bool pattern_names_types(const char *pattern)
{
	const char *at;

	return find_keyword(pattern, &at);
}

/* ---- Finding them ---- */

struct match {
	struct object *object;
	struct type type;
};

struct type_search {
	const struct keyword *keyword;
	const char *glob;
	struct object *object; /* the one being searched */
	struct match *matches;
	size_t count;
	bool is_exhausted;
};

static void type_search_release(struct type_search *search)
{
	free(search->matches);
}

static bool add_match(struct type type, void *context)
{
	struct type_search *search = context;
	struct match *match;

	if (!type_name(type)[0])
		return false;
	match = APPEND(search->matches, search->count);
	if (match)
		*match = (struct match){ search->object, type };
	search->is_exhausted |= !match;
	return !match;
}

static void gather_types(struct tapline_target *target, struct type_search *search)
{
	const struct catalog *catalog = object_catalog(target, search->object);

	if (!catalog->btf || !lookup_is_glob(search->glob)) {
		object_visit(target, search->object, search->glob, search->keyword->btf_kinds,
			     add_match, search);
		return;
	}
	for (uint32_t id = catalog->first_id; id < catalog->end_id; id++) {
		struct type type = { catalog->btf, id };

		if (search->keyword->btf_kinds & KIND_BIT(btf_kind(raw_type(type))) &&
		    !fnmatch(search->glob, raw_name(type), 0) && add_match(type, search))
			return;
	}
}

static int compare_names(const struct match *a, const struct match *b)
{
	return strcmp(a->object->name, b->object->name) ?:
		       strcmp(type_name(a->type), type_name(b->type));
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return compare_names(a, b) ?: ORDER(a->type.id, b->type.id);
}

/* DWARF has a copy of a type for each source file that uses it. */
static bool is_repeat(const struct match *first, const struct match *match)
{
	for (const struct match *other = match; other-- > first && !compare_names(other, match);)
		if (types_are_laid_out_alike(other->type, match->type))
			return true;
	return false;
}

static int refuse_pattern(const struct search *modules, const struct type_search *search,
			  struct tapline_error **error)
{
	const char *lack = NULL;
	struct suggestion near;

	suggest_init(&near, search->glob);
	for (size_t i = 0; i < modules->objects.count && !lookup_is_glob(search->glob); i++)
		suggest_types(object_catalog(modules->target, modules->objects.items[i]),
			      search->keyword->btf_kinds, &near);
	error_usage(error, -ENOENT, "no %s matches \"%s\"%s", search->keyword->text, search->glob,
		    suggest_phrase(&near));
	if (modules->objects.count)
		lack = object_lacks_types(modules->target, modules->objects.items[0]);
	if (lack)
		error_add_line(error, "Note that %s.", lack);
	else if (modules->lookup->module)
		error_add_line(error, "For a type that the kernel has too, leave out \"%s:\".",
			       modules->lookup->module);
	return -ENOENT;
}

/* ---- Describing them ---- */

struct members {
	struct tapline_member *items;
	size_t count;
	const struct tapline_member **pointers;
};

static void members_release(struct members *members)
{
	for (size_t i = 0; i < members->count; i++) {
		free((char *)members->items[i].name);
		free((char *)members->items[i].type);
		free((char *)members->items[i].declaration);
	}
	free(members->items);
	free(members->pointers);
}

static bool add_member(struct members *members, const char *name, const struct member *member)
{
	struct tapline_member *item = APPEND(members->items, members->count);

	if (!item)
		return false;
	*item = (struct tapline_member){ .name = strdup(name),
					 .type = type_format(member->type, NULL),
					 .declaration = type_format(member->type, name),
					 .offset = member->bit_offset / 8,
					 .size = type_size(member->type),
					 .bit_offset = member->bit_offset % 8,
					 .bit_count = member->bit_count };
	return item->name && item->type && item->declaration;
}

/* A struct with no name cannot be listed by itself, so its members take its place. */
static bool add_members(struct members *members, struct type type, const char *prefix,
			uint64_t bit_offset, unsigned int depth)
{
	for (uint32_t i = 0; i < btf_vlen(raw_type(type)) && members->count < MEMBERS_MAX; i++) {
		struct member member = raw_member(type, i);
		struct type inner = type_strip(member.type);
		bool is_opened = type_kind(inner) == TYPE_STRUCT && depth < TYPE_DEPTH_MAX &&
				 (!member.name[0] || !raw_name(member.type)[0]) &&
				 (!member.name[0] || !type_name(inner)[0]);
		AUTO_FREE char *name = text_format("%s%s%s", prefix, member.name,
						   is_opened && member.name[0] ? "." : "");

		member.bit_offset += bit_offset;
		if (!name)
			return false;
		if (is_opened ? !add_members(members, inner, name, member.bit_offset, depth + 1) :
				member.name[0] && !add_member(members, name, &member))
			return false;
	}
	return true;
}

static bool add_enumerators(struct members *members, struct type type)
{
	for (size_t i = 0; i < type_enumerator_count(type); i++) {
		struct tapline_member *item = APPEND(members->items, members->count);

		if (!item)
			return false;
		item->name = strdup(type_enumerator(type, i, &item->value));
		item->is_signed = type_is_signed(type);
		if (!item->name)
			return false;
	}
	return true;
}

static bool describe_members(struct type type, struct members *members)
{
	if (type_kind(type) == TYPE_ENUM ? !add_enumerators(members, type) :
					   !add_members(members, type, "", 0, 0))
		return false;
	members->pointers = calloc(members->count + 1, sizeof(struct tapline_member *));
	for (size_t i = 0; members->pointers && i < members->count; i++)
		members->pointers[i] = &members->items[i];
	return members->pointers;
}

struct type_lister {
	const struct keyword *keyword;
	bool names_only;
	tapline_list_fn callback;
	void *context;
	int stop; /* what the callback ended the list with */
};

static bool list_match(struct type_lister *lister, const struct match *match)
{
	const char *module = match->object->name;
	AUTO_FREE char *name = text_format("%s%s%s %s", module, module[0] ? ":" : "",
					   lister->keyword->text, type_name(match->type));
	AUTO(members_release) struct members members = { 0 };

	if (!name || (!lister->names_only && !describe_members(match->type, &members)))
		return false;
	lister->stop =
		lister->callback(&(struct tapline_listing){ .kind = lister->keyword->kind,
							    .name = name,
							    .module = module[0] ? module : NULL,
							    .size = type_size(match->type),
							    .members = members.pointers,
							    .member_count = members.count },
				 lister->context);
	return true;
}

static int list_matches(struct tapline_target *target, const struct lookup *lookup,
			struct type_lister *lister, struct tapline_error **error)
{
	AUTO(search_release) struct search modules = { .target = target, .lookup = lookup };
	AUTO(type_search_release)
	struct type_search search = { lister->keyword, .glob = lookup->name };
	int err = search_select_objects(&modules, error);

	if (err)
		return err;
	for (size_t i = 0; i < modules.objects.count; i++) {
		search.object = modules.objects.items[i];
		gather_types(target, &search);
	}
	if (search.is_exhausted)
		return error_no_memory(error);
	if (!search.count)
		return refuse_pattern(&modules, &search, error);
	qsort(search.matches, search.count, sizeof(*search.matches), compare_matches);
	for (size_t i = 0; !lister->stop && i < search.count; i++)
		if (!is_repeat(search.matches, &search.matches[i]) &&
		    !list_match(lister, &search.matches[i]))
			return error_no_memory(error);
	return lister->stop;
}

int list_types(struct tapline_target *target, const struct tapline_list_options *options,
	       tapline_list_fn callback, void *context, struct tapline_error **error)
{
	struct type_lister lister = { NULL, options->names_only, callback, context, 0 };
	const char *start = options->pattern, *name, *colon;
	AUTO_FREE char *module = NULL;

	lister.keyword = find_keyword(start, &name);
	if (options->kinds && !(options->kinds & lister.keyword->kind))
		return error_usage(error, -EINVAL,
				   "\"%s\" is a type, and not of the kind asked for", start);
	colon = name > start ? name - 1 : strchr(name, ':');
	name += strlen(lister.keyword->text);
	name += strspn(name, " ");
	/* MODULE: may come before the keyword or after it. */
	if (colon && colon >= name) {
		start = name;
		name = colon + 1;
	}
	module = colon ? strndup(start, colon - start) : NULL;
	if (colon && !module)
		return error_no_memory(error);
	return list_matches(target,
			    &(struct lookup){ module, name[0] ? name : "*", .wait = options->wait },
			    &lister, error);
}
