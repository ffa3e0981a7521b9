/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which engine does a job. A @name is "auto", "module" or "bpf", or NULL for TAPLINE_ENGINE's. */
#ifndef TAPLINE_ENGINE_CHOICE_H
#define TAPLINE_ENGINE_CHOICE_H

#include "engine/engine.h"

const char *engine_name(const struct engine_ops *engine);
/* NULL if no engine has that name. */
const struct engine_ops *engine_named(const char *name);
/* Gives NULL for auto. */
int engine_wanted(const char *name, const struct engine_ops **wanted, struct tapline_error **error);

/* If auto has passed the module over, @reason gets a line on why, which the caller frees. */
int engine_open(const char *name, struct engine **engine, char **reason,
		struct tapline_error **error);

/* In these, @job is something that eBPF cannot do, and completes "only the module can ...". */
int engine_open_module(const char *name, const char *job, struct engine **engine,
		       struct tapline_error **error);
/* Loads the module if need be, and checks that it can be used. */
int engine_require_module(const char *job, struct tapline_error **error);

#endif
