/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Loading tapline_lttng.ko, and asking LTTng which names it has. */
#ifndef TAPLINE_REGISTRY_LTTNG_H
#define TAPLINE_REGISTRY_LTTNG_H

#include "util/checkup.h"

void diagnose_lttng(struct checkup *checkup);
/* Also loads tapline.ko and LTTng's tracer, if need be. */
int lttng_load_bridge(struct tapline_error **error);
/* Says why that failed with @code. Returns the errno that fits the explanation. */
int lttng_explain_load(struct tapline_error **error, int code);

/* Those of LTTng's events that are not the registry's. */
struct lttng_names {
	char **items;
	size_t count;
};

/* Release @names whether or not this succeeds. */
int lttng_names_read(struct lttng_names *names, struct tapline_error **error);
void lttng_names_release(struct lttng_names *names);
/* The name among them that the event GROUP/EVENT would clash with, or NULL. */
const char *lttng_names_find(const struct lttng_names *names, const char *event);

#endif
