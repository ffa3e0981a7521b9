/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A glob may bring a warning for each of thousands of matches. This makes one line of each kind. */
#ifndef TAPLINE_COMPILE_DIGEST_H
#define TAPLINE_COMPILE_DIGEST_H

#include "compile/probe.h"

struct digest_entry;

/* All zeros is an empty one. It points into the probes that it was given. */
struct digest {
	struct digest_entry *entries;
	size_t count;
};

int digest_add(struct digest *digest, const struct tapline_probe *probe);
/* Gives its lines to @probe, as that probe's brief warnings. */
int digest_write(const struct digest *digest, struct tapline_probe *probe);
void digest_release(struct digest *digest);

#endif
