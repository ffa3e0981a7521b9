/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When code gave up its memory. An address can belong to something else after each such time. */
#ifndef TAPLINE_SESSION_VACANCIES_H
#define TAPLINE_SESSION_VACANCIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vacancy {
	uint64_t start;
	uint64_t size;
	uint64_t time;
};

/* Start with it zeroed, and free() the items. They are in no order. */
struct vacancies {
	struct vacancy *items;
	size_t count;
};

/* One address's vacancies, as seen from one moment. */
struct address_history {
	uint64_t last_before; /* 0 if there is none */
	uint64_t first_since; /* UINT64_MAX if there is none */
	size_t count_since;
};

/* Returns 0 or -ENOMEM. */
int vacancies_add(struct vacancies *vacancies, struct vacancy vacancy);
struct address_history vacancies_around(const struct vacancies *vacancies, uint64_t address,
					uint64_t time);

#endif
