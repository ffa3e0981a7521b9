// SPDX-License-Identifier: GPL-2.0
/* Stack traces of the traced code. */
#include "source/exit/trampoline.h"
#include "source/source.h"

int stack_find(const unsigned long *entries, unsigned int count, unsigned long start,
	       unsigned long end)
{
	for (unsigned int i = 0; i < count; i++)
		if (entries[i] >= start && entries[i] < end)
			return i;
	return -1;
}

unsigned int stack_save(const struct stack_origin *origin, unsigned long *entries,
			unsigned int most)
{
	return compat_stack_save(origin, entries, most);
}

int stack_unwind(const struct hit *hit, const struct stack_origin *origin,
		 stack_start_fn *find_start, unsigned long *entries, unsigned int most, bool *cut)
{
	unsigned int count = stack_save(origin, entries, most + UNWIND_SPARE_ENTRIES);
	int start = find_start(hit, entries, count);

	if (start < 0)
		return -1;
	*cut = count == most + UNWIND_SPARE_ENTRIES;
	count = trampoline_hide(entries + start, count - start);
	*cut |= count > most;
	count = min(count, most);
	if (start)
		memmove(entries, entries + start, count * sizeof(*entries));
	return count;
}

int stack_unwind_nothing(const struct hit *hit, unsigned long *entries, unsigned int most,
			 bool *cut)
{
	return 0;
}
