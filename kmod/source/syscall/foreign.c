// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's events ignore 32-bit programs, whose calls have other numbers. This finds the event
 * for each of those calls from the name of the function that serves it.
 */
#include "source/syscall/syscall.h"

struct foreign_call foreign_calls[FOREIGN_CALL_LIMIT] __read_mostly;

static const char *skip(const char *name, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(name, prefix, length) ? name : name + length;
}

/* Whether @function is @name in another form: ia32_mmap, old_select, stat64 or futex_time32. */
static bool is_variant(const char *function, const char *name)
{
	static const char *const prefixes[] = { "ia32_", "aarch32_", "x32_", "old_" };
	static const char *const suffixes[] = {
		"", "16", "32", "64", "_64", "_time32", "_time64", "_pgoff",
	};
	const char *rest;

	/* The one name with such a suffix that is also a 64-bit call's. */
	if (!strcmp(function, "getdents64"))
		return false;
	if (!strcmp(function, "aarch32_mmap2"))
		return !strcmp(name, "mmap");
	if (!strcmp(function, "llseek"))
		return !strcmp(name, "lseek");
	if (!strcmp(function, "sendfile"))
		return !strcmp(name, "sendfile64");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		function = skip(function, prefixes[i]);
	rest = skip(function, name);
	return rest != function && match_string(suffixes, ARRAY_SIZE(suffixes), rest) >= 0;
}

/* A bit for each argument that has one of these types. */
static u8 args_of_type(const struct syscall_metadata *call, const char *const *types, size_t count)
{
	u8 args = 0;

	for (int i = 0; i < call->nb_args; i++)
		if (match_string(types, count, call->types[i]) >= 0)
			args |= BIT(i);
	return args;
}

static enum foreign_match match(const struct syscall_metadata *call, unsigned int index)
{
	static const char *const wide[] = { "loff_t", "u64", "__u64" };
	const char *function = skip(skip(foreign_call_functions[index], "compat_"), "sys_");
	const char *name = skip(call->name, "sys_");

	if (strcmp(function, name))
		return is_variant(function, skip(name, "new")) ? FOREIGN_OTHER_ARGUMENTS :
								 FOREIGN_UNRELATED;
	/* A 64-bit argument takes two registers, and so moves those after it. */
	if (index < FOREIGN_X32_BASE && args_of_type(call, wide, ARRAY_SIZE(wide)))
		return FOREIGN_OTHER_ARGUMENTS;
	return FOREIGN_SAME;
}

/* A bit for each letter. It rules out most pairs of names at once, for a glob has many to try. */
static u32 letters_of(const char *name)
{
	u32 letters = 0;

	for (; *name; name++)
		if (*name >= 'a' && *name <= 'z')
			letters |= BIT(*name - 'a');
	return letters;
}

void foreign_calls_relate(const struct syscall_metadata *call)
{
	static const char *const longs[] = { "long", "off_t" };
	static u32 function_letters[FOREIGN_CALL_LIMIT];
	u32 letters = letters_of(skip(skip(call->name, "sys_"), "new"));

	for (unsigned int i = 0; i < foreign_call_count; i++) {
		enum foreign_match found;

		if (!foreign_call_functions[i] || foreign_calls[i].match)
			continue;
		if (!function_letters[i])
			function_letters[i] = letters_of(foreign_call_functions[i]);
		found = letters & ~function_letters[i] ? FOREIGN_UNRELATED : match(call, i);
		if (!found)
			continue;
		foreign_calls[i].number = call->syscall_nr;
		foreign_calls[i].signed_args = args_of_type(call, longs, ARRAY_SIZE(longs));
		/* Pairs with the smp_load_acquire() in fire_foreign(). */
		smp_store_release(&foreign_calls[i].match, found);
	}
}
