/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The engine that is tapline.ko, and what only it can do: keep a registry of added events. */
#ifndef TAPLINE_ENGINE_MODULE_MODULE_H
#define TAPLINE_ENGINE_MODULE_MODULE_H

#include "abi/registry.h"
#include "engine/engine.h"
#include "util/checkup.h"

extern const struct engine_ops module_engine;

/* Whether open() would succeed, as far as that shows without loading anything. */
bool module_is_likely_to_work(void);
/* Like open(), but any version with this ABI will do, so events can be deleted after an upgrade. */
int module_open_to_manage(struct engine **engine, struct tapline_error **error);

struct module_definition {
	const struct tapline_probe *probe;
	const struct tapline_slot *slots;
	const char *line;
};

/* abi/registry.h describes these three. */
int module_define(struct engine *engine, const struct module_definition *definitions, size_t count,
		  enum tapline_backend backend, struct tapline_objection *objection);
int module_undefine(struct engine *engine, struct tapline_undefine *request);
int module_next_definition(struct engine *engine, struct tapline_next_definition *next);

void diagnose_privilege(struct checkup *checkup);
void diagnose_module_lockdown(struct checkup *checkup);
void diagnose_options(struct checkup *checkup);
void diagnose_headers(struct checkup *checkup);
void diagnose_module(struct checkup *checkup);
void diagnose_signature(struct checkup *checkup);

#endif
