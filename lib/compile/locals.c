// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/locals.h"

#include "kernel/find/source.h"

/* Up to this size, a struct is recorded a member at a time, as one in registers has to be. */
#define BY_VALUE_MAX 128

static void add_places(struct compiler *c, struct local *local)
{
	for (size_t i = 0; i < local->placement.op_count; i++) {
		struct tapline_op *op = &local->placement.ops[i];

		if (op->code == TAPLINE_OP_PLACE)
			op->index = builder_add_place(&c->builder, &local->places[op->index]);
	}
}

static void start_in_memory(const struct placement *placement, struct datum_shape shape,
			    struct datum *datum)
{
	size_t count = placement->op_count;
	const struct tapline_op *last = &placement->ops[count - 1];
	bool has_offset = last->code == TAPLINE_OP_ADD;

	datum_start(datum, placement->ops[0], shape_word());
	for (size_t i = 1; i < count - has_offset; i++)
		datum_step(datum, placement->ops[i]);
	datum_point(datum, has_offset ? last->operand : 0, shape);
}

static void start_local(struct compiler *c, struct local *local, struct datum_shape shape,
			struct datum *datum)
{
	const struct placement *placement = &local->placement;
	const struct value_piece *first = placement->pieces;

	add_places(c, local);
	depend_on_type(c, shape.type);
	if (!placement->piece_count) {
		datum_start_unreadable(datum, shape_word());
		datum_point(datum, 0, shape);
	} else if (placement->piece_count == 1 && first->is_in_memory && !first->offset &&
		   first->size >= 8 * shape.size) {
		start_in_memory(placement, shape, datum);
	} else {
		datum_start_in_pieces(datum, placement, shape);
		datum->allows_gaps = site_has_copies(c->site);
	}
	datum->is_by_value = shape.kind == SHAPE_STRUCT && shape.size <= BY_VALUE_MAX &&
			     !local->is_static;
}

/* Leaving a copy out would miss its hits, so there the value is only marked as unreadable. */
static int settle_absence(struct compiler *c, const char *name, const char *problem,
			  struct text_span span)
{
	const struct site *site = c->site;
	int err;

	if (target_copies_have_local(c->target, site, name))
		return compiler_warn(c, "%s is unreadable in the copy at %s+0x%llx: %s", name,
				     site->symbol, (unsigned long long)site->offset, problem);
	err = FAIL(c, UNREADABLE, span, (int)strlen(name), name, problem);
	target_explain_local(c->target, site, name, compiler_error(c));
	return err;
}

static int evaluate_found(struct compiler *c, const char *name, struct local *local,
			  struct text_span span, struct datum *datum)
{
	struct datum_shape shape = shape_of_type(local->type);
	const struct prototype *prototype = c->site->prototype;
	int err = 0;

	if (!local->placement.piece_count)
		err = settle_absence(c, name, local->placement.problem, span);
	if (err)
		return err;
	if (!shape.size && type_kind(local->type) != TYPE_ARRAY)
		return FAIL(c, UNREADABLE, span, (int)strlen(name), name,
			    "it is empty, or DWARF does not give its type");
	for (size_t i = 0; prototype && i < prototype->argument_count; i++) {
		if (strcmp(prototype->arguments[i].name, name) != 0)
			continue;
		shape.declared_in = c->site->name;
		shape.declared_as = prototype->arguments[i].name;
	}
	start_local(c, local, shape, datum);
	return 0;
}

int evaluate_local(struct compiler *c, const char *name, struct text_span span, struct datum *datum)
{
	struct local *local = target_find_local(c->target, c->site, name);

	return local ? evaluate_found(c, name, local, span, datum) : compiler_no_memory(c);
}

int evaluate_parameter(struct compiler *c, const struct argument *argument, struct text_span span,
		       struct datum *datum)
{
	struct local *local = target_find_local(c->target, c->site, argument->name);

	if (!local)
		return compiler_no_memory(c);
	if (!c->site->is_at_point && !local->placement.piece_count &&
	    !target_copies_have_local(c->target, c->site, argument->name))
		return 1;
	local->type = argument->type;
	return evaluate_found(c, argument->name, local, span, datum);
}
