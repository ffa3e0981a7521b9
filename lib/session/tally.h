/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_SESSION_TALLY_H
#define TAPLINE_SESSION_TALLY_H

#include <tapline/tally.h>

#include "engine/engine.h"

const char *plan_state_name(uint32_t state);

/*
 * An empty one, or NULL. @engine has the words for the routes and errors of its entries. It is NULL
 * for a recording that names none, which the module made.
 */
struct tapline_tally *tally_create(const struct engine_ops *engine);
/* For the entries that are added afterwards. */
void tally_set_engine(struct tapline_tally *tally, const struct engine_ops *engine);
/* Copies all that it is given. */
int tally_add(struct tapline_tally *tally, const struct tapline_plan_status *status,
	      const char *name, const char *text);
/* Says how many of the last entry's filtered hits are surplus. -EBADMSG if it has fewer. */
int tally_note_surplus(struct tapline_tally *tally, uint64_t surplus);

#endif
