/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gathers the parts of a plan, and packs them. */
#ifndef TAPLINE_COMPILE_BUILDER_H
#define TAPLINE_COMPILE_BUILDER_H

#include "kernel/find/target.h"

/* Start with it zeroed. Calls note a lack of memory in @failed rather than return it. */
struct builder {
	struct tapline_plan header; /* but for its counts */
	struct tapline_place *places;
	size_t place_count;
	struct tapline_op *ops;
	size_t op_count;
	struct tapline_test *tests;
	size_t test_count;
	struct tapline_value *fields;
	size_t field_count;
	char *data;
	size_t data_size;
	bool failed;
};

void builder_release(struct builder *builder);

/* Returns its offset in the data. */
uint32_t builder_add_string(struct builder *builder, const char *text, size_t length);
/* Returns its index. Place 0, the hook, is never shared. */
uint16_t builder_add_place(struct builder *builder, const struct place *place);
/* Makes the plan depend on that build of the place's module, unless it does already. */
void builder_require_module(struct builder *builder, const struct place *place);
/* Gives @value these ops. */
void builder_add_ops(struct builder *builder, const struct tapline_op *ops, size_t count,
		     struct tapline_value *value);
void builder_add_test(struct builder *builder, const struct tapline_test *test);
void builder_add_field(struct builder *builder, const struct tapline_value *field);

/* What the plan has too many of, and in @limit how many it may have; or NULL. */
const char *builder_excess(const struct builder *builder, int *limit);
/* The caller frees it. NULL if memory ran out, now or before. */
struct tapline_plan *builder_pack(const struct builder *builder);

#endif
