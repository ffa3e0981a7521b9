// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/meaning.h"

#include "util/cleanup.h"
#include "util/suggest.h"

static const char *const kind_names[] = {
	[MEANING_FLAGS] = "flags",
	[MEANING_CHOICE] = "choice",
	[MEANING_SYMBOL] = "symbol",
	[MEANING_SYMBOL_NAME] = "symbol-name",
	[MEANING_FUNCTION] = "function",
	[MEANING_DEVICE] = "device",
	[MEANING_MODE] = "mode",
	[MEANING_ERROR] = "error",
	[MEANING_BIG_ENDIAN] = "big-endian",
	[MEANING_DURATION] = "duration",
	[MEANING_CGROUP] = "cgroup",
	[MEANING_IP4] = "ip4",
	[MEANING_IP6] = "ip6",
	[MEANING_MAC] = "mac",
	[MEANING_SOCKADDR] = "sockaddr",
};

struct meaning *meaning_create(enum meaning_kind kind)
{
	struct meaning *meaning = malloc(sizeof(*meaning));

	if (meaning)
		*meaning = (struct meaning){ .kind = kind, .users = 1 };
	return meaning;
}

struct meaning *meaning_hold(struct meaning *meaning)
{
	if (meaning)
		meaning->users++;
	return meaning;
}

void meaning_drop(struct meaning **meaning)
{
	struct meaning *self = TAKE(*meaning);

	if (!self || --self->users)
		return;
	for (size_t i = 0; i < self->part_count; i++) {
		struct meaning_part *part = &self->parts[i];

		for (size_t n = 0; n < part->name_count; n++)
			free(part->names[n].name);
		free(part->names);
		free(part->text);
	}
	free(self->parts);
	free(self);
}

int meaning_add_part(struct meaning *meaning, struct meaning_part model, const char *text)
{
	struct meaning_part *part = APPEND(meaning->parts, meaning->part_count);

	if (!part)
		return -ENOMEM;
	*part = model;
	part->text = strdup(text);
	return part->text ? 0 : -ENOMEM;
}

int meaning_add_name(struct meaning *meaning, const char *name, uint64_t value)
{
	struct meaning_part *part = &meaning->parts[meaning->part_count - 1];
	struct named_number *named = APPEND(part->names, part->name_count);

	if (!named)
		return -ENOMEM;
	*named = (struct named_number){ strdup(name), value };
	return named->name ? 0 : -ENOMEM;
}

const char *meaning_kind_name(enum meaning_kind kind)
{
	return kind_names[kind];
}

bool meaning_find_kind(const char *name, enum meaning_kind *kind)
{
	for (*kind = 0; *kind < ARRAY_SIZE(kind_names); ++*kind)
		if (!strcmp(name, kind_names[*kind]))
			return true;
	return false;
}

static bool parts_equal(const struct meaning_part *a, const struct meaning_part *b)
{
	if (a->kind != b->kind || a->test.mask != b->test.mask || a->test.bits != b->test.bits ||
	    a->test.is_negated != b->test.is_negated || a->test.is_else != b->test.is_else ||
	    a->shift != b->shift || a->mask != b->mask || a->name_count != b->name_count ||
	    strcmp(a->text, b->text) != 0)
		return false;
	for (size_t i = 0; i < a->name_count; i++)
		if (a->names[i].value != b->names[i].value ||
		    strcmp(a->names[i].name, b->names[i].name) != 0)
			return false;
	return true;
}

bool meanings_equal(const struct meaning *a, const struct meaning *b)
{
	if (!a || !b || a == b)
		return a == b;
	if (a->kind != b->kind || a->part_count != b->part_count)
		return false;
	for (size_t i = 0; i < a->part_count; i++)
		if (!parts_equal(&a->parts[i], &b->parts[i]))
			return false;
	return true;
}

/* As sched_switch's "R" does, which is shown where the state's bits are 0. */
static bool text_stands_for_number(const struct meaning_part *part)
{
	return part->kind == PART_TEXT && part->test.mask && !part->test.is_negated;
}

static bool part_find_number(const struct meaning_part *part, const char *name, uint64_t *value)
{
	if (text_stands_for_number(part) && !strcmp(part->text, name)) {
		*value = part->test.bits;
		return true;
	}
	for (size_t i = 0; i < part->name_count; i++) {
		if (!strcmp(part->names[i].name, name)) {
			*value = part->names[i].value << part->shift;
			return true;
		}
	}
	return false;
}

bool meaning_find_number(const struct meaning *meaning, const char *name, uint64_t *value)
{
	for (size_t i = 0; meaning && i < meaning->part_count; i++)
		if (part_find_number(&meaning->parts[i], name, value))
			return true;
	return false;
}

void meaning_suggest(const struct meaning *meaning, struct suggestion *suggestion)
{
	for (size_t i = 0; meaning && i < meaning->part_count; i++) {
		const struct meaning_part *part = &meaning->parts[i];

		if (text_stands_for_number(part))
			suggest_offer(suggestion, part->text);
		for (size_t n = 0; n < part->name_count; n++)
			suggest_offer(suggestion, part->names[n].name);
	}
}
