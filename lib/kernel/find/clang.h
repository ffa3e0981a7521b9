/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * When gcc changes how a function is called, it makes a copy with a suffix. clang keeps the name,
 * and BTF keeps the prototype of the source. So a function that clang built, and that only its own
 * file can call, follows that prototype only as far as DWARF proves.
 */
#ifndef TAPLINE_KERNEL_FIND_CLANG_H
#define TAPLINE_KERNEL_FIND_CLANG_H

#include "kernel/find/search.h"

/* From its types or its file. Where there is DWARF, that has the last word. */
bool object_is_from_clang(struct tapline_target *target, struct object *object);
/* Corrects the @prototype of an original, as the convention laid it out. @debug may be NULL. */
void clang_check_prototype(struct tapline_target *target, const struct candidate *candidate,
			   struct debug_function *debug, struct site *site,
			   struct prototype *prototype);

#endif
