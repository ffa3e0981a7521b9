// SPDX-License-Identifier: LGPL-2.1-or-later
/* The probe parser cannot read a pattern: its names may be globs, and any part may be left out. */
#include "registry/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "lang/syntax.h"

#define BLANKS " \t\r\n"
#define RETURN_SUFFIX "%return"
/* More than a group's or an event's name, or a sensible glob for one. */
#define PART_MAX 256

struct word {
	const char *text;
	size_t length;
};

static struct word next_word(const char **cursor)
{
	struct word word = { .text = *cursor + strspn(*cursor, BLANKS) };

	word.length = strcspn(word.text, BLANKS);
	*cursor = word.text + word.length;
	return word;
}

static bool words_equal(struct word a, struct word b)
{
	return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

/* Drops the "-:", or the "f:" of a line that was copied from the listing. */
static struct word drop_kind(struct word word)
{
	enum probe_kind kind;
	bool has_kind = word.text[0] == '-' || syntax_kind_of_letter(word.text[0], &kind);
	size_t length = has_kind ? 1 + strspn(word.text + 1, "0123456789") : 0;

	if (!strncmp(word.text, SYSTEM_CALL_WORD ":", strlen(SYSTEM_CALL_WORD ":")) &&
	    memchr(word.text, '/', word.length))
		length = strlen(SYSTEM_CALL_WORD);
	if (!strncmp(word.text, USDT_WORD ":", strlen(USDT_WORD ":")) &&
	    memchr(word.text, '/', word.length))
		length = strlen(USDT_WORD);
	if (!length || word.text[length] != ':')
		return word;
	return (struct word){ word.text + length + 1, word.length - length - 1 };
}

/* A part that was left out matches anything. */
static bool part_matches(struct word wanted, const char *text, size_t length)
{
	char glob[PART_MAX], name[PART_MAX];

	if (wanted.length >= PART_MAX)
		return false;
	snprintf(glob, sizeof(glob), "%.*s", (int)wanted.length, wanted.text);
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	return !wanted.length || !fnmatch(glob, name, 0);
}

/* perf's colon and a trigger's dot serve as well as the slash. */
static void split_name(struct word word, struct word *group, struct word *event)
{
	size_t length = strcspn(word.text, "/:." BLANKS);

	*group = (struct word){ word.text, length < word.length ? length : 0 };
	*event = length < word.length ?
			 (struct word){ word.text + length + 1, word.length - length - 1 } :
			 word;
}

static bool name_matches(struct word word, const char *name)
{
	const char *slash = strchrnul(name, '/');
	struct word group, event;

	split_name(word, &group, &event);
	return *slash && part_matches(group, name, slash - name) &&
	       part_matches(event, slash + 1, strlen(slash + 1));
}

/* The kernel names a function's exit without its suffix here, and takes SYSTEM/EVENT too. */
static bool target_matches(struct word wanted, struct word listed)
{
	if (listed.length == wanted.length + strlen(RETURN_SUFFIX) &&
	    !strncmp(listed.text + wanted.length, RETURN_SUFFIX, strlen(RETURN_SUFFIX)))
		listed.length = wanted.length;
	if (listed.length != wanted.length)
		return false;
	for (size_t i = 0; i < wanted.length; i++)
		if (listed.text[i] != wanted.text[i] &&
		    (wanted.text[i] != '/' || listed.text[i] != '.'))
			return false;
	return true;
}

bool pattern_is_valid(const char *pattern)
{
	struct word word = drop_kind(next_word(&pattern)), group, event;

	split_name(word, &group, &event);
	return event.text == word.text ? event.length : group.length;
}

bool pattern_matches(const char *pattern, const char *name, const char *line)
{
	struct word wanted;

	if (!name_matches(drop_kind(next_word(&pattern)), name))
		return false;
	next_word(&line);
	wanted = next_word(&pattern);
	if (wanted.length && !target_matches(wanted, next_word(&line)))
		return false;
	while ((wanted = next_word(&pattern)).length)
		if (!words_equal(wanted, next_word(&line)))
			return false;
	return true;
}
