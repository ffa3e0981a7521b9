/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compiled probe as the kernel's own probe events would name, type and list it. */
#ifndef TAPLINE_REGISTRY_DEFINITION_H
#define TAPLINE_REGISTRY_DEFINITION_H

#include "abi/registry.h"
#include "compile/probe.h"

struct definition {
	const struct tapline_probe *probe;
	struct tapline_probe *as_added; /* borrows all of @probe but the plan, which is its own */
	struct tapline_slot *slots; /* one for each field */
	struct text_span *spans; /* of the fetch that made each */
	struct text_span head; /* the kind and the name, as typed */
	char *line;
	bool is_whole_event; /* SYSTEM:EVENT, which cannot be given a name */
};

/* Release @definition whether or not this succeeds. */
int definition_create(const struct tapline_probe *probe, struct definition *definition,
		      struct tapline_error **error);
void definition_release(struct definition *definition);

#endif
