/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names addresses in the running kernel, and keeps up with the modules that come and go. */
#ifndef TAPLINE_OUTPUT_LIVE_NAMER_H
#define TAPLINE_OUTPUT_LIVE_NAMER_H

#include "output/value.h"

struct live_namer {
	struct symbols *symbols;
	uint64_t modules_hash;
	bool in_doubt; /* set it whenever a module may have come; the next lookup then checks */
};

int live_namer_init(struct live_namer *live, struct symbols *symbols, struct namer *namer,
		    struct tapline_error **error);

#endif
