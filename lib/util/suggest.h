/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the name that a misspelt one was meant to be. */
#ifndef TAPLINE_UTIL_SUGGEST_H
#define TAPLINE_UTIL_SUGGEST_H

#include <stddef.h>

#define SUGGEST_NAME_MAX 128

struct suggestion {
	const char *typed;
	size_t typed_length;
	unsigned int distance;
	char best[SUGGEST_NAME_MAX]; /* a copy; "" while nothing is near enough */
	char phrase[SUGGEST_NAME_MAX + 24];
};

/* @typed must outlive the suggestion. */
void suggest_init(struct suggestion *suggestion, const char *typed);
/* Of equally near candidates, the first wins. The typed name itself is passed over. */
void suggest_offer(struct suggestion *suggestion, const char *candidate);
/* The same for the first @length bytes of @candidate. */
void suggest_offer_part(struct suggestion *suggestion, const char *candidate, size_t length);
/* NULL if nothing was near enough. */
const char *suggest_best(const struct suggestion *suggestion);
/* For the end of a message: `; did you mean "count"?`, or "". */
const char *suggest_phrase(struct suggestion *suggestion);

#endif
