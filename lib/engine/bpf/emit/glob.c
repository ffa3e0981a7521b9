// SPDX-License-Identifier: LGPL-2.1-or-later
/* Globs as the kernel's filters have them, made into automata that need no backtracking. */
#include "engine/bpf/emit/emitter.h"

/* Sets the members of the class that @pattern starts, and returns its end; NULL if it has none. */
static const char *read_class(const char *pattern, bool members[256])
{
	const unsigned char *at = (const unsigned char *)pattern + 1;
	bool is_inverted = *at == '!';

	at += is_inverted;
	/* A ] that comes first is a member. */
	do {
		unsigned int first = *at, last = first;

		if (!first)
			return NULL;
		if (at[1] == '-' && at[2] != ']') {
			last = at[2];
			if (!last)
				return NULL;
			at += 2;
		}
		for (unsigned int c = first; c <= last; c++)
			members[c] = true;
	} while (*++at != ']');
	for (unsigned int c = 0; c < 256; c++)
		members[c] ^= is_inverted;
	return (const char *)at + 1;
}

/* Of what stands for one character. */
static const char *read_members(const char *pattern, bool members[256])
{
	const char *end;

	memset(members, *pattern == '?', 256);
	end = *pattern == '[' ? read_class(pattern, members) : NULL;
	if (end || *pattern == '?')
		return end ?: pattern + 1;
	memset(members, false, 256);
	pattern += pattern[0] == '\\';
	members[(unsigned char)*pattern] = true;
	return pattern + 1;
}

bool glob_compile(const char *pattern, struct glob *glob)
{
	*glob = (struct glob){ .prefix_length = strcspn(pattern, "*?[\\") };
	memcpy(glob->prefix, pattern, glob->prefix_length);
	pattern += glob->prefix_length;
	/* A backslash at the end stands for the end. */
	while (*pattern && strcmp(pattern, "\\") != 0) {
		bool members[256];

		if (*pattern == '*') {
			glob->stars |= 1ULL << glob->length;
			pattern++;
			continue;
		}
		if (++glob->length == 64)
			return false;
		pattern = read_members(pattern, members);
		for (unsigned int c = 1; c < 256; c++)
			glob->steps[c] |= (uint64_t)members[c] << glob->length;
	}
	return true;
}
