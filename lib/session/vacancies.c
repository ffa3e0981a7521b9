// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/vacancies.h"

#include "util/cleanup.h"

int vacancies_add(struct vacancies *vacancies, struct vacancy vacancy)
{
	struct vacancy *slot = APPEND(vacancies->items, vacancies->count);

	if (!slot)
		return -ENOMEM;
	*slot = vacancy;
	return 0;
}

struct address_history vacancies_around(const struct vacancies *vacancies, uint64_t address,
					uint64_t time)
{
	struct address_history history = { .first_since = UINT64_MAX };

	for (size_t i = 0; i < vacancies->count; i++) {
		const struct vacancy *vacancy = &vacancies->items[i];

		if (address - vacancy->start >= vacancy->size)
			continue;
		history.count_since += vacancy->time >= time;
		if (vacancy->time >= time && vacancy->time < history.first_since)
			history.first_since = vacancy->time;
		if (vacancy->time < time && vacancy->time > history.last_before)
			history.last_before = vacancy->time;
	}
	return history;
}
