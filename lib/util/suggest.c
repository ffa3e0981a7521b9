// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/suggest.h"

#include <ctype.h>
#include <stdbool.h>

#include "util/cleanup.h"

static unsigned int smaller(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, changes and swaps of neighbours, but gives up at @limit. */
static unsigned int edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
				  unsigned int limit)
{
	unsigned int rows[3][SUGGEST_NAME_MAX];

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		const unsigned int *last = rows[(i + 2) % 3], *before_last = rows[(i + 1) % 3];
		unsigned int *row = rows[i % 3];
		unsigned int least = row[0] = i;

		for (size_t j = 1; j <= b_length; j++) {
			unsigned int cost = last[j - 1] + !same_letter(a[i - 1], b[j - 1]);

			cost = smaller(cost, smaller(last[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost = smaller(cost, before_last[j - 2] + 1);
			row[j] = cost;
			least = smaller(least, cost);
		}
		if (least >= limit)
			return limit;
	}
	return rows[a_length % 3][b_length];
}

void suggest_init(struct suggestion *suggestion, const char *typed)
{
	size_t length = strlen(typed);

	suggestion->typed = typed;
	suggestion->typed_length = length;
	suggestion->best[0] = '\0';
	/* The first distance that is too far: a third of the name may be wrong, up to 3 edits. */
	suggestion->distance = smaller((length + 1) / 3, 3) + 1;
}

void suggest_offer_part(struct suggestion *suggestion, const char *candidate, size_t length)
{
	size_t typed_length = suggestion->typed_length;
	size_t difference = length > typed_length ? length - typed_length : typed_length - length;
	unsigned int distance;

	if (!length || length >= SUGGEST_NAME_MAX || difference >= suggestion->distance)
		return;
	if (!difference && !memcmp(candidate, suggestion->typed, length))
		return;
	distance = edit_distance(suggestion->typed, typed_length, candidate, length,
				 suggestion->distance);
	if (distance >= suggestion->distance)
		return;
	suggestion->distance = distance;
	memcpy(suggestion->best, candidate, length);
	suggestion->best[length] = '\0';
}

void suggest_offer(struct suggestion *suggestion, const char *candidate)
{
	suggest_offer_part(suggestion, candidate, strlen(candidate));
}

const char *suggest_best(const struct suggestion *suggestion)
{
	return suggestion->best[0] ? suggestion->best : NULL;
}

const char *suggest_phrase(struct suggestion *suggestion)
{
	if (!suggest_best(suggestion))
		return "";
	snprintf(suggestion->phrase, sizeof(suggestion->phrase), "; did you mean \"%s\"?",
		 suggestion->best);
	return suggestion->phrase;
}
