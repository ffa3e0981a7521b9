/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which names a value's numbers get, and the numbers that a filter may write by name. */
#ifndef TAPLINE_COMPILE_MEANINGS_H
#define TAPLINE_COMPILE_MEANINGS_H

#include "compile/compiler.h"

/* Sets field->meaning, for the field that has been made of the finished @value. */
int choose_field_meaning(struct compiler *c, const struct value *value, struct field *field);

/* These two return 0, -ENOMEM, or -ESRCH for an unknown name. They set no error. */

/* Among the names that a value of this shape is shown with. */
int find_name_of_shape(struct compiler *c, const struct datum_shape *shape, const char *name,
		       int64_t *value);
/* Among those of the event's fields, if they agree, and then O_CREAT, GFP_KERNEL and their like. */
int find_flag_name(struct compiler *c, const char *name, int64_t *value);

/* Offers the names of the shape, and those of the family that was typed. */
void suggest_flag_names(struct compiler *c, const struct datum_shape *shape,
			struct suggestion *suggestion);

#endif
