/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_SESSION_TALLY_H
#define TAPLINE_SESSION_TALLY_H

#include <tapline/tally.h>

#include "abi/status.h"
#include "compile/probe.h"

/* Calls @visit for each plan that TAPLINE_IOC_STATUS lists with @flags, until one fails. */
int statuses_visit(int fd, uint32_t flags,
		   int (*visit)(void *context, const struct tapline_plan_status *status),
		   void *context);

/* An empty one, or NULL. */
struct tapline_tally *tally_create(void);
/* Copies all that it is given. */
int tally_add(struct tapline_tally *tally, const struct tapline_plan_status *status,
	      const char *name, const char *text);

#endif
