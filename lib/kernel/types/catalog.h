/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The BTF of the kernel or of one module, and its types by name. */
#ifndef TAPLINE_KERNEL_TYPES_CATALOG_H
#define TAPLINE_KERNEL_TYPES_CATALOG_H

#include "kernel/symbols/symbol_table.h"
#include "kernel/types/type.h"

/* All zeros is an empty one. */
struct catalog {
	struct btf *btf;
	uint32_t first_id; /* those below are the kernel's, on which a module's BTF builds */
	uint32_t end_id;
	struct name_index index;
};

struct bytes {
	const void *data;
	size_t size;
};

/*
 * @kernel is NULL for the kernel's own. -EPROTO if it is not BTF at all, and -ESTALE if it builds
 * on another kernel's.
 */
int catalog_read(struct catalog *catalog, const char *path, const struct catalog *kernel);
int catalog_parse(struct catalog *catalog, struct bytes bytes, const struct catalog *kernel);
/* For a module that brings an outline of the kernel types that it builds on, in .BTF.base. */
int catalog_parse_distilled(struct catalog *catalog, struct bytes bytes, struct bytes outline,
			    const struct catalog *kernel);
void catalog_release(struct catalog *catalog);

#define KIND_BIT(kind) (1U << (kind))

/* The next type past id @after that has that name and one of @kinds. Its id is 0 at the end. */
struct type catalog_next(const struct catalog *catalog, const char *name, uint32_t kinds,
			 uint32_t after);

#endif
