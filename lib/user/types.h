/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a program's DWARF says of its functions, variables and structs. Results last as its file does. */
#ifndef TAPLINE_USER_TYPES_H
#define TAPLINE_USER_TYPES_H

#include "user/file.h"

/* As the members of the same names in a struct site. */
struct user_function {
	const struct prototype *prototype;
	const char *no_prototype;
	const char *irregular;
	const char *inlining;
};

/* A lack of memory shows in the file's arena. */
struct user_function user_function_describe(struct user_file *file,
					    const struct user_symbol *symbol);
/* These two give void if it is not known. */
struct type user_variable_type(struct user_file *file, const struct user_symbol *symbol);
/* A struct or a union, by its tag or a typedef. */
struct type user_find_struct(struct user_file *file, const char *name);
bool user_file_holds_type(const struct user_file *file, struct type type);

#endif
