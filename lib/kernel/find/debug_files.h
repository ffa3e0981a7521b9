/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the DWARF of the kernel and of its modules comes from. */
#ifndef TAPLINE_KERNEL_FIND_DEBUG_FILES_H
#define TAPLINE_KERNEL_FIND_DEBUG_FILES_H

#include "kernel/find/object.h"

int debug_info_open_by_build_id(const struct build_id *id, struct debug_info **info);
/* object_debug_info(), for searches of many modules: it asks no server. */
struct debug_info *object_local_debug_info(struct tapline_target *target, struct object *object);
/* For an object that has no DWARF: a sentence on how to get it. */
const char *object_debug_advice(struct tapline_target *target, struct object *object);
/* Fails, saying that @purpose needs it, unless the object has DWARF. */
int object_require_debug_info(struct tapline_target *target, struct object *object,
			      const char *purpose, struct tapline_error **error);

/* ---- debuginfod.c ---- */

/* The file in the client's cache, which the caller frees. Else NULL, and @trouble is a clause. */
char *debuginfod_fetch(const char *servers, const struct build_id *id, const char **trouble);

#endif
