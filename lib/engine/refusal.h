/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Why an engine refused a plan, in words. */
#ifndef TAPLINE_ENGINE_REFUSAL_H
#define TAPLINE_ENGINE_REFUSAL_H

#include "compile/probe.h"

struct refusal {
	int code;
	bool is_usage;
	bool is_local; /* it is about that one target, so a glob's other matches may be hooked */
	const char *reason;
	const char *fix; /* or NULL */
};

/* From @own, which a code of 0 ends, or else from those that all engines have. */
struct refusal refusal_find(const struct refusal *own, int code);
/* Makes the error, and points at the probe. The caller adds the fix. */
void refusal_begin_error(struct tapline_error **error, const struct refusal *refusal,
			 const struct tapline_probe *probe);

#endif
